package ddl

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
)

const minBloomFilterChance = 6.71e-5

// DefaultOptions returns the options of a table that was created without any.
func DefaultOptions() schema.Options {
	return schema.Options{
		AdditionalWritePolicy: "99p",
		AllowAutoSnapshot:     true,
		BloomFilterFPChance:   0.01,
		Caching:               map[string]string{"keys": "ALL", "rows_per_partition": "NONE"},
		Compaction: map[string]string{
			"class": compactionPackage + sizeTiered, "max_threshold": defaultMaxThreshold, "min_threshold": defaultMinThreshold,
		},
		Compression: map[string]string{
			"class": compressionPackage + "LZ4Compressor", chunkLengthOption: defaultChunkLength,
		},
		CRCCheckChance:     1,
		GCGraceSeconds:     864_000,
		IncrementalBackups: true,
		MaxIndexInterval:   2048,
		Memtable:           "default",
		MinIndexInterval:   128,
		ReadRepair:         "BLOCKING",
		SpeculativeRetry:   "99p",
	}
}

// tableProperties knows "extensions" because DESCRIBE prints it. As in Cassandra, CQL cannot set any.
func tableProperties(list syntax.Properties) *properties {
	return readProperties(list, "additional_write_policy", "allow_auto_snapshot", "bloom_filter_fp_chance", "caching",
		"cdc", "comment", "compaction", "compression", "crc_check_chance", "default_time_to_live", "extensions",
		"gc_grace_seconds", "id", "incremental_backups", "max_index_interval", "memtable", "memtable_flush_period_in_ms",
		"min_index_interval", "read_repair", "speculative_retry")
}

// newOptions returns the options of a new table or view, and the ID that it asks for, if any.
func newOptions(list syntax.Properties, settings *request.Settings) (schema.Options, uuid.UUID, error) {
	p, options := tableProperties(list), DefaultOptions()
	if settings.DefaultCompaction != nil {
		options.Compaction = maps.Clone(settings.DefaultCompaction)
	}
	options = p.applyTo(options, settings)
	if options.Compaction["class"] == compactionPackage+leveled && !p.has("bloom_filter_fp_chance") {
		options.BloomFilterFPChance = 0.1
	}
	var id uuid.UUID
	if text, found := p.text("id"); found {
		var err error
		id, err = uuid.Parse(text)
		p.require(err == nil && len(text) == len(id.String()), "Invalid table id")
		p.require(id != uuid.Nil, "Invalid table id: cassd does not support an ID that is all zeros")
	}
	return options, id, p.err
}

// alteredOptions applies a WITH clause to a table's options. Cassandra wants it valid over the defaults too.
func alteredOptions(list syntax.Properties, previous schema.Options, settings *request.Settings) (schema.Options, error) {
	p := tableProperties(list)
	p.applyTo(DefaultOptions(), settings)
	p.require(!p.has("id"), "Cannot alter table id.")
	options := p.applyTo(previous, settings)
	return options, p.err
}

func (p *properties) applyTo(o schema.Options, settings *request.Settings) schema.Options {
	p.setBool("allow_auto_snapshot", &o.AllowAutoSnapshot)
	p.setDouble("bloom_filter_fp_chance", &o.BloomFilterFPChance)
	p.setMap("caching", &o.Caching, normalizeCaching)
	p.setText("comment", &o.Comment, func(text string) (string, error) { return text, nil })
	p.setMap("compaction", &o.Compaction, NormalizeCompaction)
	p.setMap("compression", &o.Compression, normalizeCompression)
	p.setText("memtable", &o.Memtable, func(name string) (string, error) { return name, checkMemtable(name, settings) })
	p.setInt("default_time_to_live", (*int32)(&o.DefaultTTL))
	p.setInt("gc_grace_seconds", &o.GCGraceSeconds)
	p.setBool("incremental_backups", &o.IncrementalBackups)
	p.setInt("max_index_interval", &o.MaxIndexInterval)
	p.setInt("memtable_flush_period_in_ms", &o.MemtableFlushPeriodMs)
	p.setInt("min_index_interval", &o.MinIndexInterval)
	p.setText("speculative_retry", &o.SpeculativeRetry, normalizeRetry)
	p.setText("additional_write_policy", &o.AdditionalWritePolicy, normalizeRetry)
	p.setDouble("crc_check_chance", &o.CRCCheckChance)
	p.setBool("cdc", &o.CDC)
	if o.CDC && p.has("cdc") && settings.Lacks.CDC {
		p.fail(request.LackError("change data capture (CDC)", "cdc_enabled"))
	}
	p.setText("read_repair", &o.ReadRepair, normalizeReadRepair)
	p.checkRanges(&o)
	return o
}

func (p *properties) checkRanges(o *schema.Options) {
	p.require(minBloomFilterChance < o.BloomFilterFPChance && o.BloomFilterFPChance <= 1,
		"bloom_filter_fp_chance must be larger than %s and less than or equal to 1.0 (got %s)",
		formatDouble(minBloomFilterChance), formatDouble(o.BloomFilterFPChance))
	p.require(0 <= o.CRCCheckChance && o.CRCCheckChance <= 1,
		"crc_check_chance must be larger than or equal to 0 and smaller than or equal to 1.0 (got %s)", formatDouble(o.CRCCheckChance))
	p.require(o.DefaultTTL <= clock.MaxTTL, "default_time_to_live must be less than or equal to %d (got %d)", clock.MaxTTL, o.DefaultTTL)
	p.require(o.MaxIndexInterval >= o.MinIndexInterval,
		"max_index_interval must be greater than or equal to min_index_interval (%d) (got %d)", o.MinIndexInterval, o.MaxIndexInterval)
	atLeast := func(least int32, name string, n int32) {
		p.require(n >= least, "%s must be greater than or equal to %d (got %d)", name, least, n)
	}
	atLeast(0, "default_time_to_live", int32(o.DefaultTTL))
	atLeast(0, "gc_grace_seconds", o.GCGraceSeconds)
	atLeast(1, "min_index_interval", o.MinIndexInterval)
	atLeast(0, "memtable_flush_period_in_ms", o.MemtableFlushPeriodMs)
}

func checkMemtable(name string, settings *request.Settings) error {
	if name != "default" && !slices.Contains(settings.Memtables, name) {
		return failure.Configf("Memtable configuration \"%s\" not found.", name)
	}
	return nil
}

func normalizeReadRepair(text string) (string, error) {
	if upper := strings.ToUpper(text); upper == "BLOCKING" || upper == "NONE" {
		return upper, nil
	}
	return "", failure.Configf("Invalid value %s for option 'read_repair': only 'BLOCKING' and 'NONE' are allowed", text)
}

func normalizeCaching(caching map[string]string) error {
	keys, rows := valueOr(caching, "keys", "NONE"), valueOr(caching, "rows_per_partition", "NONE")
	caching["keys"], caching["rows_per_partition"] = strings.ToUpper(keys), strings.ToUpper(rows)
	isAllOrNone := func(name string) bool { return caching[name] == "ALL" || caching[name] == "NONE" }
	if !isAllOrNone("keys") {
		return failure.Configf("Invalid value '%s' for caching sub-option 'keys': only 'ALL' and 'NONE' are allowed", keys)
	}
	if !isAllOrNone("rows_per_partition") {
		switch count, err := strconv.ParseUint(rows, 10, 31); {
		case err != nil:
			return failure.Configf("Invalid value '%s' for caching sub-option 'rows_per_partition': "+
				"only 'ALL', 'NONE', and integer values are allowed", rows)
		case count == 0:
			caching["rows_per_partition"] = "NONE"
		case count == math.MaxInt32:
			caching["rows_per_partition"] = "ALL"
		default:
			caching["rows_per_partition"] = strconv.FormatUint(count, 10)
		}
	}
	if unknown := unknownKeys(caching, "keys", "rows_per_partition"); len(unknown) > 0 {
		return failure.Configf("Invalid caching sub-options [%s]: only 'keys' and 'rows_per_partition' are allowed",
			strings.Join(unknown, ", "))
	}
	return nil
}
