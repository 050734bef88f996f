package cqlsh

import (
	"context"
	"fmt"
	"net/netip"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
)

type traceSession struct {
	request, coordinator, client string
	started                      time.Time
	micros                       []byte // null until the request is complete
}

// awaitTrace returns nil if there is no such session. Cassandra writes a trace some time after it has answered.
func (s *shell) awaitTrace(ctx context.Context, id []byte, patience time.Duration) (session *traceSession, _ error) {
	deadline := time.Now().Add(patience)
	for interval := 3 * time.Millisecond; ; interval = min(2*interval, time.Second/2) {
		rows, err := s.session.Rows(ctx,
			"SELECT request, coordinator, client, started_at, duration FROM system_traces.sessions WHERE session_id = ?", string(id))
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			session = &traceSession{string(row[0]), address(row[1]), address(row[2]), time.UnixMilli(value.ToInt64(row[3])), row[4]}
		}
		if session != nil && session.micros != nil && session.request != "" || !time.Now().Before(deadline) {
			return session, nil
		}
		if err := client.Pause(ctx, interval); err != nil {
			return nil, err
		}
	}
}

func address(v []byte) string {
	if parsed, ok := netip.AddrFromSlice(v); ok {
		return parsed.String()
	}
	return "null"
}

func (s *shell) printTrace(ctx context.Context, id []byte, patience time.Duration) error {
	name := value.UUID.Format(id)
	session, err := s.awaitTrace(ctx, id, patience)
	if err != nil {
		return err
	} else if session == nil {
		return fmt.Errorf("Session %s wasn't found.", name)
	}
	events, err := s.session.Rows(ctx,
		"SELECT activity, thread, event_id, source, source_elapsed FROM system_traces.events WHERE session_id = ?", string(id))
	if err != nil {
		return err
	}
	style := s.style()
	var header []render.Cell
	for _, title := range []string{"activity", "timestamp", "source", "source_elapsed", "client"} {
		header = append(header, style.Name(title, render.Magenta))
	}
	var rows [][]render.Cell
	add := func(activity string, at time.Time, source string, micros []byte) {
		elapsed := style.Name("--", render.Yellow)
		if micros != nil {
			elapsed = style.Name(strconv.FormatInt(value.ToInt64(micros), 10), render.Green)
		}
		rows = append(rows, []render.Cell{
			style.Name(activity, render.Yellow), style.Name(at.Format("2006-01-02 15:04:05.000000"), render.Yellow),
			style.Name(source, render.Yellow), elapsed, style.Name(session.client, render.Yellow),
		})
	}
	add(session.request, session.started, session.coordinator, value.FromInt32(0))
	for _, e := range events {
		add(fmt.Sprintf("%s [%s]", e[0], e[1]), timeOf(e[2]), address(e[3]), e[4])
	}
	if session.micros != nil {
		ended := session.started.Add(time.Duration(value.ToInt64(session.micros)) * time.Microsecond)
		add("Request complete", ended, session.coordinator, session.micros)
	} else {
		s.result(style.Paint(render.Red, "The trace is not complete yet; SHOW SESSION prints it again.") + "\n")
	}
	s.result("\n" + style.Paint(render.Magenta, "Tracing session: ") + name + "\n\n")
	s.printTable(header, rows, true)
	s.result("\n")
	return nil
}

func timeOf(timeUUID []byte) time.Time {
	id, _ := uuid.FromBytes(timeUUID) // The column is a timeuuid and a key.
	return time.Unix(id.Time().UnixTime())
}
