package operations

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
)

func (r *run) snapshot() error {
	name, targets := r.Options[nodetool.TagOption], r.Args
	if !r.Has(nodetool.TagOption) {
		name = strconv.FormatInt(time.Now().UnixMilli(), 10)
	}
	shown := cmp.Or(strings.Join(targets, ", "), r.Options[nodetool.TableListOption], "all keyspaces")
	ttl, words, err := r.snapshotTTL()
	if err != nil {
		return err
	}
	r.printf("Requested creating snapshot(s) for [%s] with snapshot name [%s] and options {skipFlush=%t%s}\n",
		shown, name, r.Has(nodetool.SkipFlushOption), words)
	switch {
	case r.Has(nodetool.TTLOption) && ttl < time.Minute:
		return nodetool.Usagef("ttl for snapshot must be at least 60 seconds")
	case r.Has(nodetool.TableListOption) && (r.Has(nodetool.TableOption) || len(targets) > 0):
		return errors.New("When specifying the Keyspace table list (using -kt,--kt-list,-kc,--kc.list), " +
			"you must not also specify keyspaces to snapshot")
	case r.Has(nodetool.TableListOption):
		targets = strings.Split(r.Options[nodetool.TableListOption], ",")
	case r.Has(nodetool.TableOption) && len(targets) != 1:
		return errors.New("When specifying the table for a snapshot, you must specify one and only one keyspace")
	case r.Has(nodetool.TableOption):
		targets = []string{targets[0] + "." + r.Options[nodetool.TableOption]}
	}
	taken, err := r.takeSnapshot(name, ttl, targets)
	if errors.Is(err, engine.ErrSnapshotExists) {
		return fmt.Errorf("Snapshot %s already exists.", name)
	} else if err != nil {
		return err
	}
	r.printf("Snapshot directory: %s\n", taken.Folder)
	return nil
}

// snapshotTTL returns how long a snapshot is to be kept, or zero, and the words for it.
func (r *run) snapshotTTL() (ttl time.Duration, words string, err error) {
	given, hasTTL := r.Options[nodetool.TTLOption]
	if !hasTTL {
		return 0, "", nil
	}
	ttl, err = parseAge(given)
	return ttl, ", ttl=" + given, err
}

func (r *run) takeSnapshot(name string, ttl time.Duration, targets []string) (*engine.Snapshot, error) {
	tables, whole, err := r.snapshotTables(targets)
	if err != nil {
		return nil, err
	}
	if !r.Has(nodetool.SkipFlushOption) {
		if err := r.Ring.Store().Flush(); err != nil {
			return nil, err
		}
	}
	if len(targets) == 0 {
		return r.Ring.Store().TakeSnapshot(name, ttl, storedTables(r.userKeyspaces()...))
	}
	return r.Ring.TakePartialSnapshot(r.ctx, name, ttl, tables, whole)
}

// snapshotTables resolves names of the form KEYSPACE[.TABLE], and lists the keyspaces that were named whole.
func (r *run) snapshotTables(targets []string) (tables []*schema.Table, whole []string, err error) {
	for _, target := range targets {
		keyspaceName, tableName, hasTable := strings.Cut(strings.TrimSpace(target), ".")
		switch keyspace := r.keyspace(keyspaceName); {
		case keyspace == nil:
			return nil, nil, nodetool.Usagef("Keyspace %s does not exist", keyspaceName)
		case !hasTable:
			tables, whole = append(tables, byName(keyspace.AllTables())...), append(whole, keyspace.Name)
		case keyspace.AllTables()[tableName] == nil:
			return nil, nil, nodetool.Usagef("Unknown keyspace/cf pair (%s.%s)", keyspaceName, tableName)
		default:
			tables = append(tables, keyspace.AllTables()[tableName])
		}
	}
	return inNameOrder(tables), whole, nil
}

// inNameOrder sorts tables by keyspace and name, and drops the repeats.
func inNameOrder(tables []*schema.Table) []*schema.Table {
	slices.SortFunc(tables, func(a, b *schema.Table) int {
		return cmp.Or(cmp.Compare(a.Keyspace, b.Keyspace), cmp.Compare(a.Name, b.Name))
	})
	return slices.Compact(tables)
}

func (r *run) listSnapshots() error {
	snapshots, ownBytes, err := r.Ring.Store().Snapshots()
	if err != nil {
		return err
	}
	r.printf("Snapshot Details: \n")
	if len(snapshots) == 0 {
		r.printf("There are no snapshots\n")
		return nil
	}
	rows := [][]string{
		{"Snapshot name", "Keyspace name", "Column family name", "True size", "Size on disk", "Creation time", "Expiration time"},
	}
	for _, snapshot := range snapshots {
		if r.Has(nodetool.NoTTLOption) && !snapshot.Expires.IsZero() {
			continue
		}
		tables := snapshot.Tables
		if len(tables) == 0 { // taken before there was a table, it still takes up a name and a folder
			tables = []engine.SnapshotTable{{Keyspace: "-", Name: "-"}}
		}
		for _, table := range tables {
			rows = append(rows, []string{
				snapshot.Name, table.Keyspace, table.Name, totalSize(table.OwnFiles), totalSize(table.Files),
				instant(snapshot.Created), instant(snapshot.Expires),
			})
		}
	}
	r.printTable(rows)
	r.printf("\nTotal TrueDiskSpaceUsed: %s\n\n", spacedSize(ownBytes))
	return nil
}

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format("2006-01-02T15:04:05.000Z")
}

func totalSize(files map[string]int64) string {
	var total int64
	for _, bytes := range files {
		total += bytes
	}
	return spacedSize(total)
}

func (r *run) clearSnapshot() error {
	name, all := r.Options[nodetool.TagOption], r.Has(nodetool.AllOption)
	which := "snapshot name [" + name + "]"
	switch {
	case name == "" && !all:
		return nodetool.Usagef("Specify snapshot name or --all")
	case name != "" && all:
		return nodetool.Usagef("Specify only one of snapshot name or --all")
	case all:
		which = "[all snapshots]"
	}
	before, words, err := r.clearedAge()
	if err != nil {
		return err
	}
	which += words
	r.printf("Requested clearing snapshot(s) for [%s] with %s\n", cmp.Or(strings.Join(r.Args, ", "), "all keyspaces"), which)
	return r.Ring.ClearSnapshots(r.ctx, func(s *engine.Snapshot) bool {
		return (all || s.Name == name) && (before.IsZero() || s.Created.Before(before))
	}, r.Args)
}

// clearedAge returns the time before which a snapshot must have been taken to be cleared, or zero, and the words for it.
func (r *run) clearedAge() (before time.Time, words string, err error) {
	age, hasAge := r.Options[nodetool.OlderThanOption]
	moment, hasMoment := r.Options[nodetool.TakenBeforeOption]
	switch {
	case !hasAge && !hasMoment:
		return before, "", nil
	case hasAge && hasMoment:
		return before, "", nodetool.Usagef("Specify only one of --older-than or --older-than-timestamp")
	case r.Has(nodetool.TagOption):
		return before, "", nodetool.Usagef("Specifying snapshot name together with --older-than or --older-than-timestamp is not allowed")
	case hasMoment:
		before, err = time.Parse(time.RFC3339, moment)
		if err != nil {
			return before, "", nodetool.Usagef("Parameter --older-than-timestamp has to be a valid instant in ISO format.")
		}
		return before, " older than timestamp " + moment, nil
	}
	duration, err := parseAge(age)
	return time.Now().Add(-duration), " older than " + age, err
}

// parseAge reads a time such as 3d or 90m.
func parseAge(age string) (time.Duration, error) {
	digits := strings.TrimRight(age, "dhms")
	unit := map[string]time.Duration{"d": 24 * time.Hour, "h": time.Hour, "m": time.Minute, "s": time.Second}[age[len(digits):]]
	count, err := strconv.ParseUint(digits, 10, 31)
	if err != nil || unit == 0 || time.Duration(count) > math.MaxInt64/unit {
		return 0, nodetool.Usagef("Invalid duration: %s Accepted units:[SECONDS, MINUTES, HOURS, DAYS]", age)
	}
	return time.Duration(count) * unit, nil
}
