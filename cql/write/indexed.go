package write

import (
	"math"
	"net/netip"
	"slices"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// maxVectorComponent bounds the numbers in an indexed vector, so that the sums of their squares stay finite.
const maxVectorComponent = 1e17

// checkIndexed refuses the values that Cassandra's index cannot hold.
func checkIndexed(r *request.Request, update *mutation.Update, index *schema.Index) error {
	table := update.Table
	column := table.ColumnByID(index.Column)
	if index.IsSASI() {
		warnOfLongTerms(r, update, index)
		return nil
	}
	if index.IsStorageAttached() {
		if err := checkTermSizes(r, update, index); err != nil || column.Type.Kind != value.KindVector {
			return err
		}
		return checkVectors(r, update, index)
	}
	// A secondary index is a table whose partition key is the value.
	largest := 0
	eachTermSize(update, index, func(size int) { largest = max(largest, size) })
	if largest >= mutation.MaxKeyBytes {
		return failure.Invalidf("Cannot index value of size %d for index %s on %s.%s(%s) (maximum allowed size=%d)",
			largest, index.Name, table.Keyspace, table.Name, column.Name, mutation.MaxKeyBytes)
	}
	return nil
}

func guardrailOf(column *schema.Column, target schema.IndexTarget) guardrail.ID {
	term := column.Type
	switch target {
	case schema.Keys:
		term = term.Key()
	case schema.Values:
		term = term.Elem()
	default:
	}
	switch {
	case term.Kind == value.KindVector:
		return guardrail.VectorTermSize
	case term.IsNative() || target == schema.Entries:
		return guardrail.StringTermSize
	default:
		return guardrail.FrozenTermSize
	}
}

// checkTermSizes applies the guardrail. Cassandra spares those whom it does not bind, and everybody if it has no warn
// threshold, but then leaves the value out of the index without a word. Here it is indexed, so they are warned.
func checkTermSizes(r *request.Request, update *mutation.Update, index *schema.Index) (err error) {
	column := update.Table.ColumnByID(index.Column)
	id := guardrailOf(column, index.Target)
	warn, most := r.Guardrails.Load().Thresholds(id)
	spared := !r.Guard.Watches(id) || warn < 0
	eachTermSize(update, index, func(size int) {
		switch {
		case spared && most > 0 && int64(size) > most:
			r.Result.Warnf("Value of column '%s' has size %d. Cassandra leaves a value above %d bytes out of index %s, "+
				"so queries there will not find it.", column.Name, size, most, index.Name)
		case !spared && err == nil:
			err = r.Guard.Limit(id, column.Name, size)
		}
	})
	return err
}

// eachTermSize gives visit the size of each value that an update brings to an index.
func eachTermSize(update *mutation.Update, index *schema.Index, visit func(size int)) {
	column := update.Table.ColumnByID(index.Column)
	if column.Kind == schema.PartitionKey {
		visit(len(update.Key.Part(update.Table, column.Position)))
		return
	}
	for row := range rowsOf(update) {
		if column.Kind == schema.Clustering {
			visit(len(partAt(row.Clustering, column.Position)))
		}
		for i := range row.Cells {
			if cell := &row.Cells[i]; cell.Column == column.ID && (!cell.IsTombstone() || !index.IsStorageAttached()) {
				visit(indexedSize(cell, column.Type, index))
			}
		}
	}
}

func indexedSize(cell *mutation.Cell, t *value.Type, index *schema.Index) int {
	const perComponent = 3 // of a composite key
	switch target := index.Target; {
	case target == schema.Entries:
		return len(cell.Key) + len(cell.Value) + 2*perComponent
	case target == schema.Keys || t.Kind == value.KindSet && t.IsMultiCell():
		return analyzedSize(index, cell.Key)
	default:
		return analyzedSize(index, cell.Value)
	}
}

func analyzedSize(index *schema.Index, term []byte) int {
	if index.Analysis != (schema.Analysis{}) {
		term = filter.Analyze(index.Analysis, term)
	}
	return len(term)
}

// checkVectors fails the write as Cassandra's replica does, and adds the reason, which that only logs.
func checkVectors(r *request.Request, update *mutation.Update, index *schema.Index) error {
	for row := range rowsOf(update) {
		for i := range row.Cells {
			if cell := &row.Cells[i]; cell.Column != index.Column || len(cell.Value) == 0 || isIndexable(cell.Value, index) {
				continue
			}
			return &failure.Error{
				Kind: failure.WriteFailure,
				Message: "Operation failed - received 0 responses and 1 failures: UNKNOWN. Index " + index.Name +
					" takes only finite numbers up to 1e17, and with cosine similarity no zero vector",
				Replicas: failure.Replicas{
					Consistency: uint16(r.Consistency), Required: 1, WriteType: "SIMPLE",
					Failed: []failure.ReplicaFailure{{Address: netip.IPv4Unspecified()}},
				},
			}
		}
	}
	return nil
}

func isIndexable(vector []byte, index *schema.Index) bool {
	const floatSize = 4
	largest := 0.0
	for component := range slices.Chunk(vector, floatSize) {
		largest = max(largest, math.Abs(float64(value.ToFloat32(component))))
	}
	// A NaN carries through max, and fails the comparison.
	return largest <= maxVectorComponent && (largest > 0 || index.Similarity != schema.Cosine)
}
