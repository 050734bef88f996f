package ddl

import (
	"cmp"
	"maps"
	"math"
	"math/bits"
	"strconv"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

const (
	compressionPackage = "org.apache.cassandra.io.compress."
	chunkLengthOption  = "chunk_length_in_kb"
	ratioOption        = "min_compress_ratio"
	defaultChunkLength = "16"
)

func normalizeCompression(options map[string]string) error {
	enabled := len(options) > 0 && isTrue(valueOr(options, "enabled", "true"))
	delete(options, "enabled")
	if !enabled {
		if len(options) > 0 {
			return failure.Configf("If the 'enabled' option is set to false no other options must be specified")
		}
		options["enabled"] = "false"
		return nil
	}
	class, found := options["class"]
	if !found {
		return failure.Configf("Missing sub-option 'class' for the 'compression' option.")
	}
	if class == "" {
		return failure.Configf("The 'class' option must not be empty. To disable compression use 'enabled' : false")
	}
	options["class"] = qualifyClass(compressionPackage, class)
	o := &subOptions{unread: maps.Clone(options)}
	o.checkCompressor()
	options[chunkLengthOption] = strconv.Itoa(o.chunkLength())
	return cmp.Or(o.err, normalizeRatio(options))
}

func (o *subOptions) checkCompressor() {
	class := o.text("class", "")
	switch strings.TrimPrefix(class, compressionPackage) {
	case "LZ4Compressor":
		kind := o.text("lz4_compressor_type", "fast")
		o.require(kind == "fast" || kind == "high",
			"Invalid compressor type '%s' specified for LZ4 parameter 'lz4_compressor_type'. Valid options are [high, fast].", kind)
		text := o.text("lz4_high_compressor_level", "9")
		o.require(isBetween(text, 1, 17),
			"Invalid value [%s] for parameter 'lz4_high_compressor_level'. Value must be between 1 and 17.", text)
	case "ZstdCompressor":
		const fastest, best = -131072, 22
		text := o.text("compression_level", "3")
		o.require(isBetween(text, fastest, best), "ZstdCompressor.create() threw an error: compression_level=%s is invalid", text)
	case "SnappyCompressor", "DeflateCompressor", "NoopCompressor":
	default:
		o.fail(failure.Configf("Could not create Compression for type %s", class))
	}
	if unknown := unknownKeys(o.unread, chunkLengthOption, ratioOption); len(unknown) > 0 {
		o.fail(failure.Configf("Unknown compression options %s", unknown[0]))
	}
}

func isBetween(text string, least, most int) bool {
	n, ok := parseInt(text)
	return ok && least <= n && n <= most
}

func (o *subOptions) chunkLength() int {
	length, ok := parseInt(o.text(chunkLengthOption, defaultChunkLength))
	o.require(ok, "Invalid value for %s", chunkLengthOption)
	o.require(length <= math.MaxInt32/1024, "Value of %s is too large (%d)", chunkLengthOption, length)
	o.require(length > 0, "Invalid negative or null %s", chunkLengthOption)
	o.require(bits.OnesCount(uint(length)) == 1, "%s must be a power of 2", chunkLengthOption)
	return length
}

func normalizeRatio(options map[string]string) error {
	switch ratio, ok := parseDouble(valueOr(options, ratioOption, "0")); {
	case !ok:
		return failure.Configf("Invalid value for %s", ratioOption)
	case ratio < 0:
		return failure.Configf("Invalid negative %s", ratioOption)
	case ratio == 0:
		delete(options, ratioOption)
	case ratio < 1:
		return failure.Configf("%s can either be 0 or greater than or equal to 1", ratioOption)
	default:
		options[ratioOption] = formatDouble(ratio)
	}
	return nil
}
