package frontend

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/cassd/cassd/frontend/wire"
)

// encryption is what a port asks of its clients.
type encryption uint8

const (
	plain encryption = iota
	optionalTLS
	requiredTLS
)

func (c *Config) encryptionOfMainPort() encryption {
	switch {
	case c.TLS == nil || c.TLSListener != nil:
		return plain
	case c.TLSOptional:
		return optionalTLS
	default:
		return requiredTLS
	}
}

// handshakeRecord is the first byte that a TLS client sends. It is no version of the native protocol, and begins no HTTP request.
const handshakeRecord = 0x16

// SniffTLS waits for a TCP client's first byte, and reports whether that begins TLS. The stream gives the byte again.
func SniffTLS(socket net.Conn) (stream net.Conn, isTLS bool, err error) {
	first := make([]byte, 1)
	_, err = io.ReadFull(socket, first)
	return peeked{socket, io.MultiReader(bytes.NewReader(first), socket)}, first[0] == handshakeRecord, err
}

// secure settles the connection's stream, with a TLS handshake if there is one, and reports whether the client may go on.
func (c *connection) secure(asked encryption) bool {
	isTLS := asked == requiredTLS
	var err error
	if asked == optionalTLS {
		c.stream, isTLS, err = SniffTLS(c.socket)
	}
	if err != nil || !isTLS {
		return err == nil
	}
	stream := tls.Server(c.stream, c.server.config.TLS)
	c.stream, c.writer = stream, wire.NewWriter(stream)
	ctx, cancel := context.WithTimeout(c.server.context, handshakeTimeout)
	defer cancel()
	err = stream.HandshakeContext(ctx)
	if _, isPlain := errors.AsType[tls.RecordHeaderError](err); isPlain {
		c.server.config.Logger.Warn("A client connected without TLS, which this port requires", "client", c.socket.RemoteAddr())
	} else if err != nil && !errors.Is(err, io.EOF) {
		c.server.config.Logger.Warn("TLS handshake failed", "client", c.socket.RemoteAddr(), "error", err)
	}
	return err == nil
}

// peeked is a TCP connection whose first byte has been read and put back.
type peeked struct {
	net.Conn
	input io.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.input.Read(b) }
func (p peeked) CloseWrite() error          { return p.Conn.(*net.TCPConn).CloseWrite() }
