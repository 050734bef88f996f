package guardrail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// MaxWarnings bounds the warnings of one request, each of whose cells can violate a guardrail.
const MaxWarnings = 1000

// Guard judges one request. The zero Guard binds nobody, and asking it costs the test of one bit.
// A method's error is the client's refusal.
type Guard struct {
	config   *Config
	armed    uint64
	warnings *[]string
}

// Guard returns a Guard that binds, and adds to those warnings.
func (c *Config) Guard(warnings *[]string) Guard { return Guard{c, c.armed, warnings} }

// Watches reports whether anything can violate a guardrail. A caller need ask only to save itself work.
func (g *Guard) Watches(id ID) bool { return g.armed&(1<<id) != 0 }

// WatchesCells reports whether any guardrail judges the operations of a write.
func (g *Guard) WatchesCells() bool {
	return g.armed&(1<<ColumnValueSize|1<<CollectionSize|1<<CollectionItems|1<<ListReadBeforeWrite) != 0
}

// Forbids reports whether Allow would refuse.
func (g *Guard) Forbids(id ID) bool {
	return g.Watches(id) && g.config.settings[id][fails].limit != unset
}

// Allow judges the use of a feature.
func (g *Guard) Allow(id ID) error {
	if !g.Watches(id) {
		return nil
	}
	return g.AllowAs(id, table[id].message)
}

// AllowAs is Allow for a feature that has several names.
func (g *Guard) AllowAs(id ID, feature string) error {
	if g.Forbids(id) {
		return g.fail(id, feature+" is not allowed")
	}
	if g.Watches(id) {
		g.warn(id, feature+" is not recommended")
	}
	return nil
}

// Limit judges a subject's value by a guardrail's thresholds.
func (g *Guard) Limit(id ID, subject string, value int) error {
	if !g.Watches(id) {
		return nil
	}
	return g.limit(id, subject, int64(value))
}

// Note is Limit for what it is too late to refuse. A violation of either threshold is a warning.
func (g *Guard) Note(id ID, subject string, value int) {
	if err := g.Limit(id, subject, value); err != nil {
		g.add(err.Error())
	}
}

func (g *Guard) limit(id ID, subject string, value int64) error {
	warn, fail := g.config.Thresholds(id)
	return g.compare(id, subject, value, warn, fail)
}

// Timestamp judges the time that a statement gives to its writes to a table.
func (g *Guard) Timestamp(tableName string, written, now clock.Micros) error {
	for _, id := range [...]ID{MaximumTimestamp, MinimumTimestamp} {
		if !g.Watches(id) {
			continue
		}
		fromNow := func(distance int64) int64 {
			switch {
			case distance == unset:
				return unset
			case id == MinimumTimestamp:
				return int64(now) - distance
			default:
				return int64(now) + distance
			}
		}
		warn, fail := g.config.Thresholds(id)
		if err := g.compare(id, tableName, int64(written), fromNow(warn), fromNow(fail)); err != nil {
			return err
		}
	}
	return nil
}

func (g *Guard) compare(id ID, subject string, value, warn, fail int64) error {
	d := &table[id]
	violates := func(threshold int64) bool {
		return threshold > 0 && (d.isMinimum && value < threshold || !d.isMinimum && value > threshold)
	}
	if violates(fail) {
		return g.fail(id, fmt.Sprintf(cmp.Or(d.refusal, d.message), subject, value, fail, "failure"))
	}
	if violates(warn) {
		g.warn(id, fmt.Sprintf(d.message, subject, value, warn, "warning"))
	}
	return nil
}

// Levels judges a request's consistency levels, by ReadLevels or WriteLevels. A read gives its one level twice.
func (g *Guard) Levels(id ID, level, serial protocol.Consistency) error {
	if !g.Watches(id) {
		return nil
	}
	return g.levels(id, level, serial)
}

func (g *Guard) levels(id ID, level, serial protocol.Consistency) error {
	_, err := g.members(id, []string{level.String(), serial.String()})
	return err
}

// Properties judges the names in a WITH clause, and returns those that the statement must ignore.
func (g *Guard) Properties(names []string) (ignored []string, err error) {
	if !g.Watches(TableProperties) {
		return nil, nil
	}
	return g.members(TableProperties, names)
}

func (g *Guard) members(id ID, given []string) (ignored []string, err error) {
	lists, subject := &g.config.settings[id], table[id].message
	if found := among(lists[fails].members, given); len(found) > 0 {
		return nil, g.fail(id, fmt.Sprintf("Provided values %s are not allowed for %s (disallowed values are: %s)",
			listed(found), subject, lists[fails].text))
	}
	ignored = among(lists[ignores].members, given)
	if len(ignored) > 0 {
		g.warn(id, fmt.Sprintf("Ignoring provided values %s as they are not supported for %s (ignored values are: %s)",
			listed(ignored), subject, lists[ignores].text))
	}
	found := slices.DeleteFunc(among(lists[warns].members, given), func(name string) bool { return slices.Contains(ignored, name) })
	if len(found) > 0 {
		g.warn(id, fmt.Sprintf("Provided values %s are not recommended for %s (warned values are: %s)",
			listed(found), subject, lists[warns].text))
	}
	return ignored, nil
}

func (g *Guard) warn(id ID, message string) { g.add(violation(id, message)) }

func (g *Guard) add(warning string) {
	if len(*g.warnings) < MaxWarnings {
		*g.warnings = append(*g.warnings, warning)
	}
}

func (g *Guard) fail(id ID, message string) error {
	return &failure.Error{Kind: failure.Invalid, Message: violation(id, message), IsWarningToo: true}
}

func violation(id ID, message string) string {
	d := &table[id]
	if d.reason != "" {
		message = strings.TrimSuffix(message, ".") + ". " + d.reason
	}
	return "Guardrail " + cmp.Or(d.name, d.stem) + " violated: " + message
}
