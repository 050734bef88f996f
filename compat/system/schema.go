package system

import (
	"cmp"
	"maps"

	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// schemaRows serves system_schema, or system_virtual_schema, whose tables have a part of the same columns.
func (s *scan) schemaRows() error {
	virtual := s.table.Keyspace == "system_virtual_schema"
	for _, keyspace := range s.keyspaces() {
		if keyspace.Virtual != virtual {
			continue
		}
		switch s.table.Name {
		case "keyspaces":
			replication := describe.ReplicationFactors(keyspace.Replication)
			replication["class"] = string(keyspace.Replication.Strategy)
			s.add(row{
				"keyspace_name": text(keyspace.Name), "durable_writes": value.FromBool(keyspace.DurableWrites),
				"replication": textMap(replication),
			})
		case "types":
			s.types(keyspace)
		case "functions", "aggregates":
			s.functions(keyspace)
		case "triggers": // none can be created
		default:
			for _, table := range keyspace.AllTables() {
				if err := s.tableRows(keyspace, table); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (s *scan) types(keyspace *schema.Keyspace) {
	for name, t := range keyspace.Types {
		types := make([]string, len(t.Params))
		for i := range types {
			types[i] = t.DeclaredField(i).String()
		}
		s.add(row{
			"keyspace_name": text(keyspace.Name), "type_name": text(name),
			"field_names": textList(t.Fields), "field_types": textList(types),
		})
	}
}

func (s *scan) tableRows(keyspace *schema.Keyspace, table *schema.Table) error {
	switch s.table.Name {
	case "tables":
		if table.View == nil {
			r := optionsRow(table)
			r["table_name"], r["flags"] = text(table.Name), textSet(flags(table))
			s.add(r)
		}
	case "views":
		if view := table.View; view != nil {
			r := optionsRow(table)
			r["view_name"], r["base_table_name"] = text(table.Name), text(view.Base)
			r["base_table_id"] = keyspace.Tables[view.Base].ID[:]
			r["include_all_columns"], r["where_clause"] = value.FromBool(view.AllColumns), text(view.Where)
			s.add(r)
		}
	case "columns":
		r := row{} // one for all of them, since these are most of what a driver reads as it connects
		for _, column := range table.InternalColumns() {
			s.add(r.withColumn(table, column))
		}
	case "dropped_columns":
		for _, dropped := range table.Dropped {
			r := row{}.withColumn(table, describe.InternalDropped(table, &dropped))
			r["dropped_time"] = value.FromInt64(int64(dropped.Time) / 1000)
			s.add(r)
		}
	case "column_masks":
		s.masks(table)
	case "indexes":
		for _, index := range table.Indexes {
			s.add(indexRow(table, index))
		}
	default:
		return s.unknownTable()
	}
	return nil
}

// flags spells a table's layout in Thrift's terms. Drivers recognise COMPACT STORAGE by them.
func flags(table *schema.Table) []string {
	var set []string
	if !table.Compact || len(table.Clustering) > 1 {
		set = append(set, "compound")
	}
	if table.Compact && len(table.Clustering) > 0 {
		set = append(set, "dense")
	}
	if table.HasCounters() {
		set = append(set, "counter")
	}
	return set
}

func optionsRow(table *schema.Table) row {
	options := &table.Options
	r := row{
		"keyspace_name":               text(table.Keyspace),
		"id":                          table.ID[:],
		"additional_write_policy":     text(options.AdditionalWritePolicy),
		"bloom_filter_fp_chance":      value.FromFloat64(options.BloomFilterFPChance),
		"caching":                     textMap(options.Caching),
		"comment":                     text(options.Comment),
		"compaction":                  textMap(options.Compaction),
		"compression":                 textMap(options.Compression),
		"crc_check_chance":            value.FromFloat64(options.CRCCheckChance),
		"dclocal_read_repair_chance":  value.FromFloat64(0),
		"default_time_to_live":        integer(int(options.DefaultTTL)),
		"extensions":                  textMap(nil),
		"gc_grace_seconds":            value.FromInt32(options.GCGraceSeconds),
		"max_index_interval":          value.FromInt32(options.MaxIndexInterval),
		"memtable_flush_period_in_ms": value.FromInt32(options.MemtableFlushPeriodMs),
		"min_index_interval":          value.FromInt32(options.MinIndexInterval),
		"read_repair":                 text(options.ReadRepair),
		"read_repair_chance":          value.FromFloat64(0),
		"speculative_retry":           text(options.SpeculativeRetry),
	}
	// Cassandra leaves its newer options null while they have their defaults, and cdc while that feature is off.
	if !options.AllowAutoSnapshot {
		r["allow_auto_snapshot"] = value.FromBool(false)
	}
	if !options.IncrementalBackups {
		r["incremental_backups"] = value.FromBool(false)
	}
	if options.Memtable != "default" {
		r["memtable"] = text(options.Memtable)
	}
	return r
}

// withColumn sets what describes a column, and returns r.
func (r row) withColumn(table *schema.Table, column *schema.Column) row {
	position, typeName := -1, column.Type.String()
	if column.IsKey() {
		position = column.Position
	}
	if column.Type.Equal(value.Empty) {
		typeName = "empty"
	}
	name := text(column.Name)
	r["keyspace_name"], r["table_name"], r["column_name"], r["column_name_bytes"] = text(table.Keyspace), text(table.Name), name, name
	r["clustering_order"], r["kind"] = text(describe.ClusteringOrder(column)), text(column.Kind.String())
	r["position"], r["type"] = integer(position), text(typeName)
	return r
}

// masks includes those of dropped columns, as Cassandra does.
func (s *scan) masks(table *schema.Table) {
	for _, column := range table.Columns {
		s.mask(table, column)
	}
	for _, dropped := range table.Dropped {
		if table.Column(dropped.Column.Name) == nil {
			s.mask(table, &dropped.Column)
		}
	}
}

func (s *scan) mask(table *schema.Table, column *schema.Column) {
	mask := column.Mask
	if mask == nil {
		return
	}
	count := len(mask.Arguments)
	nulls, types, arguments := make([][]byte, count), make([]string, count), make([]string, count)
	for i, argument := range mask.Arguments {
		nulls[i], types[i] = value.FromBool(argument == nil), mask.ArgumentTypes[i].String()
		if argument != nil {
			arguments[i] = mask.ArgumentTypes[i].Format(argument)
		}
	}
	r := row{}.withColumn(table, column)
	r["function_keyspace"], r["function_name"] = text(cmp.Or(mask.Keyspace, "system")), text(mask.Function)
	r["function_argument_nulls"] = value.ListOf(value.Boolean).Join(nulls)
	r["function_argument_types"], r["function_argument_values"] = textList(types), textList(arguments)
	s.add(r)
}

func indexRow(table *schema.Table, index *schema.Index) row {
	kind, options := "COMPOSITES", map[string]string{"target": describe.IndexTarget(table, index)}
	if index.IsCustom() {
		kind, options["class_name"] = "CUSTOM", index.Class
		maps.Copy(options, index.Options)
	}
	return row{
		"keyspace_name": text(table.Keyspace), "table_name": text(table.Name), "index_name": text(index.Name),
		"kind": text(kind), "options": textMap(options),
	}
}
