package ddl

import (
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// cassd has a compaction of its own. It checks Cassandra's options only so that it accepts no table that Cassandra would
// refuse.
const (
	compactionPackage = "org.apache.cassandra.db.compaction."
	sizeTiered        = "SizeTieredCompactionStrategy"
	leveled           = "LeveledCompactionStrategy"
	timeWindow        = "TimeWindowCompactionStrategy"
	unified           = "UnifiedCompactionStrategy"

	defaultMinThreshold = "4"
	defaultMaxThreshold = "32"

	expiryCheckOption  = "expired_sstable_check_frequency_seconds"
	unsafeExpiryOption = "unsafe_aggressive_sstable_expiration"
)

// NormalizeCompaction checks a compaction map, and fills in its class's package and its default thresholds.
func NormalizeCompaction(options map[string]string) error {
	class, found := options["class"]
	if !found {
		return failure.Configf("Missing sub-option 'class' for the 'compaction' option")
	}
	options["class"] = qualifyClass(compactionPackage, class)
	strategy := strings.TrimPrefix(options["class"], compactionPackage)
	if strategy != unified {
		options["min_threshold"] = valueOr(options, "min_threshold", defaultMinThreshold)
		options["max_threshold"] = valueOr(options, "max_threshold", defaultMaxThreshold)
	}
	o := &subOptions{unread: maps.Clone(options)}
	o.checkCommon()
	switch strategy {
	case sizeTiered:
		o.checkSizeTiered()
	case leveled:
		o.checkLeveled()
		o.checkSizeTiered()
	case timeWindow:
		o.checkTimeWindow()
		o.checkSizeTiered()
	case unified:
		o.checkUnified()
	default:
		return failure.Configf("Unable to find compaction strategy class '%s'", options["class"])
	}
	unknown := unknownKeys(o.unread, "class", "only_purge_repaired_tombstones")
	o.require(len(unknown) == 0, "Properties specified [%s] are not understood by %s",
		strings.Join(unknown, ", "), strategy)
	return o.err
}

func (o *subOptions) integer(name string, bits int, fallback string) int64 {
	text := o.text(name, fallback)
	n, err := strconv.ParseInt(text, 10, bits)
	o.require(err == nil, "%s is not a parsable int (base10) for %s", text, name)
	return n
}

func (o *subOptions) double(name, fallback, kind string) float64 {
	text := o.text(name, fallback)
	f, ok := parseDouble(text)
	o.require(ok, "%s is not a parsable %s for %s", text, kind, name)
	return f
}

// boolean takes a message with a place for the name and one for the value.
func (o *subOptions) boolean(name, message string) bool {
	text := o.text(name, "false")
	o.require(isBoolean(text), message, name, text)
	return isTrue(text)
}

func (o *subOptions) checkCommon() {
	overlap := strings.ToUpper(o.text("provide_overlapping_tombstones", "NONE"))
	o.require(slices.Contains([]string{"NONE", "ROW", "CELL"}, overlap), "Invalid value %s for "+
		"'provide_overlapping_tombstones' compaction sub-option - must be one of the following [NONE, ROW, CELL].", overlap)
	threshold := o.double("tombstone_threshold", "0", "int (base10)")
	o.require(threshold >= 0, "tombstone_threshold must be greater than 0, but was %f", threshold)
	interval := o.integer("tombstone_compaction_interval", 64, "0")
	o.require(interval >= 0, "tombstone_compaction_interval must be greater than 0, but was %d", interval)
	o.boolean("unchecked_tombstone_compaction", "'%s' should be either 'true' or 'false', not '%s'")
	o.boolean("log_all", "'%s' should either be 'true' or 'false', not %s")
	o.boolean("enabled", "%s should either be 'true' or 'false', not %s")
}

// checkSizeTiered also serves the strategies that fall back on size tiers.
func (o *subOptions) checkSizeTiered() {
	size := o.integer("min_sstable_size", 64, "0")
	o.require(size >= 0, "min_sstable_size must be non negative: %d", size)
	low, high := o.double("bucket_low", "0.5", "float"), o.double("bucket_high", "1.5", "float")
	o.require(high > low, "bucket_high value (%s) is less than or equal to the bucket_low value (%s)",
		formatDouble(high), formatDouble(low))
	least, most := o.threshold("min_threshold"), o.threshold("max_threshold")
	o.require(least > 0 && most > 0, "Disabling compaction by setting compaction thresholds to 0 has been removed, "+
		"set the compaction option 'enabled' to false instead.")
	o.require(least > 1, "Min compaction threshold cannot be less than 2 (got %d)", least)
	o.require(least <= most,
		"Min compaction threshold (got %d) cannot be greater than max compaction threshold (got %d)", least, most)
}

func (o *subOptions) threshold(name string) uint64 {
	text := o.text(name, "")
	n, err := strconv.ParseUint(text, 10, 31)
	o.require(err == nil, "Invalid value %s for '%s' compaction sub-option - must be an integer", text, name)
	return n
}

func (o *subOptions) checkLeveled() {
	const levelsAboveFirst = 8
	megabytes := o.integer("sstable_size_in_mb", 32, "1")
	o.require(megabytes > 0, "sstable_size_in_mb must be larger than 0, but was %d", megabytes)
	fanout := o.integer("fanout_size", 32, "10")
	o.require(fanout > 0, "fanout_size must be larger than 0, but was %d", fanout)
	largest := new(big.Int).Exp(big.NewInt(fanout), big.NewInt(levelsAboveFirst), nil)
	largest.Mul(largest, big.NewInt(megabytes<<20))
	o.require(largest.IsInt64(), "At most %d bytes may be in a compaction level; your maxSSTableSize must be absurdly "+
		"high to compute %s", int64(math.MaxInt64), largest)
	delete(o.unread, "single_sstable_uplevel")
}

func (o *subOptions) checkTimeWindow() {
	oneOf := func(name string, units ...string) {
		unit := o.text(name, units[0])
		o.require(slices.Contains(units, unit), "%s is not valid for %s", unit, name)
	}
	oneOf("timestamp_resolution", "SECONDS", "MILLISECONDS", "MICROSECONDS", "NANOSECONDS")
	oneOf("compaction_window_unit", "MINUTES", "HOURS", "DAYS")
	size := o.integer("compaction_window_size", 32, "1")
	o.require(size > 0, "%d must be greater than 1 for compaction_window_size", size)
	seconds := o.integer(expiryCheckOption, 64, "0")
	o.require(seconds >= 0, "%s must not be negative, but was %d", expiryCheckOption, seconds)
	o.require(!o.boolean(unsafeExpiryOption, "%s is not 'true' or 'false' (%s)"), "%s is requested but not allowed, "+
		"restart cassandra with -Dcassandra.allow_%[1]s=true to allow it", unsafeExpiryOption)
}
