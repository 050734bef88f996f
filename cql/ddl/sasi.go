package ddl

import (
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

const (
	sasiWarning     = "SASI indexes are experimental and are not recommended for production use."
	analyzerPackage = "org.apache.cassandra.index.sasi.analyzer."
)

var sasiModes = map[string]schema.SASIMode{"PREFIX": schema.PrefixMode, "CONTAINS": schema.ContainsMode, "SPARSE": schema.SparseMode}

// analyzer reads the options of one of SASI's analyzers.
type analyzer func(options map[string]string) (schema.Analysis, error)

// textAnalyzers are the classes that take only text. The one other class, NoOpAnalyzer, changes nothing.
var textAnalyzers = map[string]analyzer{
	analyzerPackage + "NonTokenizingAnalyzer": nonTokenizingAnalysis,
	analyzerPackage + "DelimiterAnalyzer":     delimiterAnalysis,
	analyzerPackage + "StandardAnalyzer":      standardAnalysis,
}

// configureSASI checks an index that is not yet in its table, and sets the fields that its options stand for. As in
// Cassandra, an option that the chosen analyzer does not have means nothing.
func configureSASI(table *schema.Table, index *schema.Index) (err error) {
	column, options := table.ColumnByID(index.Column), index.Options
	switch {
	case column.Type.IsMultiCell():
		return failure.Configf("complex columns are not yet supported by SASI")
	case column.Kind == schema.PartitionKey:
		return failure.Configf("partition key columns are not yet supported by SASI")
	}
	analyze, err := chooseAnalyzer(column, options)
	if err != nil {
		return err
	}
	mode, known := sasiModes[strings.ToUpper(valueOr(options, "mode", "PREFIX"))]
	if !known {
		return failure.Configf("Incorrect index mode: %s", options["mode"])
	}
	const flushMemory = "max_compaction_flush_memory_in_mb"
	if _, err := strconv.ParseInt(valueOr(options, flushMemory, "0"), 10, 64); err != nil {
		return failure.Configf("Failed to validate custom indexer options: %s is not a whole number", flushMemory)
	}
	_, hasClass := options["analyzer_class"]
	analyzed := isTrue(valueOr(options, "analyzed", strconv.FormatBool(hasClass)))
	literal := isTrue(valueOr(options, "is_literal", strconv.FormatBool(isAnalyzable(column))))
	switch {
	case mode == schema.SparseMode && literal:
		return failure.Configf("SPARSE mode is only supported on non-literal columns.")
	case mode == schema.SparseMode && analyzed:
		return failure.Configf("SPARSE mode doesn't support analyzers.")
	case literal && !column.Type.IsString():
		return unsupportedSASIOption("is_literal", "on a column that is not text")
	case analyzed && analyze != nil && !literal:
		return unsupportedSASIOption("is_literal", "set to false beside an analyzer")
	case analyzed && analyze != nil:
		index.Analysis, err = analyze(options)
	}
	index.SASI = schema.SASI{Mode: mode, Literal: literal}
	return err
}

// isAnalyzable reports whether SASI takes a column for text. It does not see through a descending order.
func isAnalyzable(column *schema.Column) bool { return column.Type.IsString() && !column.Descending }

// chooseAnalyzer returns what applies if the index is analyzed. It is nil if values stay as they are.
func chooseAnalyzer(column *schema.Column, options map[string]string) (analyzer, error) {
	class, named := options["analyzer_class"]
	chosen := textAnalyzers[class]
	switch {
	case !named && isAnalyzable(column):
		return standardAnalysis, nil
	case !named || class == analyzerPackage+"NoOpAnalyzer":
		return nil, nil
	case chosen == nil:
		return nil, failure.Configf("Unable to find analyzer class '%s'", class)
	case !isAnalyzable(column):
		return nil, failure.Configf("%s does not support type %s", strings.TrimPrefix(class, analyzerPackage), column.Type)
	}
	return chosen, nil
}

func unsupportedSASIOption(name, when string) error {
	return failure.Configf("cassd does not support the SASI option %s %s", name, when)
}

func caseAnalysis(lower, upper bool) (schema.Analysis, error) {
	if lower && upper {
		return schema.Analysis{}, failure.Configf("Options to normalize terms cannot be both uppercase and lowercase at the same time")
	}
	return schema.Analysis{FoldCase: lower, UpperCase: upper, Normalize: true}, nil
}

func nonTokenizingAnalysis(options map[string]string) (schema.Analysis, error) {
	lower, hasLower := options["normalize_lowercase"]
	upper, hasUpper := options["normalize_uppercase"]
	sensitive, hasSensitive := options["case_sensitive"]
	switch {
	case !hasSensitive:
		return caseAnalysis(isTrue(lower), isTrue(upper))
	case hasLower || hasUpper:
		return schema.Analysis{}, failure.Configf(
			"case_sensitive option cannot be specified together with either normalize_lowercase or normalize_uppercase")
	}
	return caseAnalysis(!isTrue(sensitive), false)
}

func delimiterAnalysis(options map[string]string) (schema.Analysis, error) {
	delimiter := []rune(valueOr(options, "delimiter", ","))
	if len(delimiter) != 1 || utf16.RuneLen(delimiter[0]) != 1 {
		return schema.Analysis{}, failure.Configf("Only single character delimiters supported, was %s", string(delimiter))
	}
	return schema.Analysis{Tokenizer: schema.Delimited, Delimiter: delimiter[0]}, nil
}

// standardAnalysis follows Cassandra in that stemming does nothing without a locale.
func standardAnalysis(options map[string]string) (schema.Analysis, error) {
	analysis, err := caseAnalysis(isTrue(options["tokenization_normalize_lowercase"]), isTrue(options["tokenization_normalize_uppercase"]))
	locale, hasLocale := options["tokenization_locale"]
	analysis.Tokenizer, analysis.StemEnglish = schema.Words, hasLocale && isTrue(options["tokenization_enable_stemming"])
	switch {
	case isTrue(options["tokenization_skip_stop_words"]):
		return analysis, unsupportedSASIOption("tokenization_skip_stop_words", "set to true: it has no lists of stop words")
	case analysis.StemEnglish && !strings.HasPrefix(strings.ToLower(locale), "en"):
		return analysis, unsupportedSASIOption("tokenization_enable_stemming", "for the locale '"+locale+"': it stems only English")
	}
	return analysis, err
}
