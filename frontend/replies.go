package frontend

import (
	"fmt"

	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
)

const (
	// maxGatheredBytes is the size at which replies are sent though more requests are waiting.
	maxGatheredBytes = 64 << 10
	// maxKeptBytes bounds each buffer that a connection holds on to between requests.
	maxKeptBytes = 1 << 20
)

// replies are frames that wait to be sent together.
type replies struct {
	frames []byte
	// writes are the frames that acknowledge a write, in order.
	writes []acknowledgement
	// reserved is what they hold of the server's largeReplies, and share of their connection's. Only send gives them back.
	reserved, share int64
}

type acknowledgement struct {
	start, end int
	version    wire.Version
	stream     int16
}

func (r *replies) addMessage(reply wire.Reply, m message.Message) {
	r.frames = reply.AppendMessage(r.frames, m)
}

// refuse answers with an error, and counts it.
func (c *connection) refuse(out *replies, reply wire.Reply, err error) {
	c.server.requests.AddError(err)
	if refusal := failure.From(err); refusal.IsWarningToo {
		reply.Warnings = append(reply.Warnings, refusal.Message)
	}
	out.frames = reply.AppendError(out.frames, err)
}

func (r *replies) addResult(reply wire.Reply, result *resultset.Result, metadata wire.Metadata) {
	start := len(r.frames)
	r.frames = reply.AppendResult(r.frames, result, metadata)
	if result.Wrote || result.ReadSerially {
		r.writes = append(r.writes, acknowledgement{start, len(r.frames), reply.Version, reply.Stream})
	}
}

// moveTo adds the replies to others, with their claim to memory, and leaves none.
func (r *replies) moveTo(others *replies) {
	for _, write := range r.writes {
		write.start, write.end = write.start+len(others.frames), write.end+len(others.frames)
		others.writes = append(others.writes, write)
	}
	others.frames = append(others.frames, r.frames...)
	others.reserved, others.share = others.reserved+r.reserved, others.share+r.share
	r.reserved, r.share = 0, 0
	r.reset()
}

// retractWrites puts an error in the place of each acknowledgement.
func (r *replies) retractWrites(cause error) {
	err := fmt.Errorf("the write may be lost: %w", cause)
	var frames []byte
	copied := 0
	for _, write := range r.writes {
		reply := wire.Reply{Version: write.version, Stream: write.stream}
		frames = reply.AppendError(append(frames, r.frames[copied:write.start]...), err)
		copied = write.end
	}
	r.frames, r.writes = append(frames, r.frames[copied:]...), r.writes[:0]
}

func (r *replies) reset() {
	r.frames, r.writes = r.frames[:0], r.writes[:0]
	if cap(r.frames) > maxKeptBytes {
		r.frames = nil
	}
}
