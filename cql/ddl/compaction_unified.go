package ddl

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

func (o *subOptions) checkUnified() {
	// Java's split drops the empty items at the end, even if they are all there is.
	if list := o.text("scaling_parameters", "T4"); list == "" || strings.Trim(list, ",") != "" {
		for parameter := range strings.SplitSeq(strings.TrimRight(list, ","), ",") {
			o.checkScaling(strings.TrimSpace(parameter))
		}
	}
	shards := o.integer("base_shard_count", 32, "4")
	o.require(shards > 0, "Invalid configuration, base_shard_count should be positive: %d", shards)
	target := o.sstableSize("target_sstable_size")
	o.require(target <= math.MaxInt64, "target_sstable_size %s is out of range of Long.", formatBytes(target))
	o.sstableSize("flush_size_override")
	o.integer("max_sstables_to_compact", 32, "0")
	seconds := o.integer(expiryCheckOption, 64, "1")
	o.require(seconds > 0, "Invalid configuration, %s should be positive: %d", expiryCheckOption, seconds)
	o.boolean(unsafeExpiryOption, "%s should either be 'true' or 'false', not %s")
	method := o.text("overlap_inclusion_method", "NONE")
	o.require(slices.Contains([]string{"NONE", "SINGLE", "TRANSITIVE"}, strings.ToUpper(method)),
		"Invalid overlap inclusion method %s. The valid options are [NONE, SINGLE, TRANSITIVE].", method)

	text := o.text("min_sstable_size", "0B")
	least, ok := parseBytes(text)
	o.require(ok, "%s is not a valid size in bytes for min_sstable_size", text)
	o.require(least < target/math.Sqrt2, "Invalid configuration, min_sstable_size (%s) should be less than 70%% of the "+
		"targetSSTableSize (%s)", formatBytes(least), formatBytes(target))

	text = o.text("sstable_growth", "0")
	number, isPercent := strings.CutSuffix(text, "%")
	growth, ok := parseDouble(number)
	o.require(ok, "sstable_growth is not a valid number between 0 and 1: For input string: \"%s\"", number)
	if isPercent {
		growth /= 100
	}
	o.require(growth >= 0 && growth <= 1, "sstable_growth %s must be between 0 and 1", text)
}

func (o *subOptions) checkScaling(parameter string) {
	if _, ok := parseInt(parameter); ok || parameter == "N" {
		return
	}
	digits := strings.TrimLeft(parameter, "LT")
	fan, err := strconv.ParseUint(digits, 10, 31)
	o.require(err == nil && len(digits) == len(parameter)-1,
		"Scaling parameter %s must match N|L[0-9]+|T[0-9]+|[+-]?[0-9]+", parameter)
	o.require(fan >= 2, "Fan factor cannot be lower than 2 in %s", parameter)
}

func (o *subOptions) sstableSize(name string) float64 {
	text := o.text(name, "1GiB")
	size, ok := parseBytes(text)
	o.require(ok, "%s %s is not a valid size in bytes: %[2]s does not end in unit B", name, text)
	o.require(size >= 1<<20, "%s %s is not acceptable, size must be at least 1.000MiB", name, text)
	return size
}

var sizePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^([+-]?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?)\s*(?:([yzafpnumKMGTPEZY])(i?))?B$`)
})

// parseBytes reads a size with a binary or a decimal unit, such as 1.5GiB or 100 MB. A small m is a thousandth.
func parseBytes(text string) (float64, bool) {
	const prefixes = "yzafpnum KMGTPEZY"
	match := sizePattern().FindStringSubmatch(text)
	if match == nil {
		return 0, false
	}
	size, _ := strconv.ParseFloat(match[1], 64) // the only error is overflow, which gives an infinity
	power, base := strings.Index(prefixes, cmp.Or(match[2], " "))-strings.Index(prefixes, " "), 1000.0
	if match[3] != "" {
		base = 1024
	}
	return size * math.Pow(base, float64(power)), size >= 0
}

func formatBytes(size float64) string {
	unit := "B"
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	return fmt.Sprintf("%.3f%s", size, unit)
}
