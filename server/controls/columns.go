package controls

import (
	"math"
	"time"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/faults"
	"github.com/cassd/cassd/internal/failure"
)

func faultRow(armed *faults.Armed) row {
	r := row{
		"name": []byte(armed.Name), "pattern": []byte(armed.Pattern), "error": textOrNull(armed.Error),
		"applied": value.FromBool(armed.Applied), "hits": value.FromInt64(armed.Hits()),
		"received": fromCount(armed.Received), "required": fromCount(armed.Required), "alive": fromCount(armed.Alive),
		"data_present": value.FromBool(armed.DataPresent),
	}
	if armed.Delay != 0 {
		r["delay"] = []byte(armed.Delay.String())
	}
	if armed.Times != 0 {
		r["times"] = value.FromInt32(int32(min(armed.Times, math.MaxInt32)))
	}
	return r
}

func fromCount(count *int) []byte {
	if count == nil {
		return nil
	}
	return value.FromInt32(int32(*count))
}

func toCount(v []byte) *int {
	if len(v) == 0 {
		return nil
	}
	return new(int(value.ToInt32(v)))
}

// editFault changes the settings that a write names, and keeps the others, as a write to any table does.
func (r row) editFault(fault *faults.Fault) (err error) {
	for column, v := range r {
		switch column {
		case "pattern":
			fault.Pattern = string(v)
		case "error":
			fault.Error = string(v)
		case "applied":
			fault.Applied = value.ToBool(v)
		case "received":
			fault.Received = toCount(v)
		case "required":
			fault.Required = toCount(v)
		case "alive":
			fault.Alive = toCount(v)
		case "data_present":
			fault.DataPresent = value.ToBool(v)
		case "times":
			fault.Times = int(value.ToInt32(v))
			if v != nil && fault.Times < 1 {
				return failure.Invalidf("The times of fault '%s' must be at least 1, or null for every time", fault.Name)
			}
		case "delay":
			fault.Delay = 0
			if len(v) > 0 {
				fault.Delay, err = parseSpan(string(v))
			}
		}
	}
	return err
}

// parseSpan reads a length of time as Go writes it, which allows fractions, or as CQL does, which allows days.
func parseSpan(text string) (time.Duration, error) {
	if span, err := time.ParseDuration(text); err == nil {
		return span, nil
	}
	encoded, err := value.Duration.Parse(text)
	if err != nil || len(encoded) == 0 {
		return 0, failure.Invalidf("Cannot read '%.100s' as a length of time, such as '250ms', '1.5s', '36h' or '10d'", text)
	}
	months, days, nanos := value.ToDuration(encoded)
	const day = 24 * time.Hour
	switch {
	case months != 0:
		return 0, failure.Invalidf("Months and years have no fixed length: give '%.100s' in days", text)
	case math.Abs(float64(days)*float64(day)+float64(nanos)) >= math.MaxInt64/2:
		return 0, failure.Invalidf("'%.100s' is too long a time", text)
	}
	return time.Duration(days)*day + time.Duration(nanos), nil
}
