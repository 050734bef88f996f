// Package migration knows the names that tools for schema migration give to their files.
package migration

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// flywayName matches a versioned or an undo migration, such as V1_2__add_users.cql. Its description is optional.
var flywayName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([VU])(\d+(?:[._]\d+)*)(?:__|\.[[:alpha:]])`)
})

// IsRollback reports whether a file undoes a migration, and so has no part in building a schema.
func IsRollback(path string) bool {
	name := strings.TrimSuffix(strings.ToLower(path), ".gz")
	return strings.HasSuffix(name, ".down.cql") || versionOf(path, "U") != nil
}

// Sort returns files in the order in which Flyway applies them: by version, whatever folder each is in, and the repeatable
// ones last. Files with other names keep their places.
func Sort(paths []string) []string {
	historyOf := func(string) string { return "" }
	if hasSeveralHistories(paths) {
		historyOf = filepath.Dir
	}
	sorted := postponeRepeatable(paths, historyOf)
	sortAmong(sorted, isVersioned, historyOf, func(a, b string) int { return compareVersions(versionOf(a, "V"), versionOf(b, "V")) })
	sortAmong(sorted, isRepeatable, historyOf, func(a, b string) int { return cmp.Compare(descriptionOf(a), descriptionOf(b)) })
	return sorted
}

func isVersioned(path string) bool { return versionOf(path, "V") != nil }

func isRepeatable(path string) bool { return strings.HasPrefix(filepath.Base(path), "R__") }

// postponeRepeatable moves each repeatable file behind the last versioned one of its history.
func postponeRepeatable(paths []string, historyOf func(string) string) (moved []string) {
	last, waiting := map[string]int{}, map[string][]string{}
	for i, path := range paths {
		if isVersioned(path) {
			last[historyOf(path)] = i
		}
	}
	for i, path := range paths {
		switch history := historyOf(path); {
		case i < last[history] && isRepeatable(path):
			waiting[history] = append(waiting[history], path)
		case i == last[history]:
			moved = append(append(moved, path), waiting[history]...)
		default:
			moved = append(moved, path)
		}
	}
	return moved
}

// sortAmong sorts each history's files of one kind, within the places that they hold.
func sortAmong(paths []string, isOfKind func(string) bool, historyOf func(string) string, compare func(a, b string) int) {
	histories := map[string][]string{}
	for _, path := range paths {
		if isOfKind(path) {
			histories[historyOf(path)] = append(histories[historyOf(path)], path)
		}
	}
	for _, files := range histories {
		slices.SortStableFunc(files, compare)
	}
	for i, path := range paths {
		if history := historyOf(path); isOfKind(path) {
			paths[i], histories[history] = histories[history][0], histories[history][1:]
		}
	}
}

// descriptionOf reads an underscore as a space, as Flyway does.
func descriptionOf(path string) string {
	name := filepath.Base(path)
	return strings.ReplaceAll(strings.TrimSuffix(name, filepath.Ext(name)), "_", " ")
}

// hasSeveralHistories reports whether two folders have the same version. Flyway refuses that within one history, so each
// folder is then a history of its own, as when every keyspace has one.
func hasSeveralHistories(paths []string) bool {
	folders := map[string]string{}
	for _, path := range paths {
		parts := versionOf(path, "V")
		if parts == nil {
			continue
		}
		version := strings.Join(parts, ".")
		if folder, seen := folders[version]; seen && folder != filepath.Dir(path) {
			return true
		}
		folders[version] = filepath.Dir(path)
	}
	return false
}

// versionOf returns the numbers in the name of a file that has a prefix, or nil. They lack their leading zeros, and zeros
// at the end are left out, since 1.0 is 1. They stay text because a version may be a timestamp of any length.
func versionOf(path, prefix string) []string {
	match := flywayName().FindStringSubmatch(filepath.Base(path))
	if match == nil || match[1] != prefix {
		return nil
	}
	parts := strings.Split(strings.ReplaceAll(match[2], "_", "."), ".")
	for i, part := range parts {
		parts[i] = strings.TrimLeft(part, "0")
	}
	for len(parts) > 1 && parts[len(parts)-1] == "" {
		parts = parts[:len(parts)-1]
	}
	return parts
}

func compareVersions(a, b []string) int {
	return slices.CompareFunc(a, b, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}
