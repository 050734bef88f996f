package value

import (
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on what the host has installed
)

// zoneOffset returns the offset from UTC that the end of a timestamp literal gives to its local time. That end is
// nothing, an offset with or without a space before it, or a space and a zone's name.
func zoneOffset(suffix string, local time.Time) (time.Duration, bool) {
	name, spaced := strings.CutPrefix(suffix, " ")
	if suffix == "" || name == "Z" {
		return 0, true
	}
	if offset, ok := parseOffset(name); ok || !spaced {
		return offset, ok
	}
	if len(name) == len("+00:00:00") && name[3] == ':' && name[6] == ':' && isDigits(name[7:]) {
		offset, ok := parseOffset(name[:6])
		return offset + time.Duration(number(name[:1]+name[7:]))*time.Second, ok && name[7] < '6'
	}
	for _, prefix := range [...]string{"GMT", "UTC", "UT"} {
		if rest, found := strings.CutPrefix(name, prefix); found && (rest == "" || len(rest) == len("+00:00")) {
			offset, ok := parseOffset(rest)
			return offset, ok || rest == ""
		}
	}
	for _, region := range regions {
		if slices.Contains(region.aliases, name) {
			name = region.name
			break
		}
	}
	if name == "" || name == "Local" || strings.HasPrefix(name, "Etc/GMT") && name != "Etc/GMT" ||
		name[0] < 'A' || name[0] > 'Z' {
		return 0, false
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return 0, false
	}
	offsetAt := func(instant time.Time) time.Duration {
		_, seconds := instant.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	// A local time that a change of clocks skips or repeats takes the offset from before the change.
	before, after := offsetAt(local.Add(-24*time.Hour)), offsetAt(local.Add(24*time.Hour))
	if offsetAt(local.Add(-before)) != before && offsetAt(local.Add(-after)) == after {
		return after, true
	}
	return before, true
}

// parseOffset reads +hh, +hhmm or +hh:mm, or the same with a minus sign.
func parseOffset(text string) (time.Duration, bool) {
	if len(text) == len("+00:00") && text[3] == ':' {
		text = text[:3] + text[4:]
	}
	if len(text) != 3 && len(text) != 5 || text[0] != '+' && text[0] != '-' || !isDigits(text[1:]) {
		return 0, false
	}
	minutes := number(text[3:])
	offset := time.Duration(number(text[1:3])*60+minutes) * time.Minute
	if text[0] == '-' {
		offset = -offset
	}
	return offset, minutes < 60 && offset.Abs() <= 18*time.Hour
}

// regions lists the common names of zones, by the region that Cassandra takes them for. A name stands for its region in
// every season: PST in July is daylight time.
var regions = [...]struct {
	name    string
	aliases []string
}{
	{"America/Los_Angeles", []string{"PST", "PDT", "PT", "Pacific Standard Time", "Pacific Daylight Time"}},
	{"America/Denver", []string{"MST", "MDT", "Mountain Standard Time", "Mountain Daylight Time"}},
	{"America/Chicago", []string{"CST", "CDT", "CT", "Central Standard Time", "Central Daylight Time"}},
	{"America/New_York", []string{"EST", "EDT", "ET", "Eastern Standard Time", "Eastern Daylight Time"}},
	{"America/Halifax", []string{"AST", "ADT"}},
	{"America/Juneau", []string{"AKST", "AKDT"}},
	{"Pacific/Honolulu", []string{"HST"}},
	{"America/Sao_Paulo", []string{"BRT"}},
	{"Atlantic/Canary", []string{"WET", "WEST"}},
	{"Europe/Paris", []string{"CET", "CEST", "Central European Standard Time", "Central European Summer Time"}},
	{"Europe/Bucharest", []string{"EET", "EEST"}},
	{"Europe/Moscow", []string{"MSK"}},
	{"Africa/Johannesburg", []string{"SAST"}},
	{"Asia/Kolkata", []string{"India Standard Time"}},
	{"Atlantic/Reykjavik", []string{"IST"}}, // Cassandra takes it for neither India nor Ireland, and BST not for Britain
	{"Pacific/Bougainville", []string{"BST"}},
	{"Asia/Singapore", []string{"SGT"}},
	{"Asia/Hong_Kong", []string{"HKT"}},
	{"Asia/Tokyo", []string{"JST"}},
	{"Asia/Seoul", []string{"KST"}},
	{"Australia/Sydney", []string{"AEST", "AEDT"}},
	{"Pacific/Auckland", []string{"NZST", "NZDT"}},
	{"UTC", []string{"Coordinated Universal Time", "Greenwich Mean Time"}},
}
