package datacopy

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/clock"
)

type role int

// The roles, in the order of a table's columns.
const (
	partitionKey role = iota
	clustering
	static
	regular
)

var roleNames = []string{"partition_key", "clustering", "static", "regular"}

type column struct {
	name       string // as CQL spells it
	declared   string
	role       role
	position   int
	descending bool
	// typ and multiCell are set by table.resolve.
	typ       *value.Type
	multiCell bool
}

func ordinal(position int) string { return strconv.Itoa(position + 1) }

func (c *column) String() string {
	text := c.name + " " + c.declared
	switch c.role {
	case partitionKey:
		text += " as partition key " + ordinal(c.position)
	case clustering:
		text += " as clustering column " + ordinal(c.position)
	case static:
		text += " static"
	}
	if c.descending {
		text += " DESC"
	}
	return text
}

func (c *column) isCounter() bool { return c.declared == "counter" }

func (c *column) isList() bool { return strings.HasPrefix(c.declared, "list<") }

type table struct {
	*definition
	id       string
	compact  bool
	triggers []string
	// replication is that of its keyspace.
	replication map[string]string
	// repairsReads is false if a read leaves the replicas as they are.
	repairsReads bool
	// dropped has, by name, the last write time that a column's drop covers.
	dropped map[string]clock.Micros
	// The other lists are parts of columns.
	columns, partitionKey, primaryKey, statics, regulars []*column
}

func (t *table) String() string { return quote(t.keyspace) + "." + quote(t.name) }

func (t *table) arrange() {
	slices.SortStableFunc(t.columns, func(a, b *column) int {
		return cmp.Or(cmp.Compare(a.role, b.role), cmp.Compare(a.position, b.position))
	})
	start := func(r role) int {
		i, _ := slices.BinarySearchFunc(t.columns, r, func(c *column, r role) int { return cmp.Compare(c.role, r) })
		return i
	}
	t.partitionKey, t.primaryKey = t.columns[:start(clustering)], t.columns[:start(static)]
	t.statics, t.regulars = t.columns[start(static):start(regular)], t.columns[start(regular):]
}

// resolve asks the server for the columns' types, with their user types written out.
func (t *table) resolve(ctx context.Context, s *server) error {
	selection := statementf("SELECT %s FROM %s", each(t.columns, "", ", "), t)
	return s.retry(ctx, func(ctx context.Context, conn *client.Conn) error {
		prepared, err := selection.prepare(ctx, conn)
		if err != nil {
			return err
		}
		if len(prepared.Columns) != len(t.columns) {
			return errors.New("it describes other columns than those selected")
		}
		for i, c := range t.columns {
			c.typ = prepared.Columns[i].Type
			c.multiCell = c.typ.IsMultiCell() && !strings.HasPrefix(c.declared, "frozen<")
		}
		return nil
	})
}

func (t *table) token() string { return "token(" + each(t.partitionKey, "", ", ") + ")" }

func (t *table) hasCounters() bool { return slices.ContainsFunc(t.columns, (*column).isCounter) }

// isFragile reports whether writing a row twice would change it.
func (t *table) isFragile() bool {
	return t.hasCounters() || slices.ContainsFunc(t.columns, (*column).isList)
}

// keyOf returns the columns that name a row, or a partition's static cells.
func (t *table) keyOf(static bool) []*column {
	if static {
		return t.partitionKey
	}
	return t.primaryKey
}

// each lists the columns' names, each with a suffix.
func each(columns []*column, suffix, separator string) string {
	parts := make([]string, len(columns))
	for i, c := range columns {
		parts[i] = c.name + suffix
	}
	return strings.Join(parts, separator)
}
