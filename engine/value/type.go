// Package value defines CQL's types, and validates, compares, parses and prints their values.
//
// A value is always a []byte in the native protocol's encoding. Nil is null, and a non-nil slice of no bytes is the
// empty value, which most types allow. It is a part of the server, not a supported API.
package value

import "slices"

// Kind is a type without its parameters. The numbers are stored in the schema: never change one.
type Kind uint8

// The kinds of type.
const (
	KindASCII Kind = iota + 1
	KindBigint
	KindBlob
	KindBoolean
	KindCounter
	KindDate
	KindDecimal
	KindDouble
	KindDuration
	KindFloat
	KindInet
	KindInt
	KindSmallint
	KindText
	KindTime
	KindTimestamp
	KindTimeUUID
	KindTinyint
	KindUUID
	KindVarint
	KindList
	KindSet
	KindMap
	KindTuple
	KindUser
	KindVector
	KindCustom
)

// Type is an immutable CQL type. It is stored in the schema as JSON, so its tags are part of the storage format.
type Type struct {
	Kind Kind `json:"kind"`
	// Frozen is set on a collection or user type that is stored as one cell. Whatever is nested in another type is frozen.
	Frozen bool `json:"frozen,omitempty"`
	// Params holds the element of a list, set or vector; a map's key and value; the fields of a tuple or user type.
	Params    []*Type  `json:"params,omitempty"`
	Keyspace  string   `json:"keyspace,omitempty"`  // of a user type
	Name      string   `json:"name,omitempty"`      // of a user type, or the Java class of a custom type
	Fields    []string `json:"fields,omitempty"`    // of a user type, parallel to Params
	Dimension int      `json:"dimension,omitempty"` // of a vector
	// UnfrozenFields lists the positions of a user type's collections that were declared without frozen<>. They are
	// frozen all the same, but the schema shows them as declared.
	UnfrozenFields []int `json:"unfrozen_fields,omitempty"`
	// Components holds the types inside a CompositeType, or the aliases of a DynamicCompositeType. Name spells them too.
	Components []Component `json:"components,omitempty"`
	// Unsigned is set on DateType, which clients know as timestamp, but whose times before 1970 sort last.
	Unsigned bool `json:"unsigned,omitempty"`
}

// The native types.
var (
	ASCII     = &Type{Kind: KindASCII}
	Bigint    = &Type{Kind: KindBigint}
	Blob      = &Type{Kind: KindBlob}
	Boolean   = &Type{Kind: KindBoolean}
	Counter   = &Type{Kind: KindCounter}
	Date      = &Type{Kind: KindDate}
	Decimal   = &Type{Kind: KindDecimal}
	Double    = &Type{Kind: KindDouble}
	Duration  = &Type{Kind: KindDuration}
	Float     = &Type{Kind: KindFloat}
	Inet      = &Type{Kind: KindInet}
	Int       = &Type{Kind: KindInt}
	Smallint  = &Type{Kind: KindSmallint}
	Text      = &Type{Kind: KindText}
	Time      = &Type{Kind: KindTime}
	Timestamp = &Type{Kind: KindTimestamp}
	TimeUUID  = &Type{Kind: KindTimeUUID}
	Tinyint   = &Type{Kind: KindTinyint}
	UUID      = &Type{Kind: KindUUID}
	Varint    = &Type{Kind: KindVarint}
)

// IsCollection reports whether t is a list, a set or a map, frozen or not.
func (t *Type) IsCollection() bool {
	return t.Kind == KindList || t.Kind == KindSet || t.Kind == KindMap
}

// IsMultiCell reports whether a column of this type stores each element or field as a cell of its own.
func (t *Type) IsMultiCell() bool { return !t.Frozen && (t.IsCollection() || t.Kind == KindUser) }

// DeclaredField returns the type of a user type's field as it was declared.
func (t *Type) DeclaredField(i int) *Type {
	if slices.Contains(t.UnfrozenFields, i) {
		return t.Params[i].Unfreeze()
	}
	return t.Params[i]
}
