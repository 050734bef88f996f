package config

import (
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// These are searched as they are, so that a start with no cassandra.yaml builds nothing from them.
var (
	//go:embed fixed.txt
	fixedSettings string
	//go:embed tuning.txt
	tuningSettings string
	//go:embed other-releases.txt
	otherReleasesSettings string
)

// judgeTheRest deals with the settings that nothing has taken. Like Cassandra it refuses a name that no release knows,
// which is likely a misspelling of one that matters.
func (r *reader) judgeTheRest() {
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		given := r.settings[name]
		switch only, isFixed := fixedValue(name); {
		case isFixed && only == "":
			r.refuse(given, fmt.Sprintf("cannot use %.80q: cassd has no such feature, so leave it unset", given.value))
		case isFixed && !sameValue(given.value, only):
			r.refuse(given, fmt.Sprintf("cannot use %.80q: cassd supports only %s", given.value, only))
		case isFixed:
		case listedAs(name, otherReleasesSettings) != "":
			r.lack(listedAs(name, otherReleasesSettings), given)
		case listedAs(name, tuningSettings) == "":
			r.refuse(given, "Cassandra 5.0 has no such setting, and nor has any other release that cassd knows")
		case given.fromVariable:
			r.noEffect = append(r.noEffect, given.origin)
		default:
			r.noEffect = append(r.noEffect, name)
		}
	}
}

// listedAs returns a setting's name if a list has it, or else the listed name that it is nested beneath, or "".
func listedAs(name, list string) string {
	for end, c := range name + "." {
		if c == '.' && strings.Contains(list, "\n"+name[:end]+"\n") {
			return name[:end]
		}
	}
	return ""
}

func fixedValue(name string) (value string, found bool) {
	_, rest, found := strings.Cut(fixedSettings, "\n"+name+"=")
	value, _, _ = strings.Cut(rest, "\n")
	return strings.TrimSpace(value), found
}

func sameValue(given, wanted string) bool {
	if wantedOn, err := parseFlag(wanted); err == nil {
		on, err := parseFlag(given)
		return err == nil && on == wantedOn
	}
	return strings.EqualFold(className(given), wanted)
}
