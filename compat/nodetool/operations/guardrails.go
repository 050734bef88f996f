package operations

import (
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/cql/guardrail"
)

// Guardrails holds the settings of a node's guardrails.
type Guardrails interface {
	Guardrails() *guardrail.Config
	SetGuardrails(settings map[string]string) error
}

// categories are in the order in which getguardrailsconfig lists them.
var categories = []string{"flags", "thresholds", "values", "others"}

func categoryOf(name, value string) string {
	switch {
	case value == "true" || value == "false":
		return "flags"
	case strings.HasSuffix(name, "_threshold"):
		return "thresholds"
	case name == guardrail.DiskSizeSetting:
		return "others"
	default:
		return "values"
	}
}

// pairName gives a guardrail's two thresholds the one name by which nodetool knows them.
func pairName(name string) string {
	for _, suffix := range []string{"_fail_threshold", "_warn_threshold"} {
		if stem, found := strings.CutSuffix(name, suffix); found {
			return stem + "_threshold"
		}
	}
	return name
}

// settingsByPair lists the settings under each of nodetool's names. A fail threshold comes before its warn threshold.
func settingsByPair(values map[string]string) map[string][]string {
	pairs := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs[pairName(name)] = append(pairs[pairName(name)], name)
	}
	return pairs
}

func (r *run) getGuardrails() error {
	values := r.Guardrails.Guardrails().Values()
	pairs, wanted := settingsByPair(values), categories
	if category, given := r.Options[nodetool.CategoryOption]; given {
		wanted = []string{strings.ToLower(category)}
		if !slices.Contains(categories, wanted[0]) {
			return nodetool.Usagef("the category must be one of %s", strings.Join(categories, ", "))
		}
		if len(r.Args) > 0 {
			return nodetool.Usagef("Do not specify additional arguments when --category/-c is set.")
		}
	}
	if len(r.Args) > 0 {
		name, settings := r.Args[0], pairs[r.Args[0]]
		if values[name] != "" {
			settings = []string{name}
		}
		if settings == nil {
			return nodetool.Usagef("Guardrail %s not found.", name)
		}
		pairs = map[string][]string{name: settings}
	}
	var rows [][]string
	for _, category := range wanted {
		for _, name := range slices.Sorted(maps.Keys(pairs)) {
			if first := pairs[name][0]; categoryOf(first, values[first]) == category {
				rows = append(rows, r.guardrailRows(name, pairs[name], values)...)
			}
		}
	}
	if len(rows) == 1 && len(r.Args) > 0 {
		rows[0] = rows[0][1:]
	}
	r.printf("%s\n", strings.Join(alignColumns(" ", rows), "\n"))
	return nil
}

func (r *run) guardrailRows(name string, settings []string, values map[string]string) (rows [][]string) {
	if len(settings) == 2 && !r.Has(nodetool.ExpandOption) {
		return [][]string{{name, "[" + values[settings[0]] + ", " + values[settings[1]] + "]"}}
	}
	for _, setting := range settings {
		rows = append(rows, []string{setting, values[setting]})
	}
	return rows
}

func (r *run) setGuardrails() error {
	if len(r.Args) == 0 {
		return nodetool.Usagef("No arguments.")
	}
	values := r.Guardrails.Guardrails().Values()
	name, given := r.Args[0], r.Args[1:]
	settings := settingsByPair(values)[name]
	if settings == nil {
		return nodetool.Usagef("Guardrail %s not found.", name)
	}
	if len(given) > 1 && categoryOf(name, values[name]) == "values" {
		given = []string{strings.Join(given, ",")}
	}
	if len(given) != len(settings) {
		return nodetool.Usagef("%s is expecting %d argument values. Getting %d instead.", name, len(settings), len(given))
	}
	changes := map[string]string{}
	for i, setting := range settings {
		changes[setting] = given[i]
	}
	if err := r.Guardrails.SetGuardrails(changes); err != nil {
		return nodetool.Usagef("cannot set %s to %s: %v", name, strings.Join(given, " "), err)
	}
	return nil
}
