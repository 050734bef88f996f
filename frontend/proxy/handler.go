package proxy

import (
	"slices"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// handler serves one client. Its statements are run by the cluster, but are studied here too, against the mirror, for the
// advisor and to find their replicas.
type handler struct {
	*Session
	server frontend.Local
	dryRun backend.DryRun
}

// NewHandler is for frontend.Config. The server's executor must run on the cluster's mirror.
func (c *Cluster) NewHandler(server frontend.Local) frontend.Handler {
	return &handler{Session: &Session{cluster: c, local: server.Session()}, server: server}
}

// Prepare implements frontend.Handler.
func (h *handler) Prepare(frame wire.Frame, m *message.Prepare) error {
	statement := h.local.Study([]byte(m.Query), m.Keyspace)
	if answersItself(statement) {
		frame.Flags &^= primitive.HeaderFlagTracing // the client would look for the trace in the cluster
		return h.server.Prepare(frame, m)
	}
	r := &Request{session: h.Session, Consistency: protocol.One}
	h.server.Open(&r.Deferred, r, frame, []cql.BatchItem{{Statement: statement}})
	return r.Schedule(frame, nil)
}

// Serve implements frontend.Handler.
func (h *handler) Serve(frame wire.Frame, k *frontend.Call) error {
	options := &k.Message.Options
	r := &Request{
		session: h.Session, BatchKind: k.Message.BatchKind, Consistency: options.Consistency, SerialConsistency: options.SerialConsistency,
	}
	isLocal, err := h.study(k, r)
	if err != nil {
		h.server.LogRefusal(k, err)
		return err
	}
	if isLocal {
		return h.answerItself(frame, k)
	}
	h.server.Open(&r.Deferred, r, frame, k.Items)
	trial := &k.Request
	trial.Options, trial.Context = *options, h.cluster.context
	err = h.local.DryRun(&h.dryRun, k.Items, frame.Opcode == primitive.OpCodeBatch, r.BatchKind, trial)
	r.partition, r.Warnings, r.RowsWritten = h.dryRun.First, trial.Result.Warnings, trial.Work.RowsWritten
	if err != nil {
		r.LogRefusal(err)
		return err
	}
	return r.Schedule(frame, k)
}

// study finds a call's statements, and reports whether all are for the proxy itself.
func (h *handler) study(k *frontend.Call, r *Request) (isLocal bool, err error) {
	local := 0
	k.Items, r.prepared = k.Items[:0], r.onlyPrepared[:0]
	for _, s := range k.Message.Statements {
		item := cql.BatchItem{Values: s.Values}
		if !s.IsPrepared {
			item.Statement = h.local.Study(s.TextOrID, k.Message.Options.Keyspace)
		} else if known := h.recall(s.TextOrID); known != nil {
			item.Statement, r.prepared = known.Statement, append(r.prepared, known)
		} else {
			item.Statement, err = h.local.Lookup(s.TextOrID)
		}
		if err != nil {
			return false, err
		}
		k.Items = append(k.Items, item)
		// Only the cluster can make a trace that its client will find.
		isTraced := k.Header.Flags.Contains(primitive.HeaderFlagTracing) && !s.IsPrepared && !isControl(item)
		if answersItself(item.Statement) && !isTraced {
			local++
		}
	}
	if local > 0 && local < len(k.Items) {
		k.Items = k.Items[:0] // the first statement stands for the batch in the console
		return false, failure.Invalidf(
			"Invalid statement in batch: one that cassd proxy answers itself cannot be included with others for the cluster")
	}
	return local > 0, nil
}

func isControl(item cql.BatchItem) bool {
	return item.Statement.SystemKeyspace() == request.ControlKeyspace
}

func (h *handler) answerItself(frame wire.Frame, k *frontend.Call) error {
	for _, item := range k.Items {
		if err := item.Statement.Refusal(); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(k.Items, isControl) {
		ctx, cancel := h.server.WithTimeout()
		defer cancel()
		if err := h.RequireSuperuser(ctx, "use "+request.ControlKeyspace); err != nil {
			return err
		}
	}
	return h.server.Run(frame, k)
}
