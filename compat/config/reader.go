package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/cql/request"
)

// setting is one value, never empty, and where it was written.
type setting struct {
	value        string
	origin       string // a variable's name, or FILE:LINE: NAME
	fromVariable bool
}

// reader hands out each setting once, so that what is left at the end is what nothing honours. A method that has a
// target leaves it alone if the setting is absent. Faults are collected, so that one start reports them all.
type reader struct {
	settings map[string]setting // by the name in today's cassandra.yaml, with dots for nesting
	folder   string             // that of cassandra.yaml, or ""
	ownNames []string           // every address that a source gives this node, overridden ones too
	given    map[string]string  // the values as they came, less those that will not be in force
	noEffect []string
	lacking  []string
	faults   []error
}

func (r *reader) set(name string, s setting) {
	name, s.value = modernize(name, s.value)
	if name == "listen_address" || name == "broadcast_address" {
		r.ownNames = append(r.ownNames, s.value)
	}
	r.settings[name] = s
}

// dseNames are those that DataStax Enterprise 6 gives to settings of Cassandra's.
var dseNames = map[string]string{
	"native_transport_address": "rpc_address", "native_transport_interface": "rpc_interface",
	"native_transport_broadcast_address": "broadcast_rpc_address",
}

// modernize translates the spellings from before Cassandra 4.1, which 5.0 still reads. A class goes by its group's name.
func modernize(name, value string) (string, string) {
	if today, isDSE := dseNames[name]; isDSE {
		return today, value
	}
	if strings.Contains(name, ".") {
		return strings.TrimSuffix(name, ".class_name"), value
	}
	for suffix, unit := range map[string]string{"_in_kb": "KiB", "_in_mb": "MiB", "_in_ms": "ms"} {
		if stem, isOld := strings.CutSuffix(name, suffix); isOld {
			return stem, strings.ReplaceAll(value, "_", "") + unit
		}
	}
	if feature, isOld := strings.CutPrefix(name, "enable_"); isOld {
		return feature + "_enabled", value
	}
	return name, value
}

// overrideFile gives a setting the value that a variable implies, unless another variable names it outright.
func (r *reader) overrideFile(name, value string) {
	if !r.settings[name].fromVariable {
		r.set(name, setting{value: value, origin: name, fromVariable: true})
	}
}

func (r *reader) refuse(s setting, reason string) {
	r.faults = append(r.faults, fmt.Errorf("%s: %s", s.origin, reason))
}

func (r *reader) take(name string) (setting, bool) {
	s, found := r.settings[name]
	delete(r.settings, name)
	return s, found
}

// takeUnder returns the values whose names have a prefix, by the rest of their names.
func (r *reader) takeUnder(prefix string) map[string]string {
	values := map[string]string{}
	for name := range r.settings {
		if rest, isUnder := strings.CutPrefix(name, prefix); isUnder {
			values[rest] = r.text(name)
		}
	}
	return values
}

func (r *reader) text(name string) string {
	s, _ := r.take(name)
	return s.value
}

func (r *reader) parse(name string, accept func(value string) error) {
	if s, found := r.take(name); found {
		if err := accept(s.value); err != nil {
			r.refuse(s, fmt.Sprintf("cannot use %.80q: %v", s.value, err))
		}
	}
}

// choice returns the option that the setting names, or "". One of Cassandra's classes may be given with its package.
func (r *reader) choice(name string, options ...string) (chosen string) {
	r.parse(name, func(value string) error {
		i := slices.IndexFunc(options, func(option string) bool { return strings.EqualFold(option, className(value)) })
		if i < 0 {
			return errors.New("cassd supports only " + strings.Join(options, " or "))
		}
		chosen = options[i]
		return nil
	})
	return chosen
}

func className(value string) string {
	if !strings.HasPrefix(value, "org.apache.cassandra.") {
		return value
	}
	return value[strings.LastIndexByte(value, '.')+1:]
}

func parseFlag(value string) (bool, error) {
	switch strings.ToLower(value) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	default:
		return false, errors.New("expected true or false")
	}
}

func (r *reader) flag(name string, target *bool) {
	r.parse(name, func(value string) (err error) {
		*target, err = parseFlag(value)
		return err
	})
}

func (r *reader) isOn(name string) (on bool) {
	r.flag(name, &on)
	return on
}

func (r *reader) isOff(name string) bool {
	on := true
	r.flag(name, &on)
	return !on
}

func (r *reader) feature(name string, target *request.Feature) {
	if _, found := r.settings[name]; !found {
		return
	}
	*target = request.Disabled
	if r.isOn(name) {
		*target = request.Enabled
	}
}

func (r *reader) number(name string, target *int, least, most int) {
	r.parse(name, func(value string) (err error) {
		// YAML lets underscores group digits.
		*target, err = strconv.Atoi(strings.ReplaceAll(value, "_", ""))
		if err != nil || *target < least || *target > most {
			return fmt.Errorf("expected a whole number from %d to %d", least, most)
		}
		return nil
	})
}

func (r *reader) port(name string) string {
	port := -1
	r.number(name, &port, 0, 65535)
	if port < 0 {
		return ""
	}
	return strconv.Itoa(port)
}

// quantity reads a whole number and a unit, as Cassandra writes them. It returns -1 if there is none such.
func quantity(value string, units map[string]int64) int64 {
	unit := strings.TrimLeft(value, "0123456789")
	count, err := strconv.ParseInt(strings.TrimSuffix(value, unit), 10, 64)
	if scale := units[unit]; err == nil && scale > 0 && count <= 1<<62/scale {
		return count * scale
	}
	return -1
}

var sizeUnits = map[string]int64{"B": 1, "KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30}

func (r *reader) size(name string, target *int, least, most int64) {
	r.parse(name, func(value string) error {
		bytes := quantity(value, sizeUnits)
		if bytes < least || bytes > most {
			return fmt.Errorf("expected a size from %s to %s, written like 64KiB or 32MiB",
				humanize.IBytes(uint64(least)), humanize.IBytes(uint64(most)))
		}
		*target = int(bytes)
		return nil
	})
}

var timeUnits = map[string]int64{
	"ms": int64(time.Millisecond), "s": int64(time.Second), "m": int64(time.Minute), "h": int64(time.Hour), "d": int64(24 * time.Hour),
}

func (r *reader) duration(name string, target *time.Duration) {
	r.parse(name, func(value string) error {
		nanoseconds := quantity(value, timeUnits)
		if nanoseconds <= 0 {
			return errors.New("expected a time above zero, written like 500ms or 20s")
		}
		*target = time.Duration(nanoseconds)
		return nil
	})
}

func splitList(list string) (items []string) {
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
