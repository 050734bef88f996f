package probe

import (
	"fmt"

	"github.com/datastax/go-cassandra-native-protocol/frame"
	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/protocol"
)

// maxPages ends a result whose paging state never runs out.
const maxPages = 100_000

// Call is a statement and how to send it.
type Call struct {
	Text     string
	Values   [][]byte // nil is null, and value.Unset is unset
	Prepared bool
	Level    string // the name of a consistency level, or "" for ONE
	PageSize int    // zero turns paging off
	Now      int32  // now_in_seconds on protocol 5, unless zero
}

// Answer is everything that a server said to a Call, over all its pages.
type Answer struct {
	Error    message.Error // nil on success
	Warnings []string      // of the first page, or of the error
	// Signature is what PREPARE answered, if the call was prepared.
	Signature *message.PreparedResult
	Result    message.Result // the first page
	Columns   []*message.ColumnMetadata
	Rows      []message.Row
}

// Do makes a call. A refusal is an Answer: the error is for a connection that has failed.
func (c *Conn) Do(call Call) (*Answer, error) {
	answer, options := &Answer{}, call.options()
	var request message.Message = &message.Query{Query: call.Text, Options: options}
	if call.Prepared {
		if err := answer.take(c.exchange(&message.Prepare{Query: call.Text})); err != nil || answer.Error != nil {
			return answer, err
		}
		request = &message.Execute{
			QueryId: answer.Signature.PreparedQueryId, ResultMetadataId: answer.Signature.ResultMetadataId, Options: options,
		}
	}
	for range maxPages {
		reply, err := c.exchange(request)
		if err = answer.take(reply, err); err != nil {
			return nil, err
		}
		page, hasRows := reply.Message.(*message.RowsResult)
		if !hasRows || page.Metadata.PagingState == nil {
			return answer, nil
		}
		options.PagingState = page.Metadata.PagingState
	}
	return nil, fmt.Errorf("%s: still paging after %d pages", call.Text, maxPages)
}

// Run makes unprepared calls that must all succeed.
func (c *Conn) Run(statements ...string) error {
	for _, text := range statements {
		answer, err := c.Do(Call{Text: text})
		if err != nil {
			return fmt.Errorf("%s: %w", text, err)
		}
		if answer.Error != nil {
			return fmt.Errorf("%s: %v", text, answer.Error)
		}
	}
	return nil
}

func (call Call) options() *message.QueryOptions {
	options := &message.QueryOptions{Consistency: primitive.ConsistencyLevelOne, PageSize: int32(call.PageSize)}
	for level := protocol.Any; level <= protocol.LocalOne; level++ {
		if level.String() == call.Level {
			options.Consistency = primitive.ConsistencyLevel(level)
		}
	}
	if call.Now != 0 {
		options.NowInSeconds = &call.Now
	}
	for _, v := range call.Values {
		if value.IsUnset(v) {
			options.PositionalValues = append(options.PositionalValues, primitive.NewUnsetValue())
		} else {
			options.PositionalValues = append(options.PositionalValues, primitive.NewValue(v))
		}
	}
	return options
}

func (a *Answer) take(reply *frame.Body, err error) error {
	if err != nil {
		return err
	}
	switch m := reply.Message.(type) {
	case message.Error:
		a.Error, a.Warnings, a.Result, a.Columns, a.Rows = m, reply.Warnings, nil, nil, nil
	case *message.PreparedResult:
		a.Signature = m
	case message.Result:
		if a.Result == nil {
			a.Result, a.Warnings = m, reply.Warnings
		}
		if page, hasRows := m.(*message.RowsResult); hasRows {
			a.Columns, a.Rows = page.Metadata.Columns, append(a.Rows, page.Data...)
		}
	default:
		return fmt.Errorf("unexpected reply %v", m)
	}
	return nil
}
