package complete

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/cqlsh/internal/bulk"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/cql/syntax"
)

const commands = "capture clear cls consistency copy exit expand help history login paging quit serial show source tracing"

// addForCommand reports whether the statement is one of the shell's own, which the parser does not know.
func (p *place) addForCommand(ctx context.Context) bool {
	switch phrase := strings.ToLower(strings.Join(p.words, " ")); phrase {
	case "":
		p.addKeywords(commands)
		return false
	case "expand", "paging", "tracing":
		p.addKeywords("on off")
	case "consistency":
		p.addKeywords("any one two three quorum all local_one local_quorum each_quorum serial local_serial")
	case "serial":
		p.addKeywords("consistency")
	case "serial consistency":
		p.addKeywords("serial local_serial")
	case "show":
		p.addKeywords("host replicas session version")
	case "show session", "show replicas", "history":
		p.hint(map[string]string{"show session": "uuid", "show replicas": "token", "history": "count"}[phrase])
	case "help", "?":
		p.addKeywords(strings.Join(p.Topics, " "))
	case "login":
		p.addRoles(ctx)
	case "source":
		p.addFiles()
	case "capture":
		p.addKeywords("off")
		p.addFiles()
	}
	switch {
	case p.word(0) == "copy":
		p.addForCopy(ctx)
	case p.word(0) == "show" && p.word(1) == "replicas" && len(p.words) == 3:
		p.addKeyspaces(ctx, "")
	}
	return p.word(0) == "?" || slices.Contains(strings.Fields(commands), p.word(0))
}

func (p *place) addForCopy(ctx context.Context) {
	table, nameEnd := syntax.Name{Name: p.nameAt(1)}, 2
	if p.word(2) == "." {
		table, nameEnd = syntax.Name{Keyspace: p.nameAt(1), Name: p.nameAt(3)}, 4
	}
	at, direction := p.lastOf("from", "to")
	switch last := p.word(-1); {
	case len(p.words) < nameEnd:
		p.addObjects(ctx, table.Keyspace, "table", "view")
	case len(p.words) == nameEnd:
		p.addKeywords("( from to")
	case last == "(" || last == ",":
		p.addColumnsOf(ctx, table)
	case last == ")":
		p.addKeywords("from to")
	case at < 0:
		p.add(",", ")")
	case at == len(p.words)-1:
		p.addKeywords(map[string]string{"from": "stdin", "to": "stdout"}[direction])
		p.addFiles()
	case at == len(p.words)-2:
		p.addKeywords("with ;")
	default:
		p.addForCopyOption(direction, p.words[at+3:])
	}
}

// addForCopyOption is given the words after WITH. Each option has four: a name, a sign, a value and an AND.
func (p *place) addForCopyOption(direction string, options []string) {
	switch len(options) % 4 {
	case 0:
		names := bulk.CommonOptions + " " + map[string]string{"from": bulk.FromOptions, "to": bulk.ToOptions}[direction]
		for name := range strings.FieldsSeq(names) {
			if !slices.ContainsFunc(options, func(word string) bool { return strings.EqualFold(word, name) }) {
				p.addKeywords(name)
			}
		}
	case 1:
		p.add("=")
	case 2:
		if p.word(-2) == "header" {
			p.add("true", "false")
		} else {
			p.hint("value")
		}
	default:
		p.addKeywords("and ;")
	}
}

func (p *place) nameAt(i int) string {
	if i >= len(p.words) {
		return ""
	}
	return nameOf(p.words[i])
}

// addFiles leaves the quote open after a folder.
func (p *place) addFiles() {
	typed, isOpen := strings.CutPrefix(p.partial, "'")
	if !isOpen {
		p.add("'")
		return
	}
	folder, beginning := filepath.Split(strings.ReplaceAll(typed, "''", "'"))
	path := textfile.Expand(cmp.Or(folder, "."))
	entries, _ := os.ReadDir(path) // A folder that cannot be read has nothing to offer.
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), beginning) {
			continue
		}
		end := "'"
		if info, err := os.Stat(filepath.Join(path, entry.Name())); err == nil && info.IsDir() {
			end = "/"
		}
		p.add("'" + strings.ReplaceAll(folder+entry.Name(), "'", "''") + end)
	}
}
