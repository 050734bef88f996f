package config

import (
	"bytes"
	"fmt"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/cassd/cassd/internal/text"
)

const (
	maxFileBytes = 4 << 20
	// maxNodes bounds the work on a file, whose aliases can repeat or contain themselves.
	maxNodes = 10_000
	maxDepth = 16
)

// addFile reads a cassandra.yaml. As in Cassandra, a repeated key replaces all that the earlier one said.
func (r *reader) addFile(path string) error {
	content, err := text.ReadFile(path, maxFileBytes)
	if err != nil {
		return fmt.Errorf("cannot read the configuration: %w", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(withoutPlaceholders(content), &document); err != nil {
		if bytes.Contains(content, []byte("\n\t")) {
			err = fmt.Errorf("%w (YAML is indented with spaces, and this file has tabs)", err)
		}
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	r.folder = filepath.Dir(path)
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil
	}
	if document.Content[0].Kind != yaml.MappingNode {
		return fmt.Errorf("cannot read %s: expected lines of the form `name: value`", path)
	}
	f := flattener{reader: r, path: path}
	f.add("", document.Content[0], 0)
	if f.nodes > maxNodes {
		return fmt.Errorf("cannot read %s: it has more than %d values, or %d levels of them", path, maxNodes, maxDepth)
	}
	return nil
}

// flattener turns nested values into settings with dotted names. A list of plain values is joined with commas. A list
// of mappings counts as one mapping, because Cassandra takes a class and its parameters in either form.
type flattener struct {
	*reader
	path  string
	nodes int
}

func (f *flattener) add(name string, node *yaml.Node, depth int) {
	f.nodes++
	if f.nodes > maxNodes || depth > maxDepth {
		f.nodes = maxNodes + 1
		return
	}
	switch node.Kind {
	case yaml.AliasNode:
		f.add(name, node.Alias, depth+1)
	case yaml.MappingNode:
		f.addMapping(name, node.Content, depth)
	case yaml.SequenceNode:
		var items []string
		for _, item := range node.Content {
			if item.Kind == yaml.ScalarNode {
				items = append(items, item.Value)
			} else {
				f.add(name, item, depth+1)
			}
		}
		f.addValue(name, strings.Join(items, ","), node.Line)
	default:
		if node.Tag != "!!null" {
			f.addValue(name, node.Value, node.Line)
		}
	}
}

func (f *flattener) addMapping(parent string, pairs []*yaml.Node, depth int) {
	last := map[string]int{}
	for i := 0; i < len(pairs); i += 2 {
		last[pairs[i].Value] = i
	}
	for i := 0; i < len(pairs); i += 2 {
		switch key := pairs[i]; {
		case key.Tag == "!!merge":
			f.add(parent, pairs[i+1], depth+1)
		case last[key.Value] == i:
			f.add(strings.TrimPrefix(parent+"."+key.Value, "."), pairs[i+1], depth+1)
		}
	}
}

func (f *flattener) addValue(name, value string, line int) {
	if value != "" {
		f.set(name, setting{value: value, origin: fmt.Sprintf("%s:%d: %s", f.path, line, name)})
	}
}

// asYAML reads a variable's value as the official image does, which pastes it into cassandra.yaml. So the quotes that a compose
// file's list leaves round it go. What is no plain value there stays as it is.
func asYAML(value string) string {
	var line struct{ Value yaml.Node }
	if err := yaml.Unmarshal([]byte("value: "+value), &line); err != nil || line.Value.Kind != yaml.ScalarNode {
		return value
	}
	return line.Value.Value
}
