package operations

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// logOversized logs the partitions and collections that violate a guardrail. Cassandra finds them as it writes its files, so it
// refuses nothing, and whoever wrote them does not matter.
func (r *run) logOversized(tables []*schema.Table) error {
	var violations []string
	guard := r.Guardrails.Guardrails().Guard(&violations)
	var err error
	for _, table := range tables {
		err = errors.Join(err, r.judgePartitions(&guard, table), r.judgeCollections(&guard, table))
	}
	for _, violation := range violations {
		r.Logger.Warn(violation)
	}
	return err
}

func (r *run) judgePartitions(guard *guardrail.Guard, table *schema.Table) error {
	if !guard.Watches(guardrail.PartitionSize) && !guard.Watches(guardrail.PartitionTombstones) {
		return nil
	}
	whole := engine.ReadLimit{Fragments: math.MaxInt64, Bytes: math.MaxInt64}
	_, err := r.Ring.Store().PartitionSizes(r.ctx, table, whole, func(size *engine.PartitionSize) {
		subject := fmt.Sprintf("%s.%s:%s", table.Keyspace, table.Name, showKey(table, size.Key, nil))
		guard.Note(guardrail.PartitionSize, subject, int(size.Bytes))
		guard.Note(guardrail.PartitionTombstones, subject, int(size.Tombstones))
	})
	return err
}

func (r *run) judgeCollections(guard *guardrail.Guard, table *schema.Table) error {
	if !guard.Watches(guardrail.CollectionSize) && !guard.Watches(guardrail.CollectionItems) {
		return nil
	}
	query := &mutation.Query{
		Table: table, IsRange: true, First: mutation.MinToken, Last: mutation.MaxToken, Slices: mutation.AllRows(),
		Now: clock.Seconds(time.Now().Unix()), MaxTombstones: math.MaxInt,
	}
	stream, err := r.Ring.Store().Scan(query)
	if err != nil {
		return err
	}
	var cursor mutation.Cursor
	cursor.Open(r.ctx, stream, query)
	for partition := cursor.NextPartition(); partition != nil; partition = cursor.NextPartition() {
		for row := &partition.Static; row != nil; row = cursor.NextRow() {
			judgeRow(guard, table, partition.Key, row)
		}
	}
	return cursor.Close()
}

func judgeRow(guard *guardrail.Guard, table *schema.Table, key mutation.PartitionKey, row *mutation.Row) {
	const perCell = 20 // as Cassandra weighs a cell's times
	for cells := row.Cells; len(cells) > 0; {
		column, items, size := table.ColumnByID(cells[0].Column), 0, 0
		for id := cells[0].Column; items < len(cells) && cells[items].Column == id; items++ {
			size += perCell + max(len(cells[items].Key), len(cells[items].Path)) + len(cells[items].Value)
		}
		cells = cells[items:]
		if column != nil && column.Type.IsCollection() && column.Type.IsMultiCell() {
			subject := fmt.Sprintf("%s in row %s in table %s.%s",
				column.Name, showKey(table, key, row.Clustering), table.Keyspace, table.Name)
			guard.Note(guardrail.CollectionSize, subject, size)
			guard.Note(guardrail.CollectionItems, subject, items)
		}
	}
}

func showKey(table *schema.Table, key mutation.PartitionKey, clustering [][]byte) string {
	var parts []string
	for i, column := range table.PartitionKey {
		parts = append(parts, column.Type.Format(key.Part(table, i)))
	}
	for i, part := range clustering {
		parts = append(parts, table.Clustering[i].Type.Format(part))
	}
	return strings.Join(parts, ":")
}
