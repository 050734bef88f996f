package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

const vectorWarning = `SAI ANN indexes on vector columns are experimental and are not recommended for production use.
They don't yet support SELECT queries with:
 * Consistency level higher than ONE/LOCAL_ONE.
 * Paging.
 * No LIMIT clauses.
 * PER PARTITION LIMIT clauses.
 * GROUP BY clauses.
 * Aggregation functions.
 * Filters on columns without a SAI index.`

func analysisOptions() []string { return []string{"case_sensitive", "normalize", "ascii"} }

func vectorOptions() []string {
	return []string{"similarity_function", "optimize_for", "maximum_node_connections", "construction_beam_width"}
}

func isStorageAttachedClass(class string) bool {
	return strings.EqualFold(class, "sai") || strings.EqualFold(class, "StorageAttachedIndex") ||
		class == "org.apache.cassandra.index.sai.StorageAttachedIndex"
}

// configureStorageAttached checks an index that is not yet in its table, and sets the fields that its options stand for.
func configureStorageAttached(table *schema.Table, index *schema.Index) error {
	if unknown := unknownKeys(index.Options, slices.Concat(analysisOptions(), vectorOptions())...); len(unknown) > 0 {
		return failure.Configf("Properties specified [%s] are not understood by StorageAttachedIndex",
			strings.Join(unknown, ", "))
	}
	column := table.ColumnByID(index.Column)
	for _, other := range table.Indexes {
		if other.IsStorageAttached() && coverTheSame(index, other) {
			return failure.Invalidf("Cannot create more than one storage-attached index on the same column: %s", column.Name)
		}
	}
	term := termType(column, index)
	if err := cmp.Or(setAnalysis(index, column, term), setSimilarity(index, term)); err != nil {
		return err
	}
	parts := []*value.Type{term}
	if index.Target == schema.Entries {
		parts = column.Type.Params
	}
	for _, part := range parts {
		if !isAttachable(part) {
			return failure.Invalidf("Unsupported type: %s", part)
		}
	}
	return checkVector(index, term)
}

// isAttachable looks at the components of a composite, but as in Cassandra not at what its aliases stand for.
func isAttachable(t *value.Type) bool {
	if t.IsComposite() {
		return !slices.ContainsFunc(t.Components, func(c value.Component) bool { return c.Alias == 0 && !isAttachable(c.Type) })
	}
	return t.Kind != value.KindBlob && t.Kind != value.KindCustom
}

// termType is the type of what an index holds. For entries it is the Java class that Cassandra's messages name.
func termType(column *schema.Column, index *schema.Index) *value.Type {
	switch t := column.Type; index.Target {
	case schema.Keys:
		return t.Key()
	case schema.Values:
		return t.Elem()
	case schema.Entries:
		class := fmt.Sprintf("org.apache.cassandra.db.marshal.CompositeType(%s,%s)",
			t.Key().ClassName(), t.Elem().ClassName())
		return &value.Type{Kind: value.KindCustom, Name: class}
	default:
		return t
	}
}

// given returns those of the names that are among an index's options.
func given(index *schema.Index, names []string) []string {
	return slices.DeleteFunc(names, func(name string) bool {
		_, found := index.Options[name]
		return !found
	})
}

func setAnalysis(index *schema.Index, column *schema.Column, term *value.Type) error {
	names := given(index, analysisOptions())
	switch {
	case len(names) == 0:
		return nil
	case column.IsKey():
		for i, name := range names {
			names[i] = syntax.QuoteString(name) + ": " + syntax.QuoteString(index.Options[name])
		}
		return failure.Invalidf("Analysis options are not supported on primary key columns, but found {%s}",
			strings.Join(names, ", "))
	case !term.IsString():
		return failure.Invalidf("CQL type %s cannot be analyzed.", term)
	}
	for _, name := range names {
		if text := index.Options[name]; text == "" {
			return failure.Invalidf("Empty value for boolean option '%s'", name)
		} else if !isBoolean(text) {
			return failure.Invalidf("Illegal value for boolean option '%s': %s", name, text)
		}
	}
	index.Analysis = schema.Analysis{
		FoldCase:  !isTrue(valueOr(index.Options, "case_sensitive", "true")),
		Normalize: isTrue(index.Options["normalize"]),
		ASCII:     isTrue(index.Options["ascii"]),
	}
	return nil
}

var similarities = map[string]schema.Similarity{"COSINE": schema.Cosine, "DOT_PRODUCT": schema.DotProduct, "EUCLIDEAN": schema.Euclidean}

func setSimilarity(index *schema.Index, term *value.Type) error {
	const locked = " cannot be set without enabling SAI_VECTOR_ALLOW_CUSTOM_PARAMETERS"
	switch names := given(index, vectorOptions()); {
	case len(names) == 0:
		return nil
	case term.Kind != value.KindVector:
		return failure.Invalidf("CQL type %s cannot have vector options", term)
	case slices.Contains(names, "maximum_node_connections"):
		return failure.Invalidf("Maximum node connections" + locked)
	case slices.Contains(names, "construction_beam_width"):
		return failure.Invalidf("Construction beam width" + locked)
	}
	name := strings.ToUpper(valueOr(index.Options, "similarity_function", "COSINE"))
	similarity, known := similarities[name]
	if !known {
		return failure.Invalidf("Similarity function %s was not recognized for index null. "+
			"Valid values are: EUCLIDEAN, DOT_PRODUCT, COSINE", name)
	}
	index.Similarity = similarity
	if goal := strings.ToUpper(valueOr(index.Options, "optimize_for", "LATENCY")); goal != "LATENCY" && goal != "RECALL" {
		return failure.Invalidf(
			"optimize_for '%s' was not recognized for index null. Valid values are: LATENCY, RECALL", goal)
	}
	return nil
}

func checkVector(index *schema.Index, term *value.Type) error {
	switch {
	case term.Kind != value.KindVector:
		return nil
	case term.Elem().Kind != value.KindFloat:
		return failure.Invalidf("SAI ANN indexes are only allowed on vector columns with float elements")
	case term.Dimension == 1 && index.Similarity == schema.Cosine:
		return failure.Invalidf("Cosine similarity is not supported for single-dimension vectors")
	default:
		return nil
	}
}

// warnOfVectorIndexes warns once for each, old or new, as Cassandra does whenever a table gains an index.
func (e *edit) warnOfVectorIndexes(table *schema.Table) {
	for _, index := range table.Indexes {
		if index.IsStorageAttached() && termType(table.ColumnByID(index.Column), index).Kind == value.KindVector {
			e.warnf(vectorWarning)
		}
	}
}
