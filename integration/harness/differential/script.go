package differential

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

// A script is a case as text, with the reference's answers if they have been recorded. Unlike the transcripts in
// integration/testdata/scripts it can hold bound values, page sizes and protocol versions. docs/internals/differential.md has the
// format.
const (
	statementPrefix = "> "
	unpagedPrefix   = "unpaged "
	ownPrefix       = "cassd "
)

// Script returns the steps that have been answered, with their answers, as text that ParseScript reads.
func (c *Case) Script() string { return c.script(true) }

func (c *Case) script(withAnswers bool) string {
	var script strings.Builder
	line := func(wanted bool, parts ...any) {
		if wanted {
			fmt.Fprintln(&script, parts...)
		}
	}
	line(c.Seed != 0, "# Seed", c.Seed)
	script.WriteString(c.heading)
	line(true, "@protocol", c.Protocol)
	line(true, "@keyspace", c.Keyspace)
	line(c.Guarded, "@guarded")
	var second int32
	for _, step := range c.Steps {
		if withAnswers && step.recorded == nil {
			break
		} else if !withAnswers {
			step.recorded, step.unpaged = nil, nil
		}
		script.WriteString(step.comment)
		line(step.Second > second, "@sleep", step.Second-second)
		line(step.Prepared, "@prepared")
		line(step.Superuser, "@superuser")
		line(step.Level != "", "@level", step.Level)
		line(step.PageSize > 0, "@page", step.PageSize)
		line(len(step.Values) > 0, "@values", showCells(step.Values))
		for _, hazard := range step.Hazards {
			line(true, "@hazard", hazard)
		}
		line(true, statementPrefix+escape(step.Text))
		for _, answered := range step.recorded {
			line(true, answered)
		}
		for _, answered := range step.unpaged {
			line(true, unpagedPrefix+answered)
		}
		for _, answered := range step.own {
			line(true, ownPrefix+answered)
		}
		second = step.Second
	}
	return script.String()
}

// ParseScript reads a script.
func ParseScript(text string) (*Case, error) {
	p := scriptParser{Case: Case{Protocol: 4, Keyspace: "ks"}}
	for i, line := range strings.Split(text, "\n") {
		if err := p.take(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	return &p.Case, nil
}

type scriptParser struct {
	Case
	next Step
}

func (p *scriptParser) take(line string) (err error) {
	switch {
	case len(p.Steps) == 0 && strings.HasPrefix(line, "#"):
		p.heading += line + "\n"
	case line == "" || strings.HasPrefix(line, "#"):
		p.next.comment += line + "\n"
	case strings.HasPrefix(line, "@"):
		name, argument, _ := strings.Cut(line, " ")
		return p.direct(name, argument)
	case strings.HasPrefix(line, statementPrefix):
		p.next.Text, err = unescape(line[len(statementPrefix):])
		verb, _, _ := strings.Cut(p.next.Text, " ")
		p.next.Kind = strings.ToLower(verb)
		p.Steps, p.next = append(p.Steps, p.next), Step{Second: p.next.Second}
	case len(p.Steps) == 0:
		return fmt.Errorf("%q comes before any statement", line)
	default:
		last := &p.Steps[len(p.Steps)-1]
		if rest, ok := strings.CutPrefix(line, unpagedPrefix); ok {
			last.unpaged = append(last.unpaged, rest)
		} else if rest, ok := strings.CutPrefix(line, ownPrefix); ok {
			last.own = append(last.own, rest)
		} else {
			last.recorded = append(last.recorded, line)
		}
	}
	return err
}

func (p *scriptParser) direct(name, argument string) (err error) {
	switch name {
	case "@protocol":
		p.Protocol, err = strconv.Atoi(argument)
	case "@keyspace":
		p.Keyspace = argument
	case "@sleep":
		var seconds int
		seconds, err = strconv.Atoi(argument)
		p.next.Second += int32(seconds)
	case "@prepared":
		p.next.Prepared = true
	case "@guarded":
		p.Guarded = true
	case "@superuser":
		p.next.Superuser = true
	case "@level":
		p.next.Level = argument
	case "@page":
		p.next.PageSize, err = strconv.Atoi(argument)
	case "@values":
		p.next.Values, err = parseCells(argument)
	case "@hazard":
		p.next.Hazards = append(p.next.Hazards, argument)
	default:
		err = fmt.Errorf("unknown directive %s", name)
	}
	return err
}

func parseCells(text string) (cells [][]byte, err error) {
	for shown := range strings.FieldsSeq(text) {
		var v []byte
		if shown == "unset" {
			v = value.Unset
		} else if shown != "null" {
			if v, err = hex.AppendDecode([]byte{}, []byte(strings.TrimPrefix(shown, "0x"))); err != nil {
				return nil, err
			}
		}
		cells = append(cells, v)
	}
	return cells, nil
}

// escape keeps a text to one printable line. It is a Go string's content, except that quotes stay as they are.
func escape(text string) string {
	quoted := strconv.Quote(text)
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

func unescape(line string) (string, error) {
	return strconv.Unquote(`"` + strings.ReplaceAll(line, `"`, `\"`) + `"`)
}
