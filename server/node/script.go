package node

import (
	"context"
	"errors"
	"fmt"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// RunCQL runs a script's statements in one session, as a superuser if there are logins. It stops at the first that
// fails, and reports it as NAME:LINE: CAUSE. Warnings are logged.
func (n *Node) RunCQL(ctx context.Context, name, script string) error {
	session := n.executor.NewTrustedSession()
	session.SetSender(advisor.InitScript)
	for _, piece := range syntax.Split(script) {
		r := request.Request{Context: ctx, Address: n.address.Addr(), Options: protocol.Options{Consistency: protocol.One}}
		if err := n.runEverywhere(session, piece.Text, &r); err != nil {
			line, cause := piece.Blame(err)
			return fmt.Errorf("%s:%d: %w", name, line, cause)
		}
		for _, warning := range r.Result.Warnings {
			n.logger.Warn(warning, "script", name, "line", piece.Line)
		}
	}
	return n.executor.Sync()
}

// runEverywhere waits for all replicas, so that whichever a client reads first has the script's rows. A keyspace may ask for
// more of them than there are: nothing has been written then, and the request's own level must do.
func (n *Node) runEverywhere(session *cql.Session, text string, r *request.Request) error {
	if n.backend.State().IsAlone() {
		return runStatement(session, text, r)
	}
	plain := *r
	r.Consistency = protocol.All
	if err := runStatement(session, text, r); err == nil || failure.From(err).Kind != failure.Unavailable {
		return err
	}
	*r = plain
	return runStatement(session, text, r)
}

func runStatement(session *cql.Session, text string, r *request.Request) error {
	if err := r.Context.Err(); err != nil {
		return err
	}
	statement, err := session.Plan([]byte(text), "")
	if err != nil {
		return err
	}
	return session.Execute(statement, r)
}

// initialize runs Config.Init against a private port, if the store is new, and then makes the store permanent.
func (n *Node) initialize(config Config) error {
	if config.Init == nil {
		return nil
	}
	if !n.ring.Store().IsProvisional() {
		config.Logger.Info("Init scripts are skipped: the store is not new")
		return nil
	}
	// A script's cqlsh may or may not ask for TLS, and must not be sent to an address that is not yet open.
	config.Listen, config.TLSListen, config.TLSOptional, config.Advertise = "127.0.0.1:0", "", true, ""
	config.Admission = frontend.Admission{}
	private := &Node{backend: n.backend, ring: n.ring, gate: n.gate, tls: n.tls, logger: n.logger, controls: n.controls}
	// There is no role to run them as. They run as they would have before the node met logins, on a store that only they have written.
	if config.Logins.LeavesFirstRole {
		private.gate = nil
	}
	if err := private.listen(config); err != nil {
		return err
	}
	private.server.Start()
	if err := errors.Join(config.Init(private), private.server.Close()); err != nil {
		return err
	}
	return n.ring.Store().Settle()
}
