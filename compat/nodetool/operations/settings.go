package operations

import (
	"cmp"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
)

func (r *run) getDefaultFactor() error {
	r.printf("%d\n", r.DefaultFactor)
	return nil
}

func (r *run) getTraceProbability() error {
	r.printf("Current trace probability: %s\n", decimal(r.Server.TraceProbability()))
	return nil
}

func (r *run) setTraceProbability() error {
	if err := r.require("trace_probability"); err != nil {
		return err
	}
	probability, err := strconv.ParseFloat(r.Args[0], 64)
	if err != nil || math.IsNaN(probability) || probability < 0 || probability > 1 {
		return nodetool.Usagef("Trace probability must be between 0 and 1")
	}
	r.Server.SetTraceProbability(probability)
	return nil
}

// timeout is a knob in milliseconds. As in cassandra.yaml, the longest of those for statements is their one time limit.
type timeout struct {
	kind string
	knob
	isForStatements bool
}

var timeouts = []timeout{
	{"read", knob{name: "read_request_timeout", unit: "ms", initial: 5000}, true},
	{"range", knob{name: "range_request_timeout", unit: "ms", initial: 10000}, true},
	{"write", knob{name: "write_request_timeout", unit: "ms", initial: 2000}, true},
	{"counterwrite", knob{name: "counter_write_request_timeout", unit: "ms", initial: 5000}, true},
	{"cascontention", knob{name: "cas_contention_timeout", unit: "ms", initial: 1800}, false},
	{"truncate", knob{name: "truncate_request_timeout", unit: "ms", initial: 60000}, false},
	{"internodeconnect", knob{name: "internode_tcp_connect_timeout", unit: "ms", initial: 2000}, false},
	{"internodeuser", knob{name: "internode_tcp_user_timeout", unit: "ms", initial: 30000}, false},
	{"internodestreaminguser", knob{name: "internode_streaming_tcp_user_timeout", unit: "ms", initial: 300000}, false},
	{"misc", knob{name: "request_timeout", unit: "ms", initial: 10000}, true},
}

func (r *run) namedTimeout() (timeout, error) {
	var kinds []string
	for _, t := range timeouts {
		if len(r.Args) > 0 && t.kind == r.Args[0] {
			return t, nil
		}
		kinds = append(kinds, t.kind)
	}
	return timeout{}, nodetool.Usagef("Timeout type requires one of (%s (general rpc_timeout_in_ms))", strings.Join(kinds, ", "))
}

func (r *run) getTimeout() error {
	t, err := r.namedTimeout()
	if err == nil {
		r.printf("Current timeout for type %s: %d ms\n", t.kind, r.knob(t.knob))
	}
	return err
}

func (r *run) setTimeout() error {
	t, err := r.namedTimeout()
	if err != nil {
		return err
	} else if len(r.Args) < 2 {
		return nodetool.Usagef("Timeout type followed by value in ms")
	}
	values, err := integers(r.Args[1:])
	if err != nil {
		return err
	} else if values[0] < 0 {
		return nodetool.Usagef("timeout must be non-negative")
	}
	r.keep(t.knob, values[0])
	if limit := r.applyTimeouts(); !t.isForStatements || limit.Milliseconds() > values[0] {
		r.notef("cassd has one time limit for all statements, which is %v.", limit)
	}
	return nil
}

// applyTimeouts returns the time limit that it has given to statements.
func (r *run) applyTimeouts() time.Duration {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	r.memory.baseTimeout = cmp.Or(r.memory.baseTimeout, r.Server.RequestTimeout())
	limit := r.memory.baseTimeout
	for _, t := range timeouts {
		if t.isForStatements {
			limit = max(limit, time.Duration(min(r.memory.numbers[t.name], math.MaxInt32))*time.Millisecond)
		}
	}
	r.Server.SetRequestTimeout(limit)
	return limit
}

// cassd has one logger. It takes the level of the last of these that has one, and other names are only kept.
var wholeLoggers = []string{rootLogger, "org", "org.apache", "org.apache.cassandra"}

const (
	rootLogger                     = "ROOT"
	maxLoggers, maxLoggerNameBytes = 1000, 1000
)

var logLevels = map[string]slog.Level{
	"ALL": slog.LevelDebug, "TRACE": slog.LevelDebug, "DEBUG": slog.LevelDebug,
	"INFO": slog.LevelInfo, "WARN": slog.LevelWarn, "ERROR": slog.LevelError, "OFF": math.MaxInt,
}

func (r *run) getLoggingLevels() error {
	levels := map[string]string{rootLogger: "OFF"}
	for _, name := range []string{"ERROR", "WARN", "INFO", "DEBUG"} {
		if r.Logger.Enabled(r.ctx, logLevels[name]) {
			levels[rootLogger] = name
		}
	}
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	maps.Copy(levels, r.memory.levels)
	const line = "%-50s%10s\n"
	r.printf("\n"+line, "Logger Name", "Log Level")
	for _, name := range slices.Sorted(maps.Keys(levels)) {
		r.printf(line, name, levels[name])
	}
	return nil
}

func (r *run) setLoggingLevel() error {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if len(r.Args) == 0 || r.memory.levels == nil {
		r.memory.levels = map[string]string{}
	}
	if len(r.Args) > 0 {
		if err := r.keepLevel(); err != nil {
			return err
		}
	}
	var chosen *slog.Level
	for _, name := range wholeLoggers {
		if level, isSet := r.memory.levels[name]; isSet {
			chosen = new(logLevels[level])
		}
	}
	r.LogLevel.Set(chosen)
	return nil
}

// keepLevel forgets a logger's level if it is given none, and like Cassandra takes an unknown one for DEBUG.
func (r *run) keepLevel() error {
	name := r.Args[0]
	if strings.EqualFold(name, rootLogger) {
		name = rootLogger
	}
	delete(r.memory.levels, name)
	if len(r.Args) == 1 {
		return nil
	} else if len(r.memory.levels) >= maxLoggers || len(name) > maxLoggerNameBytes {
		return nodetool.Usagef("Levels are kept for at most %d loggers, with names of up to %d bytes", maxLoggers, maxLoggerNameBytes)
	}
	level := strings.ToUpper(r.Args[1])
	if _, isKnown := logLevels[level]; !isKnown {
		level = "DEBUG"
	}
	r.memory.levels[name] = level
	if !slices.Contains(wholeLoggers, name) {
		r.notef("cassd has one logger, which follows only ROOT and org.apache.cassandra.")
	}
	return nil
}
