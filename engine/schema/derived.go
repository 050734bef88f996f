package schema

// IndexTarget is the part of a column's value that an index covers.
type IndexTarget uint8

// The index targets. Whole serves both a plain column and FULL of a frozen collection.
const (
	Whole IndexTarget = iota
	Keys
	Values
	Entries
)

// Index is a secondary, storage-attached or SASI index on one column.
type Index struct {
	Name    string      `json:"name"`
	Storage StorageID   `json:"storage"`
	Column  ColumnID    `json:"column"`
	Target  IndexTarget `json:"target"`
	// Class is a custom index's class as system_schema.indexes shows it, or "" for a secondary index.
	Class string `json:"class,omitempty"`
	// Options are those of WITH OPTIONS, as written. The fields below hold their meaning.
	Options    map[string]string `json:"options,omitempty"`
	Analysis   Analysis          `json:"analysis,omitzero"`
	Similarity Similarity        `json:"similarity,omitempty"`
	SASI       SASI              `json:"sasi,omitzero"`
}

// SASIClass is the Class of every SASI index.
const SASIClass = "org.apache.cassandra.index.sasi.SASIIndex"

// IsCustom tells a storage-attached or SASI index from a secondary one.
func (i *Index) IsCustom() bool { return i.Class != "" }

// IsSASI reports whether the index is of Cassandra's experimental kind, the only one that serves LIKE.
func (i *Index) IsSASI() bool { return i.Class == SASIClass }

// IsStorageAttached reports whether the index is a storage-attached one (SAI).
func (i *Index) IsStorageAttached() bool { return i.IsCustom() && !i.IsSASI() }

// SASI decides, with the Analysis, which operators a SASI index serves.
type SASI struct {
	Mode SASIMode `json:"mode,omitempty"`
	// Literal says that values are searched as text, by LIKE and not by ranges.
	Literal bool `json:"literal,omitempty"`
}

// SASIMode is a SASI index's option "mode".
type SASIMode uint8

// The modes. The numbers are stored: never change one.
const (
	PrefixMode SASIMode = iota
	ContainsMode
	SparseMode
)

// Analysis says which differences between two texts an index ignores.
type Analysis struct {
	FoldCase  bool `json:"fold_case,omitempty"`
	Normalize bool `json:"normalize,omitempty"`
	ASCII     bool `json:"ascii,omitempty"`

	// Only SASI has these.
	UpperCase   bool      `json:"upper_case,omitempty"`
	StemEnglish bool      `json:"stem_english,omitempty"`
	Tokenizer   Tokenizer `json:"tokenizer,omitempty"`
	Delimiter   rune      `json:"delimiter,omitempty"`
}

// Tokenizer is the way in which a text is split into terms.
type Tokenizer uint8

// The tokenizers. The numbers are stored: never change one.
const (
	Untokenized Tokenizer = iota
	Delimited
	Words
)

// Similarity is the measure by which a vector index ranks.
type Similarity uint8

// The similarity functions.
const (
	Cosine Similarity = iota
	DotProduct
	Euclidean
)

// View is what makes a Table a materialized view. Each of its columns has the ID that it has in the base table.
type View struct {
	Base       string `json:"base"`
	AllColumns bool   `json:"all_columns,omitempty"`
	// Where is the WHERE clause as CQL. Filter is its compiled form without IS NOT NULL, so that replicas need no parser.
	Where  string      `json:"where"`
	Filter []Predicate `json:"filter,omitempty"`
}

// Operator is the test that a Predicate makes.
type Operator uint8

// The operators. The numbers are stored with views: never change one.
const (
	Equal Operator = iota
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	In          // the value is one of Values
	Contains    // a collection holds the value
	ContainsKey // a map holds the key
	EntryEqual  // a map holds Values[1] under the key Values[0]

	// A LIKE's value is one analyzed term of its pattern. It holds if any term of a text fits that one.
	LikeMatches
	LikePrefix
	LikeSuffix
	LikeContains
)

// IsLike reports whether the operator is one of the forms of LIKE.
func (o Operator) IsLike() bool { return LikeMatches <= o && o <= LikeContains }

// Predicate is one condition on a row, with its operands evaluated.
type Predicate struct {
	Column   ColumnID `json:"column"`
	Operator Operator `json:"operator"`
	Values   [][]byte `json:"values"`
	// Width, if above one, is how many consecutive clustering columns are compared as a tuple. Each operand has that
	// many Values.
	Width int `json:"width,omitempty"`
	// Analysis is that of the index which serves the predicate, if there is one.
	Analysis Analysis `json:"analysis,omitzero"`
}
