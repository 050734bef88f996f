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
func (j *job) choose(ctx context.Context) ([]*definition, error) {
	names, err := j.chooseKeyspaces(ctx)
	if err != nil {
		return nil, err
	}
	keyspaces, all := make([][]*definition, len(names)), catalog{}
	for i, name := range names {
		keyspaces[i], err = j.source.describe(ctx, name, all)
		if err != nil {
			return nil, err
		}
	}
	tables, err := j.chooseTables(keyspaces, names, all)
	if err != nil {
		return nil, err
	}
	var chosen []*definition
	for i, keyspace := range keyspaces {
		kept, err := j.narrow(ctx, keyspace, tables)
		switch {
		case err != nil:
			return nil, err
		case len(j.Tables) == 0 || len(tablesOf(kept)) > 0:
			chosen = append(chosen, kept...)
		case len(j.Keyspaces) > 0:
			return nil, fmt.Errorf("the keyspace %s is named, but no --table is in it", quote(names[i]))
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

func (j *job) chooseTables(keyspaces [][]*definition, keyspaceNames []string, all catalog) (catalog, error) {
	if len(j.Tables) == 0 {
		return all, nil
	}
	chosen := catalog{}
	for _, given := range j.Tables {
		// The name of a keyspace or a table cannot hold a dot.
		inKeyspace, name, qualified := strings.Cut(given, ".")
		if inKeyspace, _ = lookUp(inKeyspace, keyspaceNames); !qualified {
			name = given
		}
		matched := false
		for i, keyspace := range keyspaces {
			var names []string
			for _, t := range tablesOf(keyspace) {
				names = append(names, t.name)
			}
			if name, found := lookUp(name, names); found && (!qualified || keyspaceNames[i] == inKeyspace) {
				key := nameOf(kindTable, keyspaceNames[i], name)
				chosen[key], matched = all[key], true
			}
		}
		if !matched {
			return nil, fmt.Errorf("the chosen keyspaces of the source have no table %q; a view comes with its base table", given)
		}
	}
	return chosen, nil
}

// narrow leaves in a keyspace the chosen tables, the types and masking functions that they need, and their indexes and views.
func (j *job) narrow(ctx context.Context, keyspace []*definition, chosen catalog) ([]*definition, error) {
	var columns []*column
	for _, t := range tablesOf(keyspace) {
		if chosen.find(t.definition) == nil {
			continue
		}
		if t.compact {
			return nil, fmt.Errorf("%s has COMPACT STORAGE, which a copy does not support; choose the other tables with --table", t)
		}
		if err := t.resolve(ctx, j.source); err != nil {
			return nil, fmt.Errorf("%s: %w", t, err)
		}
		for _, trigger := range t.triggers {
			j.report.notef("Not copied: trigger %s on %s. cassd has no triggers.", trigger, t)
		}
		columns = append(columns, t.columns...)
	}
	return slices.DeleteFunc(keyspace, func(d *definition) bool {
		switch d.kind {
		case kindKeyspace:
			return false
		case kindType:
			return len(j.Tables) > 0 && !slices.ContainsFunc(columns, func(c *column) bool { return c.typ.References(d.keyspace, d.name) })
		case kindTable:
			return chosen.find(d) == nil
		case kindIndex, kindView:
			base := chosen[nameOf(kindTable, d.keyspace, d.base)]
			return base == nil || d.kind == kindIndex && j.SkipIndexes || d.kind == kindView && j.SkipViews
		case kindFunction, kindAggregate:
			return len(j.Tables) > 0 && !masksAny(d, chosen)
		}
		if len(j.Tables) == 0 {
			j.report.notef("Not copied: %s, which is of a kind that cassd does not know.", d)
		}
		return true
	}), nil
}

// masksAny goes by the function's name, so it holds for all its overloads.
func masksAny(function *definition, chosen catalog) bool {
	call := " MASKED WITH " + quote(function.keyspace) + "." + function.name[:strings.IndexByte(function.name, '(')+1]
	for _, d := range chosen {
		if strings.Contains(d.create, call) {
			return true
		}
	}
	return false
}
