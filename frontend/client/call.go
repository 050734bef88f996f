package client

import (
	"context"
	"errors"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// Query returns the call that runs a statement's text.
func Query(text string, options protocol.Options) *wire.Call {
	return &wire.Call{Statements: []wire.Statement{{TextOrID: []byte(text)}}, Options: options}
}

// Call runs a statement or a batch. A refusal by the server is a *wire.ServerError.
func (c *Conn) Call(ctx context.Context, call *wire.Call, traced bool) (*wire.Response, error) {
	frame := call.Encode(c.Version())
	if traced {
		frame.Flags |= primitive.HeaderFlagTracing
	}
	return c.ask(ctx, frame)
}

// Prepare prepares a statement.
func (c *Conn) Prepare(ctx context.Context, text string) (*wire.Prepared, error) {
	response, err := c.Tell(ctx, &message.Prepare{Query: text})
	if err != nil {
		return nil, err
	}
	if response.Prepared == nil {
		return nil, errors.New("the server's answer to PREPARE describes no statement")
	}
	return response.Prepared, nil
}

// Tell sends a request that is not a call.
func (c *Conn) Tell(ctx context.Context, m message.Message) (*wire.Response, error) {
	frame, err := wire.EncodeMessage(m, c.Version())
	if err != nil {
		return nil, err
	}
	return c.ask(ctx, frame)
}

func (c *Conn) ask(ctx context.Context, frame wire.Frame) (*wire.Response, error) {
	reply, err := c.Exchange(ctx, frame)
	if err != nil {
		return nil, err
	}
	return wire.DecodeResponse(reply)
}
