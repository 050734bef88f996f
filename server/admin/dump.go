package admin

import (
	"errors"
	"net/http"
	"time"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/cql/auth"
)

// stallTimeout is how long a dump waits for its reader, who may be paging through it. All that while it pins old files.
const stallTimeout = 10 * time.Minute

// serveDump shows stored data, so unlike guard it trusts no caller for where it is.
func (c Config) serveDump(w http.ResponseWriter, r *http.Request) {
	if !c.hasFixedHost(r) {
		http.Error(w, fixedHostRule, http.StatusForbidden)
		return
	}
	if c.lacksCertificate(r) && c.Gate == nil {
		http.Error(w, certificateRule, http.StatusForbidden)
		return
	}
	var rights *auth.Rights
	if c.Gate != nil {
		if rights = c.logIn(w, r, "Credentials required: log in as a role that may read the table"); rights == nil {
			return
		}
	}
	job, status, err := c.planDump(r, rights)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Time{})
	if err := job.Write(r.Context(), patientWriter{w, deadlines}, c.Node.Ring.Store(), c.Clock.Now()); err != nil {
		c.Logger.Info("A dump was cut short", "keyspace", job.Table.Keyspace, "table", job.Table.Name, "error", err)
		panic(http.ErrAbortHandler) // the status has gone, so only a broken connection can say that this is not the whole
	}
}

func (c Config) planDump(r *http.Request, rights *auth.Rights) (job *dump.Job, status int, err error) {
	request, err := dump.RequestOf(r)
	if err == nil {
		job, err = request.Prepare(c.Node.Ring.State().Schema)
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
