package system

import (
	"math"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/trace"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring"
)

// traceRows serves system_traces. A trace holds its statement's literals, so a role with no grant sees only its own.
func (s *scan) traceRows() error {
	rights := s.request.Rights
	seesAll := rights == nil || rights.MaySeeAllTraces(s.table)
	for _, t := range s.traces() {
		if !seesAll && t.RoleID != rights.RoleID() || t.Epoch < s.state.Truncated[s.table.ID] {
			continue
		}
		switch s.table.Name {
		case "sessions":
			s.add(row{
				"session_id": t.ID[:], "client": value.FromAddr(t.Client), "command": text("QUERY"),
				"coordinator": value.FromAddr(t.Coordinator), "coordinator_port": integer(ring.DefaultPort),
				"duration": microseconds(t.Duration), "request": text(t.Request),
				"started_at": value.FromInt64(t.Started.UnixMilli()), "parameters": textMap(t.Parameters),
			})
		case "events":
			for i, step := range t.Steps {
				s.add(row{
					"session_id": t.ID[:], "event_id": t.StepID(i), "activity": text(step.Activity),
					"source": value.FromAddr(t.Coordinator), "source_port": integer(ring.DefaultPort),
					"source_elapsed": microseconds(step.Elapsed), "thread": text("request"),
				})
			}
		default:
			return s.unknownTable()
		}
	}
	return nil
}

func (s *scan) traces() (traces []*trace.Trace) {
	if s.Traces == nil {
		return nil
	}
	if s.keys == nil {
		return s.Traces.All()
	}
	for _, key := range s.keys {
		if id, err := uuid.FromBytes(key.Part(s.table, 0)); err == nil {
			if t := s.Traces.Get(id); t != nil {
				traces = append(traces, t)
			}
		}
	}
	return traces
}

func microseconds(d time.Duration) []byte { return integer(int(min(d.Microseconds(), math.MaxInt32))) }
