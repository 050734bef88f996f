package config

import (
	"math"

	"github.com/cassd/cassd/cql/request"
)

// readSizeThresholds takes the limits on the size of a page. Those on a replica count Java's objects, and have no meaning here.
func (r *reader) readSizeThresholds(s *request.Settings) {
	const warnName, failName = "coordinator_read_size_warn_threshold", "coordinator_read_size_fail_threshold"
	limits := request.SizeThresholds{Warn: math.MaxInt, Fail: math.MaxInt}
	givenFail := r.settings[failName]
	r.size(warnName, &limits.Warn, 0, math.MaxInt)
	r.size(failName, &limits.Fail, 0, math.MaxInt)
	if limits.Warn != math.MaxInt && limits.Fail < limits.Warn {
		r.refuse(givenFail, "it must be greater than or equal to "+warnName)
	}
	if !r.isOn("read_thresholds_enabled") {
		return
	}
	s.ReadSize = &limits
	for _, name := range []string{
		"local_read_size_fail_threshold", "local_read_size_warn_threshold",
		"row_index_read_size_fail_threshold", "row_index_read_size_warn_threshold",
	} {
		if given, found := r.take(name); found {
			r.lack(name, given)
		}
	}
}
