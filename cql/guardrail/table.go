// Package guardrail has Cassandra's guardrails: the table of them, the settings that arm them, and the Guard that a plan asks.
// It knows no statement. Each plan asks at the point where Cassandra does, since that decides which error a client sees.
// It is a part of the server, not a supported API.
package guardrail

// ID names a guardrail.
type ID uint8

// The guardrails.
const (
	AllowFiltering ID = iota
	AlterTable
	CompactTables
	DropKeyspace
	DropOrTruncateTable
	GroupBy
	IntersectFiltering
	IndexQueryWithoutKey
	ListReadBeforeWrite
	SecondaryIndexes
	SimpleStrategy
	UncompressedTables
	UserTimestamps
	VectorType
	ZeroTTLOnTWCS

	Keyspaces
	Tables
	ColumnsPerTable
	IndexesPerTable
	ViewsPerTable
	FieldsPerType
	VectorDimensions
	MinimumFactor
	MaximumFactor
	PageSize
	KeysInSelect
	CartesianProduct
	ColumnValueSize
	CollectionSize
	CollectionItems
	MinimumTimestamp
	MaximumTimestamp
	StringTermSize
	FrozenTermSize
	VectorTermSize
	IndexFilesPerQuery
	PartitionSize
	PartitionTombstones
	DiskUsage

	TableProperties
	ReadLevels
	WriteLevels

	count
)

// kind says what a guardrail's settings are.
type kind uint8

const (
	flag       kind = iota // STEM_enabled
	warnedFlag             // that, and STEM_warned

	// These have STEM_warn_threshold and STEM_fail_threshold.
	number
	longNumber
	percentage
	size
	duration

	// These have STEM_warned and STEM_disallowed, and properties STEM_ignored too.
	properties
	levels
)

// definition is one guardrail. Its words are Cassandra's, because clients match on them.
type definition struct {
	stem string // of its settings' names
	name string // in messages, if that is not the stem
	kind kind
	// isMinimum says that it is values below a threshold that violate it.
	isMinimum bool
	// needsNoRole says that it judges what is stored, and so holds whoever has written that.
	needsNoRole bool
	// defaults are the warn and the fail threshold, if it has them without a setting.
	defaults [2]string

	// message is what a flag or a list is about, unless its callers say. For a threshold, it is a format whose arguments are
	// the subject, the value, the threshold, and "warning" or "failure". refusal, if set, replaces it at the fail threshold.
	message, refusal string
	reason           string
}

const (
	exceeds     = ", this exceeds the %[4]s threshold of %[3]d."
	valueSize   = "Value of column '%[1]s' has size %[2]d" + exceeds
	factor      = "The keyspace %[1]s has a replication factor of %[2]d, "
	stampedWith = "The modification to table %[1]s has a timestamp %[2]d "
)

var table = [count]definition{
	AllowFiltering: {stem: "allow_filtering", message: "Querying with ALLOW FILTERING",
		reason: "ALLOW FILTERING can potentially visit all the data in the table and have unpredictable performance."},
	AlterTable:    {stem: "alter_table", message: "ALTER TABLE changing columns"},
	CompactTables: {stem: "compact_tables", message: "Creation of new COMPACT STORAGE tables"},
	DropKeyspace:  {stem: "drop_keyspace", name: "drop_keyspace_enabled", message: "DROP KEYSPACE functionality"},
	DropOrTruncateTable: {stem: "drop_truncate_table", name: "drop_truncate_table_enabled",
		message: "DROP and TRUNCATE TABLE functionality"},
	GroupBy: {stem: "group_by", message: "GROUP BY functionality"},
	IntersectFiltering: {stem: "intersect_filtering_query", kind: warnedFlag,
		message: "Filtering query with intersection on mutable columns at consistency level requiring coordinator reconciliation",
		reason: "Filtering queries involving an intersection on multiple mutable (i.e. non-key) columns over unrepaired data at read " +
			"consistency levels that would require coordinator reconciliation may violate the guarantees of those consistency levels."},
	IndexQueryWithoutKey: {stem: "non_partition_restricted_index_query", name: "non_partition_restricted_index_query_enabled",
		message: "Non-partition key restricted query",
		reason:  "Executing a query on secondary indexes without partition key restriction might degrade performance"},
	ListReadBeforeWrite: {stem: "read_before_write_list_operations"},
	SecondaryIndexes:    {stem: "secondary_indexes", message: "Creating secondary indexes"},
	SimpleStrategy:      {stem: "simplestrategy", message: "SimpleStrategy"},
	UncompressedTables:  {stem: "uncompressed_tables", name: "uncompressed_tables_enabled", message: "Uncompressed table"},
	UserTimestamps:      {stem: "user_timestamps", message: "User provided timestamps (USING TIMESTAMP)"},
	VectorType:          {stem: "vector_type", name: "vector_type_enabled"},
	ZeroTTLOnTWCS: {stem: "zero_ttl_on_twcs", kind: warnedFlag,
		message: "0 default_time_to_live on a table with TimeWindowCompactionStrategy compaction strategy",
		reason: "It is suspicious to use default_time_to_live set to 0 with such compaction strategy. Please keep in mind that data " +
			"will not start to automatically expire after they are older than a respective compaction window unit of a certain size. " +
			"Please set TTL for your INSERT or UPDATE statements if you expect data to be expired as table settings will not do it. "},

	Keyspaces: {stem: "keyspaces", kind: number,
		message: "Creating keyspace %[1]s, current number of keyspaces %[2]d exceeds warning threshold of %[3]d.",
		refusal: "Cannot have more than %[3]d keyspaces, aborting the creation of keyspace %[1]s"},
	Tables: {stem: "tables", kind: number,
		message: "Creating table %[1]s, current number of tables %[2]d exceeds warning threshold of %[3]d.",
		refusal: "Cannot have more than %[3]d tables, aborting the creation of table %[1]s"},
	ColumnsPerTable: {stem: "columns_per_table", kind: number,
		message: "The table %[1]s has %[2]d columns" + exceeds,
		refusal: "Tables cannot have more than %[3]d columns, but %[2]d provided for table %[1]s"},
	IndexesPerTable: {stem: "secondary_indexes_per_table", kind: number,
		message: "Creating secondary index %[1]s, current number of indexes %[2]d exceeds warning threshold of %[3]d.",
		refusal: "Tables cannot have more than %[3]d secondary indexes, aborting the creation of secondary index %[1]s"},
	ViewsPerTable: {stem: "materialized_views_per_table", kind: number,
		message: "Creating materialized view %[1]s, current number of views %[2]d exceeds warning threshold of %[3]d.",
		refusal: "Tables cannot have more than %[3]d materialized views, aborting the creation of materialized view %[1]s"},
	FieldsPerType: {stem: "fields_per_udt", kind: number,
		message: "The user type %[1]s has %[2]d columns" + exceeds,
		refusal: "User types cannot have more than %[3]d columns, but %[2]d provided for user type %[1]s."},
	VectorDimensions: {stem: "vector_dimensions", kind: number, message: "%[1]s has a vector of %[2]d dimensions" + exceeds},
	MinimumFactor: {stem: "minimum_replication_factor", kind: number, isMinimum: true,
		message: factor + "below the %[4]s threshold of %[3]d."},
	MaximumFactor: {stem: "maximum_replication_factor", kind: number, message: factor + "above the %[4]s threshold of %[3]d."},
	PageSize: {stem: "page_size", kind: number,
		message: "Query for table %[1]s with page size %[2]d exceeds warning threshold of %[3]d.",
		refusal: "Aborting query for table %[1]s, page size %[2]d exceeds fail threshold of %[3]d."},
	KeysInSelect: {stem: "partition_keys_in_select", kind: number,
		message: "Query with partition keys in IN clause on table %[1]s, with number of partition keys %[2]d exceeds warning " +
			"threshold of %[3]d.",
		refusal: "Aborting query with partition keys in IN clause on table %[1]s, number of partition keys %[2]d exceeds fail " +
			"threshold of %[3]d."},
	CartesianProduct: {stem: "in_select_cartesian_product", kind: number,
		message: "The cartesian product of the IN restrictions on %[1]s produces %[2]d values, this exceeds warning threshold of %[3]d.",
		refusal: "Aborting query because the cartesian product of the IN restrictions on %[1]s produces %[2]d values, this exceeds " +
			"fail threshold of %[3]d."},
	ColumnValueSize: {stem: "column_value_size", kind: size, message: valueSize},
	CollectionSize:  {stem: "collection_size", kind: size, message: "Detected collection %[1]s of size %[2]d" + exceeds},
	CollectionItems: {stem: "items_per_collection", kind: number, message: "Detected collection %[1]s with %[2]d items" + exceeds},
	MinimumTimestamp: {stem: "minimum_timestamp", kind: duration, isMinimum: true,
		message: stampedWith + "before the minimum allowable %[4]s threshold %[3]d",
		reason:  "Timestamps too far in the past can cause writes can be unexpectedly lost"},
	MaximumTimestamp: {stem: "maximum_timestamp", kind: duration,
		message: stampedWith + "after the maximum allowable %[4]s threshold %[3]d",
		reason:  "Timestamps too far in the future can lead to data that can't be easily overwritten"},
	StringTermSize: {stem: "sai_string_term_size", kind: size, defaults: [2]string{"1KiB", "8KiB"}, message: valueSize},
	FrozenTermSize: {stem: "sai_frozen_term_size", kind: size, defaults: [2]string{"1KiB", "8KiB"}, message: valueSize},
	VectorTermSize: {stem: "sai_vector_term_size", kind: size, defaults: [2]string{"16KiB", "32KiB"}, message: valueSize},
	// An index here is one range of keys, and not a file for each SSTable, so no query can violate this.
	IndexFilesPerQuery: {stem: "sai_sstable_indexes_per_query", kind: number, needsNoRole: true, defaults: [2]string{"32", "-1"}},
	PartitionSize: {stem: "partition_size", kind: size, needsNoRole: true,
		message: "Partition %[1]s has size %[2]d" + exceeds, reason: "Too large partitions can cause performance problems."},
	PartitionTombstones: {stem: "partition_tombstones", kind: longNumber, needsNoRole: true,
		message: "Partition %[1]s has %[2]d tombstones" + exceeds,
		reason:  "Partitions with too many tombstones can cause performance problems."},
	DiskUsage: {stem: "data_disk_usage_percentage", name: "replica_disk_usage", kind: percentage,
		message: "Replica disk usage exceeds %[4]s threshold", refusal: "Write request failed because disk usage exceeds %[4]s threshold"},

	TableProperties: {stem: "table_properties", kind: properties, message: "Table Properties"},
	ReadLevels:      {stem: "read_consistency_levels", kind: levels, message: "read consistency levels"},
	WriteLevels:     {stem: "write_consistency_levels", kind: levels, message: "write consistency levels"},
}

// The members that the lists may have. Levels are in the order of their codes.
var (
	propertyNames = []string{
		"additional_write_policy", "allow_auto_snapshot", "auto_repair", "bloom_filter_fp_chance", "caching", "cdc", "comment",
		"compaction", "compression", "crc_check_chance", "default_time_to_live", "extensions", "gc_grace_seconds", "id",
		"incremental_backups", "max_index_interval", "memtable", "memtable_flush_period_in_ms", "min_index_interval", "read_repair",
		"speculative_retry",
	}
	levelNames = []string{
		"ANY", "ONE", "TWO", "THREE", "QUORUM", "ALL", "LOCAL_QUORUM", "EACH_QUORUM", "SERIAL", "LOCAL_SERIAL", "LOCAL_ONE", "NODE_LOCAL",
	}
)
