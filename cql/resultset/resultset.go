// Package resultset holds a statement's answer, which plans fill in and the codec encodes. It would be a part of protocol
// but that columns have CQL types. It is a part of the server, not a supported API.
package resultset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// Column describes a column of a result, or a bind marker.
type Column struct {
	Keyspace, Table, Name string
	Type                  *value.Type
}

// ReadAlike reports whether a driver would encode and decode values in the same way for either list.
func ReadAlike(these, those []Column) bool {
	return slices.EqualFunc(these, those, func(a, b Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// Result is a statement's answer: rows if Columns is set, else a schema change, else a new keyspace, else nothing.
type Result struct {
	Columns  []Column
	RowCount int
	// Cells holds the rows' values in the protocol's form, each after its 32-bit length.
	Cells       []byte
	PagingState []byte

	SchemaChange *protocol.SchemaChange
	Keyspace     string // set by USE

	Warnings []string
	// Advice is how many of the last Warnings are the advisor's.
	Advice int
	// Wrote says that the answer may not be sent before Sync has returned.
	Wrote bool
	// ReadSerially says the same of a read, so that no crash can undo a conditional write that it has shown.
	ReadSerially bool
}

// Reset empties the result and keeps its buffer.
func (r *Result) Reset() { *r = Result{Cells: r.Cells[:0]} }

// AppendCell adds one value, or null, to the current row. The caller raises RowCount.
func (r *Result) AppendCell(v []byte) {
	if v == nil {
		r.Cells = binary.BigEndian.AppendUint32(r.Cells, math.MaxUint32)
		return
	}
	r.Cells = append(binary.BigEndian.AppendUint32(r.Cells, uint32(len(v))), v...)
}

// AppendRow adds a whole row.
func (r *Result) AppendRow(values ...[]byte) {
	for _, v := range values {
		r.AppendCell(v)
	}
	r.RowCount++
}

// Warnf adds a warning for the client.
func (r *Result) Warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}
