package describe

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

const (
	nextItem   = ",\n    "
	nextOption = "\n    AND "
)

func quote(name string) string { return value.QuoteIdentifier(name) }

func qualified(keyspace, name string) string { return quote(keyspace) + "." + quote(name) }

func printKeyspace(keyspace *schema.Keyspace) string {
	name := quote(keyspace.Name)
	if keyspace.Virtual {
		return commentedOut("Keyspace "+name+" is a virtual keyspace", "VIRTUAL KEYSPACE "+name+";")
	}
	class := string(keyspace.Replication.Strategy)
	entries := append([]string{"'class': " + syntax.QuoteString(class[strings.LastIndexByte(class, '.')+1:])},
		mapEntries(ReplicationFactors(keyspace.Replication))...)
	return fmt.Sprintf("CREATE KEYSPACE %s WITH replication = {%s}  AND durable_writes = %t;",
		name, strings.Join(entries, ", "), keyspace.DurableWrites)
}

func commentedOut(reason, statement string) string {
	return "/*\nWarning: " + reason + " and cannot be recreated with CQL.\nStructure, for reference:\n" + statement + "\n*/"
}

func printType(t *value.Type) string {
	fields := make([]string, len(t.Fields))
	for i, name := range t.Fields {
		fields[i] = quote(name) + " " + t.DeclaredField(i).String()
	}
	return fmt.Sprintf("CREATE TYPE %s (\n    %s\n);", qualified(t.Keyspace, t.Name), strings.Join(fields, nextItem))
}

func printIndex(table *schema.Table, index *schema.Index) string {
	subject := fmt.Sprintf("%s ON %s (%s)", quote(index.Name), table.QuotedName(),
		IndexTarget(table, index))
	if !index.IsCustom() {
		return "CREATE INDEX " + subject + ";"
	}
	text := "CREATE CUSTOM INDEX " + subject + " USING " + syntax.QuoteString(index.Class)
	if len(index.Options) > 0 {
		text += " WITH OPTIONS = " + PrintMap(index.Options)
	}
	return text + ";"
}

func printView(view *schema.Table, internals bool) string {
	selected := "*"
	if !view.View.AllColumns {
		selected = schema.QuotedNames(view.Columns)
	}
	return fmt.Sprintf("CREATE MATERIALIZED VIEW %s AS\n    SELECT %s\n    FROM %s\n    WHERE %s\n    %s\n WITH %s;",
		view.QuotedName(), selected, qualified(view.Keyspace, view.View.Base), view.View.Where,
		PrimaryKey(view), strings.Join(append(layout(view, internals), printOptions(view)...), nextOption))
}

func printOptions(table *schema.Table) []string {
	options := &table.Options
	var lines []string
	add := func(name string, setting any) { lines = append(lines, fmt.Sprint(name, " = ", setting)) }
	add("additional_write_policy", syntax.QuoteString(options.AdditionalWritePolicy))
	add("allow_auto_snapshot", options.AllowAutoSnapshot)
	add("bloom_filter_fp_chance", printDouble(options.BloomFilterFPChance))
	add("caching", PrintMap(options.Caching))
	add("cdc", options.CDC)
	add("comment", syntax.QuoteString(options.Comment))
	add("compaction", PrintMap(options.Compaction))
	add("compression", PrintMap(options.Compression))
	add("memtable", syntax.QuoteString(options.Memtable))
	add("crc_check_chance", printDouble(options.CRCCheckChance))
	if table.View == nil {
		add("default_time_to_live", options.DefaultTTL)
	}
	add("extensions", "{}")
	add("gc_grace_seconds", options.GCGraceSeconds)
	add("incremental_backups", options.IncrementalBackups)
	add("max_index_interval", options.MaxIndexInterval)
	add("memtable_flush_period_in_ms", options.MemtableFlushPeriodMs)
	add("min_index_interval", options.MinIndexInterval)
	add("read_repair", syntax.QuoteString(options.ReadRepair))
	add("speculative_retry", syntax.QuoteString(options.SpeculativeRetry))
	return lines
}

func printDouble(f float64) string { return value.Double.Format(value.FromFloat64(f)) }

// PrintMap writes a map literal of strings, in the order of its keys.
func PrintMap(entries map[string]string) string {
	return "{" + strings.Join(mapEntries(entries), ", ") + "}"
}

func mapEntries(entries map[string]string) []string {
	keys := slices.Sorted(maps.Keys(entries))
	for i, key := range keys {
		keys[i] = syntax.QuoteString(key) + ": " + syntax.QuoteString(entries[key])
	}
	return keys
}
