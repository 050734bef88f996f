package datacopy

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var systemKeyspaces = []string{
	"system", "system_auth", "system_cassd", "system_distributed", "system_schema", "system_traces", "system_views",
	"system_virtual_schema",
}

// lookUp finds a name that came through a shell, which may have eaten its quotes: as it is, or else in lower case.
func lookUp(given string, names []string) (string, bool) {
	name := unquote(given)
	if name == given && !slices.Contains(names, name) {
		name = strings.ToLower(name)
	}
	return name, slices.Contains(names, name)
}

// choose reads from the source the definitions that the options ask for.
func (j *job) choose(ctx context.Context) ([]*keyspace, error) {
	names, err := j.chooseKeyspaces(ctx)
	if err != nil {
		return nil, err
	}
	keyspaces := make([]*keyspace, len(names))
	for i, name := range names {
		keyspaces[i], err = j.source.describe(ctx, name)
		if err != nil {
			return nil, err
		}
	}
	tables, err := j.chooseTables(keyspaces, names)
	if err != nil {
		return nil, err
	}
	var chosen []*keyspace
	for _, k := range keyspaces {
		if err := j.narrow(ctx, k, tables); err != nil {
			return nil, err
		}
		switch {
		case len(j.Tables) == 0 || len(tablesOf([]*keyspace{k})) > 0:
			chosen = append(chosen, k)
		case len(j.Keyspaces) > 0:
			return nil, fmt.Errorf("the keyspace %s is named, but no --table is in it", quote(k.name))
		}
	}
	return chosen, nil
}

func (j *job) chooseKeyspaces(ctx context.Context) ([]string, error) {
	all, err := j.source.keyspaceNames(ctx)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(name string) bool { return slices.Contains(systemKeyspaces, name) })
	var names []string
	for _, given := range j.Keyspaces {
		name, found := lookUp(given, all)
		switch {
		case slices.Contains(systemKeyspaces, name):
			return nil, fmt.Errorf("%s is a system keyspace, which belongs to its server and is never copied", name)
		case !found:
			return nil, fmt.Errorf("the source has no keyspace %q", given)
		case !slices.Contains(names, name):
			names = append(names, name)
		}
	}
	if len(all) == 0 {
		return nil, errors.New("the source has only system keyspaces, so there is nothing to copy")
	}
	if len(names) == 0 {
		return all, nil
	}
	return names, nil
}

func (j *job) chooseTables(keyspaces []*keyspace, keyspaceNames []string) (map[*table]bool, error) {
	chosen := map[*table]bool{}
	for _, t := range tablesOf(keyspaces) {
		chosen[t] = len(j.Tables) == 0
	}
	for _, given := range j.Tables {
		// The name of a keyspace or a table cannot hold a dot.
		inKeyspace, name, qualified := strings.Cut(given, ".")
		if inKeyspace, _ = lookUp(inKeyspace, keyspaceNames); !qualified {
			name = given
		}
		matched := false
		for _, k := range keyspaces {
			var names []string
			for _, t := range tablesOf([]*keyspace{k}) {
				names = append(names, t.name)
			}
			if name, found := lookUp(name, names); found && (!qualified || k.name == inKeyspace) {
				chosen[k.byName[nameOf(kindTable, name)].table], matched = true, true
			}
		}
		if !matched {
			return nil, fmt.Errorf("the chosen keyspaces of the source have no table %q; a view comes with its base table", given)
		}
	}
	return chosen, nil
}

// narrow leaves in a keyspace the chosen tables, the types that they need, and their indexes and views.
func (j *job) narrow(ctx context.Context, k *keyspace, chosen map[*table]bool) error {
	var columns []*column
	for _, t := range tablesOf([]*keyspace{k}) {
		if !chosen[t] {
			continue
		}
		if t.compact {
			return fmt.Errorf("%s has COMPACT STORAGE, which a copy does not support; choose the other tables with --table", t)
		}
		if err := t.resolve(ctx, j.source); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
		for _, trigger := range t.triggers {
			j.report.notef("Not copied: trigger %s on %s. cassd has no triggers.", trigger, t)
		}
		columns = append(columns, t.columns...)
	}
	k.definitions = slices.DeleteFunc(k.definitions, func(d *definition) bool {
		switch d.kind {
		case kindKeyspace:
			return false
		case kindType:
			return len(j.Tables) > 0 && !slices.ContainsFunc(columns, func(c *column) bool { return c.typ.References(k.name, d.name) })
		case kindTable:
			return !chosen[d.table]
		case kindIndex, kindView:
			base := k.byName[nameOf(kindTable, d.base)]
			return base == nil || !chosen[base.table] || d.kind == kindIndex && j.SkipIndexes || d.kind == kindView && j.SkipViews
		}
		if len(j.Tables) == 0 {
			j.report.notef("Not copied: %s %s.%s. cassd has no user-defined functions or aggregates.", d.kind, quote(k.name), d.name)
		}
		return true
	})
	return nil
}
