package console

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

// As in CQL, every role that has logged in may see the schema.

type keyspaceOutline struct {
	Name     string            `json:"name"`
	Strategy string            `json:"strategy"`
	Factors  map[string]string `json:"factors"`
	Tables   []tableOutline    `json:"tables"`
	Types    []typeOutline     `json:"types"`
	// Functions has the statement that creates each function and aggregate.
	Functions []string `json:"functions"`
}

type tableOutline struct {
	tableName
	// Quoted is the qualified name as CQL spells it.
	Quoted string `json:"quoted"`
	// Base is the table behind a view, or "".
	Base           string          `json:"base"`
	Comment        string          `json:"comment"`
	DefaultTTL     clock.TTL       `json:"defaultTTL"`
	GCGraceSeconds int32           `json:"gcGraceSeconds"`
	Columns        []columnOutline `json:"columns"`
}

type columnOutline struct {
	Name    string   `json:"name"`
	Quoted  string   `json:"quoted"`
	Type    string   `json:"type"`
	Kind    string   `json:"kind"`
	Order   string   `json:"order"`
	Mask    string   `json:"mask"`
	Indexes []string `json:"indexes"`
}

type typeOutline struct {
	Name   string         `json:"name"`
	Fields []resultColumn `json:"fields"`
}

func byName[T any](named map[string]T) []T {
	return listOf(slices.Sorted(maps.Keys(named)), func(name string) T { return named[name] })
}

func (k *call) schema(nothing) ([]keyspaceOutline, error) {
	stored := slices.DeleteFunc(byName(k.Ring.State().Schema), func(keyspace *schema.Keyspace) bool { return keyspace.System })
	return listOf(stored, func(keyspace *schema.Keyspace) keyspaceOutline {
		return keyspaceOutline{
			Name: keyspace.Name, Strategy: strings.TrimPrefix(path.Ext(string(keyspace.Replication.Strategy)), "."),
			Factors: describe.ReplicationFactors(keyspace.Replication),
			Tables:  listOf(byName(keyspace.Tables), outlineTable), Types: listOf(byName(keyspace.Types), outlineType),
			Functions: listOf(byName(keyspace.Functions), describe.Function),
		}
	}), nil
}

func outlineTable(table *schema.Table) tableOutline {
	outline := tableOutline{
		tableName: tableName{table.Keyspace, table.Name}, Quoted: table.QuotedName(), Comment: table.Options.Comment,
		DefaultTTL: table.Options.DefaultTTL, GCGraceSeconds: table.Options.GCGraceSeconds,
		Columns: listOf(table.Columns, func(column *schema.Column) columnOutline { return outlineColumn(table, column) }),
	}
	if table.View != nil {
		outline.Base = table.View.Base
	}
	return outline
}

func outlineColumn(table *schema.Table, column *schema.Column) columnOutline {
	outline := columnOutline{
		Name: column.Name, Quoted: value.QuoteIdentifier(column.Name), Type: column.Type.String(), Kind: column.Kind.String(),
		Order: describe.ClusteringOrder(column), Indexes: []string{},
	}
	if column.Mask != nil {
		outline.Mask = column.Mask.Function
	}
	for _, index := range table.Indexes {
		if index.Column == column.ID {
			outline.Indexes = append(outline.Indexes, index.Name)
		}
	}
	return outline
}

func outlineType(t *value.Type) typeOutline {
	outline := typeOutline{Name: t.Name}
	for i, name := range t.Fields {
		outline.Fields = append(outline.Fields, resultColumn{name, t.DeclaredField(i).String()})
	}
	return outline
}

// definition is what DESCRIBE prints for a table or a view.
func (k *call) definition(name tableName) (string, error) {
	table, err := findIn(k.Ring.State().Schema, name)
	if err != nil {
		return "", err
	}
	session, r := k.newSession(), k.newRequest()
	statement, err := session.Plan([]byte("DESCRIBE "+table.QuotedName()), "")
	if err != nil {
		return "", err
	}
	if err := session.Execute(statement, r); err != nil {
		return "", err
	}
	createStatement := func(row []*string) string { return *row[len(row)-1] }
	return strings.Join(listOf(rowsOf(&r.Result, (*value.Type).Format), createStatement), "\n\n"), nil
}

type tableName struct {
	Keyspace string `json:"keyspace"`
	Table    string `json:"table"`
}

// findIn returns a table or a view whose rows are stored.
func findIn(current schema.Schema, name tableName) (*schema.Table, error) {
	switch table := current.Table(name.Keyspace, name.Table); {
	case table == nil:
		return nil, failure.Invalidf("There is no table %s.%s", name.Keyspace, name.Table)
	case table.Computed:
		return nil, failure.Invalidf("%s is a system table, whose rows are computed and not stored", table.QuotedName())
	default:
		return table, nil
	}
}

// findReadable is findIn for a route that shows what is stored, to a caller whose rights pass the check.
func (k *call) findReadable(name tableName, check func(*auth.Rights, *schema.Table) error) (*schema.Table, error) {
	table, err := findIn(k.Ring.State().Schema, name)
	if err != nil || k.rights == nil {
		return table, err
	}
	return table, check(k.rights, table)
}

// hides reports whether the caller may see some of these columns of a table only through their masks.
func (k *call) hides(table *schema.Table, columns []*schema.Column) bool {
	return k.rights != nil && !k.rights.MayUnmask(table) &&
		slices.ContainsFunc(columns, func(column *schema.Column) bool { return column.Mask != nil })
}
