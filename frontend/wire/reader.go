package wire

import (
	"cmp"
	"io"
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/primitive"
)

// Reader splits a connection's bytes into frames. It reads from its source only when it has run out of them.
//
// After an error from its methods the next frame cannot be found. The error is a *failure.Error if the client broke
// the framing, and otherwise the source's.
type Reader struct {
	// MaxExpandedBytes bounds a compressed frame once it is expanded.
	MaxExpandedBytes int

	input       window
	compression Compression // of frame bodies
	expanded    []byte
	whole       []byte
	reserve     func(bytes int) error
}

// NewReader returns a reader of plain frames. It calls reserve before it takes more memory for a body that is too
// large for its own buffers, and refuses the frame if reserve does.
func NewReader(source io.Reader, reserve func(bytes int) error) *Reader {
	return &Reader{MaxExpandedBytes: DefaultMaxRequestBytes, input: window{source: source}, reserve: reserve}
}

// Negotiated switches to the framing that follows STARTUP.
func (r *Reader) Negotiated(version Version, c Compression) {
	if version < V5 {
		r.compression = c
		return
	}
	r.input, r.compression = window{source: &segmentReader{input: r.input, compression: c}}, Uncompressed
}

// Header reads the next header. Follow it with Skip, or with Body if it passes Check.
func (r *Reader) Header() (Header, error) {
	r.whole = nil
	b, err := r.input.peek(1)
	if err != nil {
		return Header{}, err
	}
	if b, err = r.input.take(headerSize(versionOf(b))); err != nil {
		return Header{}, err
	}
	return parseHeader(b), nil
}

// Skip discards n bytes of a body.
func (r *Reader) Skip(n int) error {
	_, err := io.CopyN(io.Discard, &r.input, int64(n))
	return err
}

// Body reads a frame's body, which is good until the reader's next call. A refusal concerns this frame alone.
func (r *Reader) Body(h Header) (body []byte, refusal, err error) {
	if h.Length <= maxWindowBytes {
		body, err = r.input.take(h.Length)
	} else {
		body, refusal, err = r.largeBody(h.Length)
	}
	if cmp.Or(refusal, err) != nil {
		return nil, refusal, err
	}
	if r.compression != Uncompressed && h.Flags.Contains(primitive.HeaderFlagCompressed) && len(body) > 0 {
		if body, refusal = r.expand(body); refusal != nil {
			return nil, refusal, nil
		}
	}
	// In a reply the payload is not the first thing in the body, so it is left there.
	if h.Flags.Contains(primitive.HeaderFlagCustomPayload) && !h.IsResponse {
		r.whole = body
		body, refusal = skipCustomPayload(body)
	}
	return body, refusal, nil
}

// WithPayload returns the request that has just been read as its client sent it, but for compression.
func (r *Reader) WithPayload(frame Frame) Frame {
	frame.Flags &= primitive.HeaderFlagTracing | primitive.HeaderFlagCustomPayload
	if r.whole != nil {
		frame.Body = r.whole
	}
	return frame
}

// largeBody takes memory as the bytes arrive, never on the header's word.
func (r *Reader) largeBody(length int) (body []byte, refusal, err error) {
	for len(body) < length {
		held := len(body)
		step := min(max(held, maxWindowBytes), length-held)
		if refusal := r.reserve(step); refusal != nil {
			return nil, refusal, r.Skip(length - held)
		}
		body = slices.Grow(body, step)[:held+step]
		if _, err := io.ReadFull(&r.input, body[held:]); err != nil {
			return nil, nil, err
		}
	}
	return body, nil, nil
}

func (r *Reader) expand(body []byte) ([]byte, error) {
	size, err := r.compression.expandedSize(body)
	if err := cmp.Or(err, checkRequestSize(size, r.MaxExpandedBytes)); err != nil {
		return nil, err
	}
	if size <= maxWindowBytes {
		r.expanded = slices.Grow(r.expanded[:0], size)[:size]
		return r.expanded, r.compression.expand(r.expanded, body)
	}
	if err := r.reserve(size); err != nil {
		return nil, err
	}
	expanded := make([]byte, size)
	return expanded, r.compression.expand(expanded, body)
}

// skipCustomPayload drops a payload, which has no meaning to Cassandra's own query handler either.
func skipCustomPayload(body []byte) ([]byte, error) {
	d := decoder{rest: body}
	for n := d.uint16(); n > 0 && d.err == nil; n-- {
		d.shortBytes()
		d.bytes()
	}
	return d.rest, d.err
}
