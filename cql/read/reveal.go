package read

import (
	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
)

// cassd copy needs two things that CQL cannot select. It asks for them as (blob)null under these aliases, which is CQL
// that any server takes and that any proxy passes on: Cassandra answers null. Both show only times, as WRITETIME does
// also of a masked column, and need the SELECT permission like the rest of their statement.
const (
	// MarkerAlias gives a row's marker: no bytes if it has none, else its write time in 8, and its TTL, if any, in 4 more.
	MarkerAlias = "cassd marker"
	// DeletionsAlias, as the only selector, gives one map<text, bigint> for a row, or for a partition's static cells, even if
	// they are gone. It has their mutation.Deletions: each column's by its name, the row's under the empty name, and the
	// marker's under that of the key's first column, which has no cells.
	DeletionsAlias = "cassd deletions"
)

// DeletionsType is the type of the value under DeletionsAlias.
var DeletionsType = value.MapOf(value.Text, value.Bigint)

// noSelector is the position of a selector that a statement lacks.
const noSelector = -1

// noteAlias looks at the selector that is about to be added.
func (s *Select) noteAlias(alias string, selector *expr.Selector) {
	if selector.Type.Kind != value.KindBlob || len(selector.Columns) > 0 {
		return
	}
	switch alias {
	case MarkerAlias:
		s.markerSelector = len(s.Selectors)
	case DeletionsAlias:
		s.asksDeletions = true
	}
}

func (x *run) marker() []byte {
	if x.row.Row == nil || !x.row.Row.Marker.Present {
		return []byte{}
	}
	marker := x.row.Row.Marker
	shown := value.FromInt64(int64(marker.Time))
	if marker.TTL != 0 {
		shown = append(shown, value.FromInt32(int32(marker.Expiry-x.request.Now))...)
	}
	return shown
}

func (x *run) showsDeletions() bool {
	return x.asksDeletions && len(x.Selectors) == 1 && !x.JSON && len(x.query.Keys) == 1 && len(x.query.Slices) == 1 &&
		len(x.predicates) == 0
}

func (x *run) writeDeletions() error {
	static := !x.Where.NamesRows()
	if static {
		x.query.Slices = nil
	}
	var found mutation.Deletions
	err := x.request.Read(&x.query, func(cursor *mutation.Cursor) error {
		found = cursor.Deletions(static)
		return nil
	})
	var entries [][]byte
	add := func(name string, deletion mutation.Deletion) {
		if deletion.Present {
			entries = append(entries, value.FromString(name), value.FromInt64(int64(deletion.Time)))
		}
	}
	add("", found.Row)
	add(x.Table.PartitionKey[0].Name, found.Marker)
	for _, column := range x.Table.Columns {
		add(column.Name, found.Columns[column.ID])
	}
	x.result.AppendRow(DeletionsType.Join(entries))
	return err
}
