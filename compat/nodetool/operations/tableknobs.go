package operations

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/schema"
)

// tableKnobs override a table's compaction options, and are in the same form. An empty one has not been set.
type tableKnobs struct{ enabled, minThreshold, maxThreshold string }

func (r *run) knobsOf(table *schema.Table) tableKnobs {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	set, options := r.memory.tables[table.ID], table.Options.Compaction
	return tableKnobs{
		enabled:      cmp.Or(set.enabled, options["enabled"], "true"),
		minThreshold: cmp.Or(set.minThreshold, options["min_threshold"], "4"),
		maxThreshold: cmp.Or(set.maxThreshold, options["max_threshold"], "32"),
	}
}

// editKnobs also forgets those of the tables that have been dropped.
func (r *run) editKnobs(tables []*schema.Table, edit func(*tableKnobs)) {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	kept := map[uuid.UUID]tableKnobs{}
	for _, table := range storedTables(byName(r.Ring.State().Schema)...) {
		kept[table.ID] = r.memory.tables[table.ID]
	}
	for _, table := range tables {
		knobs := kept[table.ID]
		edit(&knobs)
		kept[table.ID] = knobs
	}
	r.memory.tables = kept
}

func (r *run) setAutoCompaction(isOn bool) error {
	tables, err := r.namedTables()
	if err == nil {
		r.editKnobs(tables, func(k *tableKnobs) { k.enabled = strconv.FormatBool(isOn) })
	}
	return err
}

func (r *run) statusAutoCompaction() error {
	tables, err := r.namedTables()
	if err != nil {
		return err
	}
	rows, stopped := [][]string{{"Keyspace", "Table", "Status"}}, 0
	for _, table := range tables {
		status := "running"
		if strings.EqualFold(r.knobsOf(table).enabled, "false") {
			status = "not running"
			stopped++
		}
		rows = append(rows, []string{table.Keyspace, table.Name, status})
	}
	switch {
	case r.Has(nodetool.EachTableOption):
		r.printTable(rows)
	case stopped > 0 && stopped < len(tables):
		r.printf("partially running\n")
	default:
		r.printRunning(stopped == 0)
	}
	return nil
}

func (r *run) getThresholds() error {
	if len(r.Args) != 2 {
		return nodetool.Usagef("getcompactionthreshold requires ks and cf args")
	}
	table, err := r.namedTable()
	if err != nil {
		return err
	}
	knobs := r.knobsOf(table)
	r.printf("Current compaction thresholds for %s/%s: \n min = %s,  max = %s\n",
		table.Keyspace, table.Name, knobs.minThreshold, knobs.maxThreshold)
	return nil
}

func (r *run) setThresholds() error {
	if len(r.Args) != 4 {
		return nodetool.Usagef("setcompactionthreshold requires ks, cf, min, and max threshold args.")
	}
	thresholds, err := integers(r.Args[2:])
	if err != nil {
		return err
	}
	least, most := thresholds[0], thresholds[1]
	switch {
	case least < 0 || most < 0:
		return nodetool.Usagef("Thresholds must be positive integers")
	case least > most:
		return nodetool.Usagef("Min threshold cannot be greater than max.")
	case most == 0:
		return errors.New("Disabling compaction by setting min_compaction_threshold or max_compaction_threshold to 0 is deprecated")
	case least < 2:
		return nodetool.Usagef("Min threshold must be at least 2")
	}
	table, err := r.namedTable()
	if err != nil {
		return err
	}
	r.editKnobs([]*schema.Table{table}, func(k *tableKnobs) {
		k.minThreshold, k.maxThreshold = strconv.FormatInt(least, 10), strconv.FormatInt(most, 10)
	})
	return nil
}
