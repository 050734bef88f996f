package backend

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// ReadComputed puts a system table's rows in the form of stored ones, so that the ordinary SELECT code reads them.
func ReadComputed(r *request.Request, source request.System, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	keys := query.Keys
	if query.IsRange {
		keys = nil
	}
	stream := &computedStream{table: query.Table}
	if err := source.Rows(r, query.Table, keys, stream.add); err != nil {
		return err
	}
	updates := mutation.Coalesce(stream.partitions)
	if query.IsRange && query.Table.InKeyOrder {
		query = inKeyOrder(updates, *query)
	}
	stream.Stream = mutation.NewMemoryStream(updates, query)
	return readStream(r, stream, query, visit)
}

func readStream(r *request.Request, stream mutation.Stream, query *mutation.Query, visit func(*mutation.Cursor) error) error {
	var cursor mutation.Cursor
	cursor.Open(r.Context, stream, query)
	return cmp.Or(visit(&cursor), cursor.Close())
}

// computedStream makes a row's cells only as it is read. They are several times the size of its values, and every driver
// reads a thousand rows as it connects. Until then, a row's Clustering has the values of all the columns.
type computedStream struct {
	mutation.Stream
	table      *schema.Table
	partitions []mutation.Update
	row        mutation.Row
	keyBuffer  []byte
	err        error
}

func (s *computedStream) add(values ...[]byte) {
	table, keyEnd := s.table, len(s.table.PartitionKey)
	s.keyBuffer = mutation.AppendPartitionKey(s.keyBuffer[:0], values[:keyEnd])
	if count := len(s.partitions); count == 0 || !bytes.Equal(s.partitions[count-1].Key.Bytes, s.keyBuffer) {
		s.partitions = append(s.partitions, mutation.Update{Table: table, Key: mutation.PartitionKeyOf(bytes.Clone(s.keyBuffer))})
	}
	partition := &s.partitions[len(s.partitions)-1]
	s.keyBuffer = mutation.AppendClusteringKey(s.keyBuffer[:0], table, values[keyEnd:keyEnd+len(table.Clustering)])
	partition.Rows = append(partition.Rows, mutation.Row{Key: bytes.Clone(s.keyBuffer), Clustering: values})
	partition.Static.Cells = s.appendCells(partition.Static.Cells, values, schema.Static)
}

func (s *computedStream) appendCells(cells []mutation.Cell, values [][]byte, kind schema.ColumnKind) []mutation.Cell {
	for i, column := range s.table.Columns {
		if column.Kind == kind && values[i] != nil && s.err == nil {
			cells, s.err = mutation.AppendCells(cells, column, values[i], mutation.Stamp{}, mutation.ListPosition{})
		}
	}
	return cells
}

// fill makes the stored form of a row, at the time zero, with the room of the cells that it is given.
func (s *computedStream) fill(bare *mutation.Row, cells []mutation.Cell) mutation.Row {
	values, keyEnd := bare.Clustering, len(s.table.PartitionKey)
	row := mutation.Row{
		Key: bare.Key, Clustering: values[keyEnd : keyEnd+len(s.table.Clustering)], Marker: mutation.Marker{Present: true},
		Cells: s.appendCells(cells[:0], values, schema.Regular),
	}
	row.Merge()
	return row
}

// Next implements mutation.Stream.
func (s *computedStream) Next() (*mutation.Row, *mutation.RangeTombstone) {
	bare, _ := s.Stream.Next()
	if bare == nil {
		return nil, nil
	}
	s.row = s.fill(bare, s.row.Cells)
	return &s.row, nil
}

// Close implements mutation.Stream.
func (s *computedStream) Close() error { return cmp.Or(s.err, s.Stream.Close()) }

// ComputedPartitions returns a system table's whole content as coalesced updates, made at the time zero.
func ComputedPartitions(r *request.Request, source request.System, table *schema.Table) ([]mutation.Update, error) {
	stream := &computedStream{table: table}
	err := source.Rows(r, table, nil, stream.add)
	partitions := mutation.Coalesce(stream.partitions)
	for _, partition := range partitions {
		for i := range partition.Rows {
			partition.Rows[i] = stream.fill(&partition.Rows[i], nil)
		}
	}
	return partitions, cmp.Or(err, stream.err)
}

// inKeyOrder turns a query for a range into one that names the partitions which are left of it, sorted by their keys.
func inKeyOrder(updates []mutation.Update, query mutation.Query) *mutation.Query {
	table := query.Table
	query.IsRange, query.Keys = false, nil
	for i := range updates {
		key := updates[i].Key
		isPassed := query.Resume != nil && compareKeys(table, key, query.Resume.Partition) < 0
		if !isPassed && query.First <= key.Token && key.Token <= query.Last {
			query.Keys = append(query.Keys, key)
		}
	}
	slices.SortFunc(query.Keys, func(a, b mutation.PartitionKey) int { return compareKeys(table, a, b) })
	return &query
}

// compareKeys takes any bytes for b, which can come from a forged paging state. The keys of these tables are texts and
// addresses, whose parts sort bytewise.
func compareKeys(table *schema.Table, a, b mutation.PartitionKey) int {
	if len(table.PartitionKey) == 1 {
		return bytes.Compare(a.Bytes, b.Bytes)
	}
	return slices.CompareFunc(partsOf(a.Bytes), partsOf(b.Bytes), bytes.Compare)
}

// partsOf splits a composite key, as far as it is well formed.
func partsOf(key []byte) (parts [][]byte) {
	for len(key) >= 2 {
		end := 2 + int(binary.BigEndian.Uint16(key))
		if end >= len(key) {
			break
		}
		parts, key = append(parts, key[2:end]), key[end+1:]
	}
	return parts
}
