package operations

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

const nanosPerMilli = 1e6

func (r *run) usage(table *schema.Table) *measure.Table {
	return cmp.Or(r.Ring.Usage(table), new(measure.Table))
}

func refuseComputed(keyspace string) error {
	return nodetool.Usagef("statistics of %s are not supported by cassd, which computes system tables when they are read", keyspace)
}

// statsTables resolves arguments of the form KEYSPACE[.TABLE].
func (r *run) statsTables() (tables []*schema.Table, err error) {
	if len(r.Args) == 0 {
		return storedTables(r.userKeyspaces()...), nil
	}
	for _, target := range r.Args {
		keyspaceName, tableName, _ := strings.Cut(strings.Replace(target, "/", ".", 1), ".")
		switch keyspace := r.keyspace(keyspaceName); {
		case keyspace == nil:
			return nil, nodetool.Usagef("Unknown keyspace: %s", keyspaceName)
		case keyspace.System && r.Has(nodetool.IgnoreOption):
		case keyspace.System:
			return nil, refuseComputed(keyspaceName)
		case tableName == "":
			tables = append(tables, storedTables(keyspace)...)
		case keyspace.Tables[tableName] == nil:
			return nil, nodetool.Usagef("Unknown tables: [%s] in keyspace: %s", tableName, keyspaceName)
		default:
			tables = append(tables, keyspace.Tables[tableName])
		}
	}
	if r.Has(nodetool.IgnoreOption) {
		isNamed := func(table *schema.Table) bool { return slices.Contains(tables, table) }
		return slices.DeleteFunc(storedTables(r.userKeyspaces()...), isNamed), nil
	}
	return inNameOrder(tables), nil
}

type tableReport struct {
	*schema.Table
	figures []figure
}

func (t tableReport) fullName() string { return t.Keyspace + "." + t.Name }

func (t tableReport) document() document {
	all := document{}
	for _, f := range t.figures {
		all[f.key] = f.data
	}
	return all
}

func (r *run) tableStats() error {
	if r.Has(nodetool.TopOption) && !r.Has(nodetool.SortOption) {
		return nodetool.Usagef("cannot filter top K tables without specifying a sort key.")
	}
	tables, err := r.statsTables()
	if err != nil {
		return err
	}
	snapshots, _, err := r.Ring.Store().Snapshots()
	if err != nil {
		return err
	}
	kept := keptBySnapshots(snapshots)
	store := r.Ring.Store().Statistics()
	var reports []tableReport
	for _, table := range tables {
		report := tableReport{Table: table}
		report.figures, err = r.tableFigures(table, store, kept[report.fullName()])
		if err != nil {
			return fmt.Errorf("%s: %w", report.fullName(), err)
		}
		reports = append(reports, report)
	}
	switch {
	case r.Has(nodetool.SortOption):
		return r.printSortedStats(reports)
	case r.Has(nodetool.FormatOption):
		return r.printDocument(r.statsDocument(reports, store))
	}
	r.printStatsByKeyspace(reports, store)
	return nil
}

// keptBySnapshots returns, by KEYSPACE.TABLE, the bytes that are on disk only for the sake of snapshots.
func keptBySnapshots(snapshots []*engine.Snapshot) map[string]int64 {
	kept, counted := map[string]int64{}, map[[2]string]bool{}
	for _, snapshot := range snapshots {
		for _, table := range snapshot.Tables {
			name := table.Keyspace + "." + table.Name
			for file, bytes := range table.OwnFiles {
				if share := [2]string{name, file}; !counted[share] {
					counted[share] = true
					kept[name] += bytes
				}
			}
		}
	}
	return kept
}

// keyspaceUsage covers all the keyspace's tables, whichever were asked for.
func (r *run) keyspaceUsage(name string) (reads, writes *measure.Distribution) {
	reads, writes = new(measure.Distribution), new(measure.Distribution)
	for _, table := range r.state.Schema[name].Tables {
		if usage := r.Ring.Usage(table); usage != nil {
			read, written := usage.ReadNanos.Read(), usage.WriteNanos.Read()
			reads.Count, reads.Sum = reads.Count+read.Count, reads.Sum+read.Sum
			writes.Count, writes.Sum = writes.Count+written.Count, writes.Sum+written.Sum
		}
	}
	return reads, writes
}

func meanMillis(nanos *measure.Distribution) float64 { return math.Round(nanos.Mean()) / nanosPerMilli }

const statsRule = "----------------\n"

func (r *run) printFigures(indent, name string, figures []figure) {
	r.printf("%sTable: %s\n", indent, name)
	for _, f := range figures {
		r.printf("%s%s: %s\n", indent, f.label, f.text)
	}
	r.printf("\n")
}

func (r *run) printStatsByKeyspace(reports []tableReport, store engine.Statistics) {
	r.printf("Total number of tables: %d\n", len(reports))
	for i, report := range reports {
		if i == 0 || report.Keyspace != reports[i-1].Keyspace {
			reads, writes := r.keyspaceUsage(report.Keyspace)
			r.printf(statsRule+"Keyspace: %s\n\tRead Count: %d\n\tRead Latency: %s ms\n\tWrite Count: %d\n\tWrite Latency: %s ms\n",
				report.Keyspace, reads.Count, decimal(meanMillis(reads)), writes.Count, decimal(meanMillis(writes)))
			r.printf("\tPending Flushes: %d\n", store.RunningFlushes)
		}
		r.printFigures("\t\t", report.Name, report.figures)
	}
	r.printf(statsRule)
}

func (r *run) statsDocument(reports []tableReport, store engine.Statistics) document {
	latency := func(nanos *measure.Distribution) any {
		if nanos.Count == 0 {
			return nil
		}
		return meanMillis(nanos)
	}
	all := document{}
	var tables document
	for i, report := range reports {
		if i == 0 || report.Keyspace != reports[i-1].Keyspace {
			reads, writes := r.keyspaceUsage(report.Keyspace)
			tables = document{}
			all[report.Keyspace] = document{
				"read_count": reads.Count, "read_latency": latency(reads), "read_latency_ms": latency(reads),
				"write_count": writes.Count, "write_latency_ms": latency(writes), "pending_flushes": store.RunningFlushes, "tables": tables,
			}
		}
		tables[report.Name] = report.document()
	}
	all["total_number_of_tables"] = len(reports)
	return all
}

// sortKeys are Cassandra's other names for some figures.
var sortKeys = map[string]string{
	"reads": "local_read_count", "writes": "local_write_count",
	"read_latency": "local_read_latency_ms", "write_latency": "local_write_latency_ms",
}

// sortReports puts the greatest figure first, or else the last name, as Cassandra does.
func sortReports(reports []tableReport, key string) error {
	if len(reports) == 0 {
		return nil
	}
	var compare func(a, b tableReport) int
	switch i := slices.IndexFunc(reports[0].figures, func(f figure) bool { return f.key == cmp.Or(sortKeys[key], key) }); {
	case key == "table_name":
		compare = func(a, b tableReport) int { return cmp.Compare(b.Name, a.Name) }
	case key == "full_name":
		compare = func(a, b tableReport) int { return cmp.Compare(b.fullName(), a.fullName()) }
	case i >= 0:
		compare = func(a, b tableReport) int { return cmp.Compare(b.figures[i].rank, a.figures[i].rank) }
	default:
		keys := append(slices.Collect(maps.Keys(sortKeys)), "full_name", "table_name")
		keys = slices.AppendSeq(keys, maps.Keys(reports[0].document()))
		slices.Sort(keys)
		return nodetool.Usagef("argument for sort must be one of: %s", strings.Join(keys, ", "))
	}
	slices.SortStableFunc(reports, compare)
	return nil
}

func (r *run) printSortedStats(reports []tableReport) error {
	key, heading := r.Options[nodetool.SortOption], fmt.Sprintf("Total number of tables: %d", len(reports))
	if err := sortReports(reports, key); err != nil {
		return err
	}
	shown := reports
	if text, hasTop := r.Options[nodetool.TopOption]; hasTop {
		top, err := strconv.Atoi(text)
		if err != nil || top < 0 {
			return nodetool.Usagef("argument for top must be a positive integer.")
		} else if top > 0 {
			shown = reports[:min(top, len(reports))]
			heading += fmt.Sprintf(" (showing top %d by %s)", len(shown), key)
		}
	}
	if r.Has(nodetool.FormatOption) {
		all := document{"total_number_of_tables": len(reports)}
		for _, report := range shown {
			all[report.fullName()] = report.document()
		}
		return r.printDocument(all)
	}
	r.printf("%s\n"+statsRule, heading)
	for _, report := range shown {
		r.printFigures("\t", report.fullName(), report.figures)
	}
	r.printf(statsRule)
	return nil
}
