package admin

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"time"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend/client"
)

// stallTimeout is how long a dump waits for its reader, who may be paging through it. All that while it pins old files.
const stallTimeout = 10 * time.Minute

func (n Node) serveDump(w http.ResponseWriter, r *http.Request) {
	var rights *auth.Rights
	logIn := func(ctx context.Context, from netip.Addr, name, password string) (err error) {
		rights, err = n.Gate.Login(ctx, from, client.PasswordToken(name, password))
		return err
	}
	if n.hasLogins() && !checkLogin(w, r, "Credentials required: log in as a role that may read the table", logIn) {
		return
	}
	job, status, err := n.planDump(r, rights)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Time{})
	if err := job.Write(r.Context(), patientWriter{w, deadlines}, n.Ring.Store(), n.Clock.Now()); err != nil {
		n.Logger.Info("A dump was cut short", "keyspace", job.Table.Keyspace, "table", job.Table.Name, "error", err)
		panic(http.ErrAbortHandler) // the status has gone, so only a broken connection can say that this is not the whole
	}
}

func (n Node) planDump(r *http.Request, rights *auth.Rights) (job *dump.Job, status int, err error) {
	request, err := dump.RequestOf(r)
	if err == nil {
		job, err = request.Prepare(n.Ring.State().Schema)
	}
	switch {
	case errors.Is(err, dump.ErrNoTable):
		return nil, http.StatusNotFound, err
	case err != nil:
		return nil, http.StatusBadRequest, err
	case rights != nil:
		return job, http.StatusForbidden, rights.CheckRawRead(job.Table)
	default:
		return job, http.StatusOK, nil
	}
}

// patientWriter gives each write its own deadline.
type patientWriter struct {
	http.ResponseWriter
	deadlines *http.ResponseController
}

func (w patientWriter) Write(p []byte) (int, error) {
	_ = w.deadlines.SetWriteDeadline(time.Now().Add(stallTimeout))
	return w.ResponseWriter.Write(p)
}
