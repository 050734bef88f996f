package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// A denormalised table is designed in two steps: the joined tables are flattened into one that exists only here, and the
// advisor then keys that for the query.

// maxSketches bounds the tables that are proposed for one table's foreign keys.
const maxSketches = 3

// isCQL sees through a table whose only mark of SQL is a user type named like one of SQL's, such as money.
func (l *linter) isCQL(s *statement) bool {
	keyspace := l.schema()[l.keyspaceFor(s.creates, true)]
	isUnknown := func(t syntax.Name) bool { return keyspace.Types[t.Name] == nil }
	if s.tree != nil && keyspace != nil && !slices.ContainsFunc(s.needs, isUnknown) {
		s.relational = nil
	}
	return s.relational == nil
}

// standIn creates a relational table's translation, so that the queries on it can be checked.
func (l *linter) standIn(s *statement) {
	keyspace, err := l.enterKeyspace(s)
	if s.creates.Keyspace != "" {
		keyspace = s.creates.Keyspace
	}
	if err == nil && l.execute(s.relational.definition(keyspace)) == nil {
		s.relational.home = keyspace
	} else {
		l.lose(s)
	}
}

// addSketches waits for the end, since a foreign key can name a table that comes later.
func (l *linter) addSketches(scripts []*script) {
	for _, script := range scripts {
		l.script = script
		for _, s := range l.script.statements {
			if s.relational != nil {
				l.line = s.Line
				l.report(l.relationalFinding(s.relational))
			}
		}
	}
}

func (l *linter) relationalFinding(t *sqlTable) Finding {
	found := Finding{Rule: RelationalSchema, Keyspace: t.home, Table: t.name.Name, Problem: "This is a relational table (" +
		strings.Join(t.marks, ", ") + "). Cassandra has no joins, constraints or sequences: start from the queries, give each " +
		"a table with all that it reads, and make IDs in the client, as UUIDs."}
	child := l.schema().Table(t.home, t.name.Name)
	if child == nil {
		return found
	}
	remedy, parents := []string{t.definition(t.home)}, []string{}
	for _, reference := range t.foreign {
		parent := l.schema().Table(t.home, reference.parent)
		if parent == nil || len(parents) == maxSketches {
			continue
		}
		flat, query := newFlatTable(child), &syntax.Select{}
		flat.join(parent, reference.parent, reference.pairs(parent))
		for _, column := range reference.columns {
			query.Where = append(query.Where, syntax.Relation{Column: column, Value: &syntax.Marker{}})
		}
		remedy, parents = append(remedy, flat.propose(l.schema()[t.home], query).CQL...), append(parents, parent.Name)
	}
	found.Remedy = strings.Join(remedy, "\n")
	if len(parents) == 0 {
		found.Problem += " This one answers a look-up by its key:"
	} else {
		found.Problem += " The first of these answers a look-up by its key. What follows replaces the join with " +
			strings.Join(parents, ", ") + " by a copy; write them all in one logged batch:"
	}
	return found
}

// pairs maps each of the parent's columns to the child's that refers to it.
func (f foreignKey) pairs(parent *schema.Table) map[string]string {
	targets := f.parentColumns
	if targets == nil {
		for _, column := range keyOf(parent) {
			targets = append(targets, column.Name)
		}
	}
	pairs := map[string]string{}
	for i := range min(len(targets), len(f.columns)) {
		pairs[targets[i]] = f.columns[i]
	}
	return pairs
}

func keyOf(table *schema.Table) []*schema.Column {
	return slices.Concat(table.PartitionKey, table.Clustering)
}

// flatTable is the outcome of a join: a row for each combination, with the columns of all the tables.
type flatTable struct {
	keyspace, name string
	columns        []schema.Column
	key            []string // enough columns to tell its rows apart
}

func newFlatTable(first *schema.Table) *flatTable {
	f := &flatTable{keyspace: first.Keyspace, name: first.Name}
	for _, column := range first.Columns {
		f.columns = append(f.columns, *column)
	}
	for _, column := range keyOf(first) {
		f.key = append(f.key, column.Name)
	}
	return f
}

func (f *flatTable) has(name string) bool {
	return slices.ContainsFunc(f.columns, func(column schema.Column) bool { return column.Name == name })
}

// join adds a table, some of whose columns equal some that f has. It returns the name that each of its columns has in f.
func (f *flatTable) join(table *schema.Table, prefix string, equal map[string]string) map[string]string {
	names, matched := map[string]string{}, []string{}
	for _, column := range table.Columns {
		if same := equal[column.Name]; f.has(same) {
			names[column.Name], matched = same, append(matched, same)
			continue
		}
		added := *column
		for i := 1; f.has(added.Name); i++ {
			added.Name = prefix + "_" + column.Name
			if i > 1 {
				added.Name += fmt.Sprint("_", i)
			}
		}
		names[column.Name], f.columns = added.Name, append(f.columns, added)
	}
	var ownKey []string
	for _, column := range keyOf(table) {
		ownKey = append(ownKey, names[column.Name])
	}
	isMatched := func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(matched, name) })
	}
	switch {
	case isMatched(ownKey): // each row meets one of the table's
	case isMatched(f.key): // each of the table's meets one row
		f.name, f.key = table.Name, ownKey
	default:
		f.key = append(f.key, slices.DeleteFunc(ownKey, func(name string) bool { return slices.Contains(f.key, name) })...)
	}
	return names
}

// keepOnly drops the columns that are neither named nor in the key.
func (f *flatTable) keepOnly(names []string) {
	f.columns = slices.DeleteFunc(f.columns, func(column schema.Column) bool {
		return !slices.Contains(names, column.Name) && !slices.Contains(f.key, column.Name)
	})
}

func (f *flatTable) propose(keyspace *schema.Keyspace, query *syntax.Select) advisor.Proposal {
	table := &schema.Table{Keyspace: f.keyspace, Name: f.name}
	for _, original := range f.columns {
		column := &schema.Column{Name: original.Name, Type: original.Type, Mask: original.Mask, Kind: schema.Regular}
		if position := slices.Index(f.key, column.Name); position == 0 {
			column.Kind = schema.PartitionKey
		} else if position > 0 {
			column.Kind, column.Position = schema.Clustering, position-1
		}
		table.Columns = append(table.Columns, column)
	}
	return advisor.Propose(keyspace, table.Seal(), query)
}
