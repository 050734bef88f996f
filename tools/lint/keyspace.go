package lint

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// Files often leave their keyspace to the application that runs them, and are written for a cluster that is not here.

const (
	// unnamedKeyspace holds the tables of files that name none.
	unnamedKeyspace = "ks"
	// oneReplica lets every statement find its replicas.
	oneReplica = " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
)

type keyspaces struct {
	inUse   string          // in the script in hand
	latest  string          // the last to be created or used, in any script
	implied map[string]bool // those that lint has made because a statement named them
}

func newKeyspaces(scripts []*script) keyspaces {
	k, builtIn := keyspaces{implied: map[string]bool{}}, system.Keyspaces()
	for _, script := range scripts {
		for _, s := range script.statements {
			for _, name := range s.names() {
				if k.latest == "" && !slices.ContainsFunc(builtIn, func(own *schema.Keyspace) bool { return own.Name == name.Keyspace }) {
					k.latest = name.Keyspace
				}
			}
		}
	}
	k.latest = cmp.Or(k.latest, unnamedKeyspace)
	return k
}

// keyspaceFor returns the keyspace of a name: the one that it gives, else the one in USE, else one that has such a table.
func (l *linter) keyspaceFor(name syntax.Name, isNew bool) string {
	current := l.schema()
	if known := cmp.Or(name.Keyspace, l.inUse); known != "" || isNew || current.Table(l.latest, name.Name) != nil {
		return cmp.Or(known, l.latest)
	}
	for _, keyspace := range slices.Sorted(maps.Keys(current)) {
		if !current[keyspace].System && current.Table(keyspace, name.Name) != nil {
			return keyspace
		}
	}
	return l.latest
}

// enterKeyspace returns the keyspace for a statement's bare names, and makes sure that it exists.
func (l *linter) enterKeyspace(s *statement) (string, error) {
	var subject syntax.Name
	if names := s.names(); len(names) > 0 {
		subject = names[0]
	}
	keyspace := l.keyspaceFor(subject, s.creates.Name != "")
	switch s.tree.(type) {
	case *syntax.CreateKeyspace:
		l.latest = keyspace
		return keyspace, nil
	case *syntax.Use:
		if known := l.schema()[keyspace]; known == nil || !known.System {
			l.latest = keyspace
		}
		l.inUse = keyspace
	}
	return cmp.Or(l.inUse, keyspace), l.imply(keyspace)
}

func (l *linter) imply(keyspace string) error {
	if l.schema()[keyspace] != nil {
		return nil
	}
	l.implied[keyspace] = true
	return l.execute("CREATE KEYSPACE " + value.QuoteIdentifier(keyspace) + oneReplica)
}

func (l *linter) createKeyspace(tree *syntax.CreateKeyspace) error {
	verb := "CREATE"
	if l.schema()[tree.Keyspace] != nil && (tree.IfNotExists || l.implied[tree.Keyspace]) {
		verb = "ALTER"
	}
	delete(l.implied, tree.Keyspace)
	return l.setOptions(verb, tree.Keyspace, tree.Properties)
}

// setOptions has a keyspace's options checked, with any datacenter taken for this one, and then gives it one replica.
func (l *linter) setOptions(verb, keyspace string, properties syntax.Properties) error {
	options := make([]string, len(properties))
	for i, property := range properties {
		text := syntax.QuoteString(property.Value)
		if property.Map != nil {
			text = describe.PrintMap(inOneDatacenter(property.Map))
		}
		options[i] = value.QuoteIdentifier(property.Name) + " = " + text
	}
	subject := " KEYSPACE " + value.QuoteIdentifier(keyspace)
	if err := l.execute(verb + subject + " WITH " + strings.Join(options, " AND ")); err != nil {
		return err
	}
	return l.execute("ALTER" + subject + oneReplica)
}

// inOneDatacenter keeps a factor that is malformed, if there is one, so that it is reported.
func inOneDatacenter(replication map[string]string) map[string]string {
	if !strings.HasSuffix(replication["class"], "NetworkTopologyStrategy") {
		return replication
	}
	local := map[string]string{"class": replication["class"], datacenter: "1"}
	for _, key := range slices.Sorted(maps.Keys(replication)) {
		if _, err := strconv.ParseUint(replication[key], 10, 31); err != nil && key != "class" {
			local[datacenter] = replication[key]
		}
	}
	return local
}
