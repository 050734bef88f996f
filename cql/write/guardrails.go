package write

import (
	"cmp"
	"slices"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// CheckFeatures refuses the clauses that a guardrail forbids.
func (s *Statement) CheckFeatures(guard *guardrail.Guard) error {
	if s.timestamp == nil {
		return nil
	}
	return guard.Allow(guardrail.UserTimestamps)
}

// CheckFeatures passes over the batch's own USING TIMESTAMP, as Cassandra does.
func (b *Batch) CheckFeatures(guard *guardrail.Guard) error {
	for _, statement := range b.Statements {
		if err := statement.CheckFeatures(guard); err != nil {
			return err
		}
	}
	return nil
}

// guardAlone makes the checks that come before a statement's keys are looked at. Cassandra judges neither the disk for a
// conditional write, nor the timestamps in a batch.
func (s *Statement) guardAlone(r *request.Request) error {
	if s.virtual { // a test control, which production does not have
		r.Guard = guardrail.Guard{}
	}
	if err := s.CheckFeatures(&r.Guard); err != nil {
		return err
	}
	if err := r.Guard.Levels(guardrail.WriteLevels, r.Consistency, r.SerialConsistency); err != nil || s.IsConditional() {
		return err
	}
	if err := r.Guard.Disk(r.Disk, r.Time); err != nil || s.timestamp == nil {
		return err
	}
	if !r.Guard.Watches(guardrail.MinimumTimestamp) && !r.Guard.Watches(guardrail.MaximumTimestamp) {
		return nil
	}
	written, err := evaluateTimestamp(r, s.timestamp, r.WriteTime())
	if err != nil {
		return err
	}
	return r.Guard.Timestamp(s.Table.Name, written, clock.Micros(r.Time.UnixMicro()))
}

// guard is guardAlone for a batch, which a client has asked to have at that level.
func (b *Batch) guard(r *request.Request) error {
	if err := b.CheckFeatures(&r.Guard); err != nil {
		return err
	}
	if err := r.Guard.Levels(guardrail.WriteLevels, r.AskedConsistency, r.SerialConsistency); err != nil || len(b.Statements) == 0 {
		return err
	}
	return r.Guard.Disk(r.Disk, r.Time)
}

// checkKeysFirst refuses a bad partition key anywhere in a batch before a guardrail can refuse a value, as Cassandra does.
func (b *builder) checkKeysFirst(steps []step) (err error) {
	r := b.r
	if !r.Guard.WatchesCells() {
		return nil
	}
	earlier := len(r.Result.Warnings)
	for _, s := range steps {
		if err = b.locateKeys(s); err != nil {
			return err
		}
	}
	r.Result.Warnings = r.Result.Warnings[:earlier] // each statement gives its own again
	return nil
}

// listFeatures are Cassandra's names for the operations that read a list.
var listFeatures = map[action]string{
	setIndex:     "Setting of list items by index requiring read before write",
	deleteIndex:  "Removal of list items by index requiring read before write",
	removeValues: "Removal of list items requiring read before write",
}

// applyGuarded applies operations in the order in which they were written, since the first violation is the one reported.
func (b *builder) applyGuarded(operations []operation, row rowInHand) error {
	written := slices.SortedFunc(slices.Values(operations), func(x, y operation) int { return cmp.Compare(x.place, y.place) })
	for i := range written {
		op, start := &written[i], len(b.cells)
		if feature, reads := listFeatures[op.action]; reads {
			if err := b.r.Guard.AllowAs(guardrail.ListReadBeforeWrite, feature); err != nil {
				return err
			}
		}
		if err := b.apply(op, row); err != nil {
			return err
		}
		if err := guardCells(&b.r.Guard, op, b.cells[start:]); err != nil {
			return err
		}
	}
	slices.SortStableFunc(b.cells[row.start:], func(x, y mutation.Cell) int { return cmp.Compare(x.Column, y.Column) })
	return nil
}

// guardCells judges what one operation has written. A collection is judged only by what is set or appended at once.
func guardCells(guard *guardrail.Guard, op *operation, cells []mutation.Cell) error {
	if len(cells) > 0 && cells[0].Kind == mutation.CollectionTombstone {
		cells = cells[1:]
	}
	t, name := op.column.Type, op.column.Name
	if len(cells) == 0 || t.Kind == value.KindCounter {
		return nil
	}
	isCollection := t.IsCollection() && (op.action == setColumn || op.action == addElements) && !cells[0].IsTombstone()
	if isCollection {
		if err := guard.Limit(guardrail.CollectionItems, name, countItems(t, cells)); err != nil {
			return err
		}
	}
	size := 0
	for i := range cells {
		cell := &cells[i]
		if err := guard.Limit(guardrail.ColumnValueSize, name, len(cell.Value)); err != nil {
			return err
		}
		if err := guard.Limit(guardrail.ColumnValueSize, name, pathSize(cell)); err != nil {
			return err
		}
		size += cellWeight + pathSize(cell) + len(cell.Value)
	}
	if isCollection {
		return guard.Limit(guardrail.CollectionSize, name, size)
	}
	return nil
}

func countItems(t *value.Type, cells []mutation.Cell) int {
	const countBytes = 4 // with which a frozen collection begins
	if t.IsMultiCell() {
		return len(cells)
	}
	if frozen := cells[0].Value; len(frozen) >= countBytes {
		return int(value.ToInt32(frozen[:countBytes]))
	}
	return 0
}
