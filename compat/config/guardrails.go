package config

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/request"
)

// readGuardrails must follow the reading of default_keyspace_rf, which the bounds on replication factors must admit.
func (r *reader) readGuardrails(s *request.Settings) {
	if len(r.settings) == 0 {
		return
	}
	r.modernizeCounts()
	config := guardrail.Defaults().Clone()
	for _, name := range slices.Sorted(maps.Keys(config.Values())) {
		r.parse(name, func(value string) error {
			s.Guardrails = config
			return config.Set(name, value)
		})
	}
	if err := config.Check(s.DefaultFactor); err != nil {
		r.faults = append(r.faults, err)
	}
}

// modernizeCounts translates two settings of Cassandra 4.0, which counted the system's own keyspaces and tables too.
func (r *reader) modernizeCounts() {
	for _, old := range []struct {
		name, successor string
		system          int
	}{
		{"keyspace_count_warn_threshold", "keyspaces_warn_threshold", 5},
		{"table_count_warn_threshold", "tables_warn_threshold", 48},
	} {
		given, count := r.settings[old.name], 0
		r.number(old.name, &count, -1, math.MaxInt32)
		if _, isOverridden := r.settings[old.successor]; count > old.system && !isOverridden {
			given.value = strconv.Itoa(count - old.system)
			r.settings[old.successor] = given
		}
	}
}
