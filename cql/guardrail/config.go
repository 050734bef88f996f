package guardrail

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
)

// severity is what a setting makes of a violation.
type severity uint8

const (
	warns severity = iota
	fails
	ignores
	severities
)

// unset is the value of a threshold that nothing violates.
const unset = -1

// setting is the value of one line of cassandra.yaml.
type setting struct {
	text    string   // as Cassandra shows it
	limit   int64    // a threshold, in bytes or microseconds if it has a unit; for a flag, unset unless it warns or fails
	members []string // of a list
}

// Config is the value of every guardrail's settings. It must not be changed once a Guard has it: Clone it.
type Config struct {
	settings [count][severities]setting
	diskSize setting
	armed    uint64 // a bit for each guardrail that something can violate
}

// DiskSizeSetting names the setting that makes a disk count as smaller than it is.
const DiskSizeSetting = "data_disk_usage_max_disk_size"

// Defaults returns Cassandra's defaults, which all callers share.
var Defaults = sync.OnceValue(func() *Config {
	c := &Config{diskSize: setting{text: Null, limit: unset}}
	for place := range places() {
		text := Null
		switch d := &table[place.id]; d.kind {
		case flag, warnedFlag:
			text = "true"
		case number, longNumber, percentage:
			text = cmp.Or(d.defaults[place.severity], "-1")
		case size, duration:
			text = cmp.Or(d.defaults[place.severity], Null)
		default:
		}
		if err := c.set(place, text); err != nil {
			panic(err)
		}
	}
	return c
})

// Clone returns a copy that may be changed.
func (c *Config) Clone() *Config { return new(*c) }

// place is where a setting belongs.
type place struct {
	id       ID
	severity severity
}

// suffixes end the names of each kind's settings, by severity.
func (k kind) suffixes() [severities]string {
	switch k {
	case flag:
		return [severities]string{fails: "_enabled"}
	case warnedFlag:
		return [severities]string{"_warned", "_enabled"}
	case properties:
		return [severities]string{"_warned", "_disallowed", "_ignored"}
	case levels:
		return [severities]string{"_warned", "_disallowed"}
	default:
		return [severities]string{"_warn_threshold", "_fail_threshold"}
	}
}

func (p place) name() string { return table[p.id].stem + table[p.id].kind.suffixes()[p.severity] }

func places() iter.Seq[place] {
	return func(yield func(place) bool) {
		for id := range count {
			for s, suffix := range table[id].kind.suffixes() {
				if suffix != "" && !yield(place{id, severity(s)}) {
					return
				}
			}
		}
	}
}

// Values returns every setting by its name in cassandra.yaml, as Cassandra shows it. One that has no value is "null".
func (c *Config) Values() map[string]string {
	values := map[string]string{DiskSizeSetting: c.diskSize.text}
	for p := range places() {
		values[p.name()] = c.settings[p.id][p.severity].text
	}
	return values
}

// Set changes one setting. A list has commas between its members. Check must follow the last change.
func (c *Config) Set(name, text string) (err error) {
	if name == DiskSizeSetting {
		c.diskSize, err = parseSize(name, text)
		return err
	}
	for p := range places() {
		if p.name() == name {
			return c.set(p, text)
		}
	}
	return fmt.Errorf("there is no guardrail with the setting %s", name)
}

func (c *Config) set(p place, text string) error {
	parsed, err := parse(p, text)
	if err != nil {
		return err
	}
	c.settings[p.id][p.severity] = parsed
	c.armed &^= 1 << p.id
	if slices.ContainsFunc(c.settings[p.id][:], func(s setting) bool { return s.text != "" && s.limit != unset }) {
		c.armed |= 1 << p.id
	}
	return nil
}

// Check refuses settings that contradict each other, or the replication factor of a keyspace that names none.
func (c *Config) Check(defaultFactor int) error {
	const (
		disordered = "The warn threshold %d for %s_warn_threshold should be %s than the fail threshold %d"
		excludes   = "%s_fail_threshold to be set (%d) cannot be %s than default_keyspace_rf (%d)"
	)
	var faults []error
	faultf := func(format string, args ...any) { faults = append(faults, fmt.Errorf(format, args...)) }
	for id := range count {
		d, warn, fail := &table[id], c.settings[id][warns].limit, c.settings[id][fails].limit
		descends := d.isMinimum && d.kind != duration // a minimum timestamp is given as an age
		switch {
		case d.kind < number || d.kind > duration || warn == unset || fail == unset:
		case descends && warn < fail:
			faultf(disordered, warn, d.stem, "greater", fail)
		case !descends && warn > fail:
			faultf(disordered, warn, d.stem, "lower", fail)
		}
	}
	if least := c.settings[MinimumFactor][fails].limit; least > int64(defaultFactor) {
		faultf(excludes, table[MinimumFactor].stem, least, "greater", defaultFactor)
	}
	if most := c.settings[MaximumFactor][fails].limit; most != unset && most < int64(defaultFactor) {
		faultf(excludes, table[MaximumFactor].stem, most, "lesser", defaultFactor)
	}
	return errors.Join(faults...)
}

// ForRoles names the settings that differ from the defaults and that bind only roles which are not superusers.
func (c *Config) ForRoles() (names []string) {
	for p := range places() {
		own, usual := c.settings[p.id][p.severity], Defaults().settings[p.id][p.severity]
		if !table[p.id].needsNoRole && own.limit != unset && own.limit != usual.limit {
			names = append(names, p.name())
		}
	}
	return names
}

// Thresholds returns a guardrail's two thresholds. One that is not set is negative.
func (c *Config) Thresholds(id ID) (warn, fail int64) {
	return c.settings[id][warns].limit, c.settings[id][fails].limit
}

// DiskSize returns the bytes that a disk counts as having at most, or a negative number if that is not set.
func (c *Config) DiskSize() int64 { return c.diskSize.limit }
