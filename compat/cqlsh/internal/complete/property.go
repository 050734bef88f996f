package complete

import (
	"context"
	"slices"
	"strings"
)

// To the parser a property is any name, and its map has any keys. These are the ones that the server knows.
const (
	keyspaceProperties = "replication durable_writes"
	tableProperties    = "additional_write_policy allow_auto_snapshot bloom_filter_fp_chance caching cdc comment compaction compression " +
		"crc_check_chance default_time_to_live gc_grace_seconds incremental_backups max_index_interval memtable " +
		"memtable_flush_period_in_ms min_index_interval read_repair speculative_retry"
)

// optionsOf returns the keys of a property's map, apart from 'class', or those that a class adds to them.
func optionsOf(owner string) []string {
	const sizeTiered = "bucket_high bucket_low max_threshold min_sstable_size min_threshold"
	return strings.Fields(map[string]string{
		"caching":     "keys rows_per_partition",
		"compression": "chunk_length_in_kb enabled min_compress_ratio",
		"compaction": "enabled only_purge_repaired_tombstones provide_overlapping_tombstones tombstone_compaction_interval " +
			"tombstone_threshold unchecked_tombstone_compaction",
		"options": "ascii case_sensitive normalize similarity_function",

		"simplestrategy": "replication_factor", "networktopologystrategy": "replication_factor",
		"sizetieredcompactionstrategy": sizeTiered,
		"leveledcompactionstrategy":    "fanout_size max_threshold min_threshold sstable_size_in_mb",
		"timewindowcompactionstrategy": sizeTiered + " compaction_window_size compaction_window_unit timestamp_resolution " +
			"expired_sstable_check_frequency_seconds unsafe_aggressive_sstable_expiration",
		"unifiedcompactionstrategy": "base_shard_count expired_sstable_check_frequency_seconds flush_size_override " +
			"max_sstables_to_compact min_sstable_size overlap_inclusion_method scaling_parameters sstable_growth target_sstable_size " +
			"unsafe_aggressive_sstable_expiration",
		"zstdcompressor": "compression_level",
	}[owner])
}

// valuesOf returns the strings that a property or a key of a map may have, if they are few.
func valuesOf(name string) []string {
	return strings.Fields(map[string]string{
		"replication class": "NetworkTopologyStrategy SimpleStrategy",
		"compaction class": "LeveledCompactionStrategy SizeTieredCompactionStrategy TimeWindowCompactionStrategy " +
			"UnifiedCompactionStrategy",
		"compression class": "DeflateCompressor LZ4Compressor NoopCompressor SnappyCompressor ZstdCompressor",
		"caching keys":      "ALL NONE", "caching rows_per_partition": "ALL NONE", "read_repair": "BLOCKING NONE",
		"compaction compaction_window_unit": "DAYS HOURS MINUTES", "compaction provide_overlapping_tombstones": "CELL NONE ROW",
		"options similarity_function": "COSINE DOT_PRODUCT EUCLIDEAN",
	}[name])
}

func isSwitch(name string) bool {
	return slices.Contains(strings.Fields("allow_auto_snapshot ascii case_sensitive cdc durable_writes enabled incremental_backups "+
		"normalize only_purge_repaired_tombstones unchecked_tombstone_compaction unsafe_aggressive_sstable_expiration"), name)
}

func (p *place) addProperties() {
	names := tableProperties
	if p.word(1) == "keyspace" {
		names = keyspaceProperties
	} else if p.isAboutIndex() {
		names = "options"
	}
	p.addUnlisted(strings.Fields(names), "with")
}

func (p *place) isAboutIndex() bool { return p.word(1) == "index" || p.word(1) == "custom" }

// addForProperty reports whether the place is in the value of a property that it knows.
func (p *place) addForProperty(ctx context.Context) bool {
	if p.isAboutIndex() && p.word(-1) == "using" {
		p.addStrings([]string{"sai", "StorageAttachedIndex", "legacy_local_table", "org.apache.cassandra.index.sasi.SASIIndex"})
		return true
	}
	with, _ := p.lastOf("with")
	equals, _ := p.lastOf("=")
	if with < 0 || equals < with || p.word(0) != "create" && p.word(0) != "alter" || p.word(1) == "role" {
		return false
	}
	property, written := p.word(equals-1), p.words[equals+1:]
	switch isMap := len(valuesOf(property+" class"))+len(optionsOf(property)) > 0; {
	case len(written) == 0 && isMap:
		p.add("{")
	case len(written) == 0:
		p.addValues(property, property)
	case !isMap || written[0] != "{" || slices.Contains(written, "}"):
		return false
	default:
		p.addInMap(ctx, property, written[1:])
	}
	return true
}

// addInMap is given the words after the brace. Each entry has four: a key, a colon, a value and a comma.
func (p *place) addInMap(ctx context.Context, property string, entries []string) {
	given, key := map[string]string{}, ""
	for entry := range slices.Chunk(entries, 4) {
		key = strings.Trim(entry[0], "'")
		given[key] = ""
		if len(entry) > 2 {
			given[key] = strings.ToLower(strings.Trim(entry[2], "'"))
		}
	}
	switch len(entries) % 4 {
	case 0:
		class, hasClass := given["class"]
		class = class[strings.LastIndexByte(class, '.')+1:]
		keys := append(optionsOf(property), optionsOf(class)...)
		if class == "networktopologystrategy" {
			keys = append(keys, p.Session.Names(ctx, "datacenter", "")...)
		}
		if !hasClass && len(valuesOf(property+" class")) > 0 {
			keys = []string{"class"}
			if property == "compression" { // which can be switched off without one
				keys = append(keys, optionsOf(property)...)
			}
		}
		p.addStrings(slices.DeleteFunc(keys, func(key string) bool {
			_, isGiven := given[key]
			return isGiven
		}))
	case 1:
		p.add(":")
	case 2:
		p.addValues(property+" "+key, key)
	default:
		p.add(",", "}")
	}
}

func (p *place) addValues(path, name string) {
	switch values := valuesOf(path); {
	case len(values) > 0:
		p.addStrings(values)
	case isSwitch(name):
		p.add("true", "false")
	default:
		p.hint("value")
	}
}
