package write

import (
	"iter"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// IN lists multiply a statement's values, so a small request could otherwise fill the memory.
const (
	maxRequestItems = 1 << 21 // partitions, rows, ranges and cells together
	maxRequestBytes = 256 << 20
)

func (b *builder) checkGrowth() error {
	if len(b.updates)+len(b.rows)+b.deleted+len(b.cells) > maxRequestItems || b.bytes > maxRequestBytes {
		return failure.Invalidf("A request may write at most %d partitions, rows and cells, and %d bytes: split it",
			maxRequestItems, maxRequestBytes)
	}
	return nil
}

// rowsOf yields the static row, perhaps empty, and then the others.
func rowsOf(update *mutation.Update) iter.Seq[*mutation.Row] {
	return func(yield func(*mutation.Row) bool) {
		more := yield(&update.Static)
		for i := 0; more && i < len(update.Rows); i++ {
			more = yield(&update.Rows[i])
		}
	}
}

// checkUpdates refuses an update that is too large, or that an index cannot hold.
func checkUpdates(r *request.Request, updates []mutation.Update) error {
	for i := range updates {
		update := &updates[i]
		for _, index := range update.Table.Indexes {
			if err := checkIndexed(r, update, index); err != nil {
				return err
			}
		}
		if size := serializedSize(update); size > r.Settings.MaxMutationBytes {
			return failure.Invalidf("Rejected an oversized mutation (%d/%d) for keyspace: %s. Top keys are: %s.%s",
				size, r.Settings.MaxMutationBytes, update.Table.Keyspace, update.Table.Name, formatKey(update))
		}
	}
	return checkIndexGrowth(updates)
}

func formatKey(update *mutation.Update) string {
	parts := make([]string, len(update.Table.PartitionKey))
	for i, column := range update.Table.PartitionKey {
		parts[i] = column.Type.Format(update.Key.Part(update.Table, i))
	}
	return strings.Join(parts, ":")
}

// serializedSize estimates an update's size in Cassandra's commit log, to within a few bytes a cell.
func serializedSize(update *mutation.Update) int {
	const perUpdate, perRow, perCell = 40, 4, 2
	size := perUpdate + len(update.Key.Bytes)
	for i := range update.Ranges {
		size += 2*perRow + value.TotalSize(update.Ranges[i].Start.Values) + value.TotalSize(update.Ranges[i].End.Values)
	}
	for row := range rowsOf(update) {
		size += perRow + value.TotalSize(row.Clustering)
		for i := range row.Cells {
			size += perCell + pathSize(&row.Cells[i]) + len(row.Cells[i].Value)
		}
	}
	return size
}

// pathSize is the size of a cell's path in Cassandra. The paths of lists and fields are the same size here.
func pathSize(cell *mutation.Cell) int {
	if cell.Key != nil {
		return len(cell.Key)
	}
	return len(cell.Path)
}

// What Cassandra counts, beyond keys and values, for each part of a batch.
const (
	partitionWeight  = 8
	rangeListWeight  = 4
	rangeWeight      = 12
	rowWeight        = 21
	markerTTLWeight  = 12
	collectionWeight = 12
	cellWeight       = 20
	counterWeight    = 28
)

// batchWeight is the size that Cassandra holds against its batch thresholds, and names in its warning.
func batchWeight(update *mutation.Update) int {
	size := partitionWeight
	if len(update.Ranges) > 0 {
		size += rangeListWeight
	}
	for i := range update.Ranges {
		size += rangeWeight + value.TotalSize(update.Ranges[i].Start.Values) + value.TotalSize(update.Ranges[i].End.Values)
	}
	for row := range rowsOf(update) {
		size += rowWeight + value.TotalSize(row.Clustering) + cellsWeight(row.Cells)
		if row.Marker.TTL != 0 {
			size += markerTTLWeight
		}
	}
	return size
}

func cellsWeight(cells []mutation.Cell) (size int) {
	for i := range cells {
		cell := &cells[i]
		isWhole := cell.Kind == mutation.CollectionTombstone
		if (isWhole || len(cell.Path) > 0) && (i == 0 || cells[i-1].Column != cell.Column) {
			size += collectionWeight
		}
		if !isWhole {
			size += cellWeight + pathSize(cell) + len(cell.Value)
		}
		if cell.Kind == mutation.CounterDelta {
			size += counterWeight
		}
	}
	return size
}

// checkBatch gives Cassandra's warnings about a batch's coalesced updates, or refuses them.
func checkBatch(r *request.Request, kind syntax.BatchKind, updates []mutation.Update) error {
	if kind == syntax.LoggedBatch {
		graceless := tableNames(updates, func(table *schema.Table) bool { return table.Options.GCGraceSeconds == 0 })
		if len(graceless) > 0 {
			r.Result.Warnf("Executing a LOGGED BATCH on %s, configured with a gc_grace_seconds of 0. The gc_grace_seconds "+
				"is used to TTL batchlog entries, so setting gc_grace_seconds too low on tables involved in an atomic batch "+
				"might cause batchlog entries to expire before being replayed.", graceless.withNoun())
		}
	}
	if !spansPartitions(updates) {
		return nil
	}
	size, every := 0, func(*schema.Table) bool { return true }
	for i := range updates {
		size += batchWeight(&updates[i])
	}
	if size > r.Settings.BatchFailBytes {
		return failure.Invalidf("Batch too large")
	}
	if size > r.Settings.BatchWarnBytes {
		r.Result.Warnf("Batch for %s is of size %d, exceeding specified threshold of %d by %d.",
			tableNames(updates, every), size, r.Settings.BatchWarnBytes, size-r.Settings.BatchWarnBytes)
	}
	if kind != syntax.LoggedBatch && len(updates) > r.Settings.UnloggedWarnPartitions {
		if count := countKeys(updates); count > r.Settings.UnloggedWarnPartitions {
			r.Result.Warnf("Unlogged batch covering %d partitions detected against %s. You should use a logged batch for "+
				"atomicity, or asynchronous writes for performance.", count, tableNames(updates, every).withNoun())
		}
	}
	return nil
}

// spansPartitions is false if all the updates have one key in one keyspace, even in different tables.
func spansPartitions(updates []mutation.Update) bool {
	for i := 1; i < len(updates); i++ {
		if updates[i].Key.Compare(updates[0].Key) != 0 || updates[i].Table.Keyspace != updates[0].Table.Keyspace {
			return true
		}
	}
	return false
}

func countKeys(updates []mutation.Update) int {
	keys := make(map[string]struct{}, len(updates))
	for i := range updates {
		keys[string(updates[i].Key.Bytes)] = struct{}{}
	}
	return len(keys)
}

// names are the qualified names of some tables.
type names []string

// tableNames lists the chosen tables of coalesced updates.
func tableNames(updates []mutation.Update, chosen func(*schema.Table) bool) (found names) {
	for i := range updates {
		if table := updates[i].Table; (i == 0 || table.Storage != updates[i-1].Table.Storage) && chosen(table) {
			found = append(found, table.Keyspace+"."+table.Name)
		}
	}
	slices.Sort(found)
	return found
}

func (n names) String() string { return "[" + strings.Join(n, ", ") + "]" }

func (n names) withNoun() string {
	if len(n) == 1 {
		return "table " + n.String()
	}
	return "tables " + n.String()
}
