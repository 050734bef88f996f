package nodetool

import (
	"slices"
	"strings"
)

// Invocation is a command line, taken apart.
type Invocation struct {
	command *command
	Options map[*Option]string
	Args    []string
}

// helpCommand is answered by the tool itself.
var helpCommand = &command{name: "help", maxArgs: 1}

// Parse reads a command line. No flag library does: a single dash can start a long name (-pw is not -p w), and options
// come before and after the command and its arguments.
func Parse(words []string) (*Invocation, error) {
	call := &Invocation{Options: map[*Option]string{}}
	for optionsEnded := false; len(words) > 0; {
		word := words[0]
		var err error
		words = words[1:]
		switch {
		case optionsEnded || !looksLikeOption(word):
			err = call.addWord(word)
		case word == "--":
			optionsEnded = true
		case word == "--help":
			call.Args = nil
			if call.command != nil && call.command != helpCommand {
				call.Args = []string{call.command.name}
			}
			call.command, words = helpCommand, nil
		default:
			words, err = call.addOption(word, words)
		}
		if err != nil {
			return nil, err
		}
	}
	if call.command == nil {
		call.command = helpCommand
	}
	if len(call.Args) > call.command.maxArgs {
		return nil, Usagef("Found unexpected parameters: [%s]", strings.Join(call.Args[call.command.maxArgs:], ", "))
	}
	return call, nil
}

// withoutProperties does the work of Cassandra's script, which hands each word that starts with -D to Java, wherever it
// stands. Only the one that asks for TLS means anything here. An empty word, as from an unset variable, is dropped too.
func withoutProperties(words []string) (kept []string) {
	previous := ""
	for _, word := range words {
		switch {
		case slices.Contains(passwordOption.names, previous):
			kept = append(kept, word)
		case word == "-Dssl.enable=true":
			kept = slices.Insert(kept, 0, sslOption.names[0])
		case strings.HasPrefix(word, "-D"), word == "" && !looksLikeOption(previous):
		default:
			kept = append(kept, word)
		}
		previous = word
	}
	return kept
}

// looksLikeOption leaves negative numbers to be partition keys.
func looksLikeOption(word string) bool {
	return len(word) > 1 && word[0] == '-' && (word[1] < '0' || word[1] > '9')
}

func (call *Invocation) addWord(word string) (err error) {
	switch {
	case call.command != nil:
		call.Args = append(call.Args, word)
	case word == helpCommand.name:
		call.command = helpCommand
	default:
		call.command, err = findCommand(word)
	}
	return err
}

// addOption returns the words that are left after the option's value.
func (call *Invocation) addOption(word string, rest []string) ([]string, error) {
	known := globalOptions
	if call.command != nil {
		known = slices.Concat(known, call.command.options)
	}
	name, value, hasValue := strings.Cut(word, "=")
	i := slices.IndexFunc(known, func(o *Option) bool { return slices.Contains(o.names, name) })
	switch {
	case i < 0:
		return nil, Usagef("the option '%s' is not supported here by cassd", name)
	case known[i].value == "" && hasValue:
		return nil, Usagef("the option '%s' takes no value", name)
	case known[i].value != "" && !hasValue:
		if len(rest) == 0 {
			return nil, Usagef("Required values for option '%s' not provided", name)
		}
		value, rest = rest[0], rest[1:]
	}
	if earlier, isRepeated := call.Options[known[i]]; isRepeated && known[i].value == listValue {
		value = earlier + "," + value
	}
	call.Options[known[i]] = value
	return rest, nil
}

// Command is the command's name.
func (call *Invocation) Command() string { return call.command.name }

// Has reports whether the option was given.
func (call *Invocation) Has(o *Option) bool {
	_, given := call.Options[o]
	return given
}

// forNode returns the command line without the options that say how to connect, among which is the password.
func (call *Invocation) forNode() []string {
	words := []string{call.command.name}
	for o, value := range call.Options {
		switch {
		case slices.Contains(connectionOptions, o):
		case o.value == "":
			words = append(words, o.names[0])
		default:
			words = append(words, o.names[0], value)
		}
	}
	return append(append(words, "--"), call.Args...)
}
