package wire

import (
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// Metadata says how much a client is told about the columns of a result. The zero value tells it all.
type Metadata struct {
	// Skip leaves the columns out.
	Skip bool
	// NewID replaces the result-metadata id that the client holds. It excludes Skip.
	NewID []byte
}

// Prepared describes a prepared statement.
type Prepared struct {
	ID, ResultID       []byte
	Variables, Columns []resultset.Column
	RoutingKey         []uint16
}

// AppendResult appends a statement's answer.
func (r *Reply) AppendResult(dst []byte, result *resultset.Result, metadata Metadata) []byte {
	switch {
	case result.Columns != nil:
		return r.appendRows(dst, result, metadata)
	case result.SchemaChange != nil:
		change := message.SchemaChangeResult(*r.knownChange(SchemaEvent(*result.SchemaChange)))
		return r.AppendMessage(dst, &change)
	case result.Keyspace != "":
		return r.AppendMessage(dst, &message.SetKeyspaceResult{Keyspace: result.Keyspace})
	}
	return r.end(r.beginResult(dst, primitive.ResultTypeVoid), len(dst))
}

// AppendEvent appends news.
func (r *Reply) AppendEvent(dst []byte, event message.Event) []byte {
	if change, isSchema := event.(*message.SchemaChangeEvent); isSchema {
		event = r.knownChange(change)
	}
	return r.AppendMessage(dst, event)
}

// knownChange tells version 3, which has no word for a function, that the keyspace has changed.
func (r *Reply) knownChange(change *message.SchemaChangeEvent) *message.SchemaChangeEvent {
	if r.Version < V4 && (change.Target == primitive.SchemaChangeTargetFunction || change.Target == primitive.SchemaChangeTargetAggregate) {
		return SchemaEvent(protocol.SchemaChange{Change: protocol.Updated, Target: protocol.TargetKeyspace, Keyspace: change.Keyspace})
	}
	return change
}

// SchemaEvent returns a change as the library's message.
func SchemaEvent(change protocol.SchemaChange) *message.SchemaChangeEvent {
	return &message.SchemaChangeEvent{
		ChangeType: primitive.SchemaChangeType(change.Change), Target: primitive.SchemaChangeTarget(change.Target),
		Keyspace: change.Keyspace, Object: change.Name, Arguments: change.Arguments,
	}
}

func (r *Reply) beginResult(dst []byte, kind primitive.ResultType) []byte {
	return appendInt(r.begin(dst, primitive.OpCodeResult), int(kind))
}

func (r *Reply) appendRows(dst []byte, result *resultset.Result, metadata Metadata) []byte {
	start := len(dst)
	dst = r.appendMetadata(r.beginResult(dst, primitive.ResultTypeRows), result.Columns, result.PagingState, metadata)
	if size := len(dst) - start + len(result.Cells); size > MaxReplyBytes {
		return r.AppendError(dst[:start], failure.Invalidf(
			"Response is too big: length %d exceeds maximum allowed length %d. Use a smaller page size.", size, MaxReplyBytes))
	}
	return r.end(append(appendInt(dst, result.RowCount), result.Cells...), start)
}

// AppendPrepared appends the answer to PREPARE.
func (r *Reply) AppendPrepared(dst []byte, p Prepared) []byte {
	start := len(dst)
	dst = appendShortBytes(r.beginResult(dst, primitive.ResultTypePrepared), p.ID)
	if r.Version >= V5 {
		dst = appendShortBytes(dst, p.ResultID)
	}
	flags := tableFlag(p.Variables)
	dst = appendInt(appendInt(dst, int(flags)), len(p.Variables))
	if r.Version >= V4 {
		dst = appendInt(dst, len(p.RoutingKey))
		for _, marker := range p.RoutingKey {
			dst = appendShort(dst, int(marker))
		}
	}
	dst = r.appendColumns(dst, p.Variables, flags)
	return r.end(r.appendMetadata(dst, p.Columns, nil, Metadata{Skip: len(p.Columns) == 0}), start)
}

func (r *Reply) appendMetadata(dst []byte, columns []resultset.Column, pagingState []byte, metadata Metadata) []byte {
	flags := tableFlag(columns)
	if len(pagingState) > 0 {
		flags |= primitive.RowsFlagHasMorePages
	}
	if metadata.Skip {
		flags |= primitive.RowsFlagNoMetadata
	}
	if metadata.NewID != nil {
		flags |= primitive.RowsFlagMetadataChanged
	}
	dst = appendInt(appendInt(dst, int(flags)), len(columns))
	if len(pagingState) > 0 {
		dst = append(appendInt(dst, len(pagingState)), pagingState...)
	}
	if metadata.NewID != nil {
		dst = appendShortBytes(dst, metadata.NewID)
	}
	if metadata.Skip {
		return dst
	}
	return r.appendColumns(dst, columns, flags)
}

// tableFlag returns the flag that names the columns' table once, if they share one.
func tableFlag(columns []resultset.Column) primitive.RowsFlag {
	if len(columns) == 0 {
		return 0
	}
	for i := 1; i < len(columns); i++ {
		if columns[i].Table != columns[0].Table || columns[i].Keyspace != columns[0].Keyspace {
			return 0
		}
	}
	return primitive.RowsFlagGlobalTablesSpec
}

func (r *Reply) appendColumns(dst []byte, columns []resultset.Column, flags primitive.RowsFlag) []byte {
	for i, column := range columns {
		if i == 0 || !flags.Contains(primitive.RowsFlagGlobalTablesSpec) {
			dst = appendString(appendString(dst, column.Keyspace), column.Table)
		}
		dst = appendType(appendString(dst, column.Name), column.Type, r.Version)
	}
	return dst
}
