package value

import (
	"slices"
	"strconv"
	"strings"
)

// kinds gives each kind its CQL name and its marshal class.
var kinds = [...]struct {
	typ        *Type // of a native kind
	cql, class string
}{
	KindASCII:     {ASCII, "ascii", "AsciiType"},
	KindBigint:    {Bigint, "bigint", "LongType"},
	KindBlob:      {Blob, "blob", "BytesType"},
	KindBoolean:   {Boolean, "boolean", "BooleanType"},
	KindCounter:   {Counter, "counter", "CounterColumnType"},
	KindDate:      {Date, "date", "SimpleDateType"},
	KindDecimal:   {Decimal, "decimal", "DecimalType"},
	KindDouble:    {Double, "double", "DoubleType"},
	KindDuration:  {Duration, "duration", "DurationType"},
	KindFloat:     {Float, "float", "FloatType"},
	KindInet:      {Inet, "inet", "InetAddressType"},
	KindInt:       {Int, "int", "Int32Type"},
	KindSmallint:  {Smallint, "smallint", "ShortType"},
	KindText:      {Text, "text", "UTF8Type"},
	KindTime:      {Time, "time", "TimeType"},
	KindTimestamp: {Timestamp, "timestamp", "TimestampType"},
	KindTimeUUID:  {TimeUUID, "timeuuid", "TimeUUIDType"},
	KindTinyint:   {Tinyint, "tinyint", "ByteType"},
	KindUUID:      {UUID, "uuid", "UUIDType"},
	KindVarint:    {Varint, "varint", "IntegerType"},
	KindList:      {nil, "list", "ListType"},
	KindSet:       {nil, "set", "SetType"},
	KindMap:       {nil, "map", "MapType"},
	KindTuple:     {nil, "tuple", "TupleType"},
	KindUser:      {nil, "UDT", "UserType"}, // only messages call it that
	KindVector:    {nil, "vector", "VectorType"},
}

// Native returns the native type with a lower-case CQL name. Both text and varchar give Text.
func Native(name string) (*Type, bool) {
	if name == "varchar" {
		return Text, true
	}
	for _, native := range kinds[KindASCII : KindVarint+1] {
		if native.cql == name {
			return native.typ, true
		}
	}
	return nil, false
}

// ListOf returns an unfrozen list type. Like every constructor here, it freezes what it nests.
func ListOf(element *Type) *Type { return &Type{Kind: KindList, Params: frozen(element)} }

// SetOf returns an unfrozen set type.
func SetOf(element *Type) *Type { return &Type{Kind: KindSet, Params: frozen(element)} }

// MapOf returns an unfrozen map type.
func MapOf(key, element *Type) *Type { return &Type{Kind: KindMap, Params: frozen(key, element)} }

// TupleOf returns a tuple type. A tuple is always one cell, so its Frozen field is never set.
func TupleOf(fields ...*Type) *Type { return &Type{Kind: KindTuple, Params: frozen(fields...)} }

// VectorOf returns a vector type. The dimension must be positive.
func VectorOf(element *Type, dimension int) *Type {
	return &Type{Kind: KindVector, Params: frozen(element), Dimension: dimension}
}

// UserType returns an unfrozen user type. Fields and types are parallel.
func UserType(keyspace, name string, fields []string, types []*Type) *Type {
	return &Type{Kind: KindUser, Keyspace: keyspace, Name: name, Fields: slices.Clone(fields), Params: frozen(types...)}
}

func frozen(types ...*Type) []*Type {
	result := make([]*Type, len(types))
	for i, t := range types {
		result[i] = t.Freeze()
	}
	return result
}

// Freeze returns t as stored in one cell. A type that is that already is returned itself.
func (t *Type) Freeze() *Type {
	if !t.IsMultiCell() {
		return t
	}
	changed := *t
	changed.Frozen = true
	return &changed
}

// Unfreeze undoes Freeze at the top level. What is nested stays frozen.
func (t *Type) Unfreeze() *Type {
	if !t.Frozen {
		return t
	}
	changed := *t
	changed.Frozen = false
	return &changed
}

// Elem returns the element of a list, set or vector, or a map's value. It is nil for other types.
func (t *Type) Elem() *Type {
	if t.IsCollection() || t.Kind == KindVector {
		return t.Params[len(t.Params)-1]
	}
	return nil
}

// Key returns a map's key or a set's element. It is nil for other types.
func (t *Type) Key() *Type {
	if t.Kind == KindMap || t.Kind == KindSet {
		return t.Params[0]
	}
	return nil
}

// Part returns the type of the i-th part that Split gives.
func (t *Type) Part(i int) *Type {
	if t.hasFields() {
		return t.Params[i]
	}
	return t.Params[i%len(t.Params)]
}

// FieldIndex returns the position of a user type's field, or -1.
func (t *Type) FieldIndex(name string) int { return slices.Index(t.Fields, name) }

// IsNative reports whether t is one of the twenty types that have no parameters.
func (t *Type) IsNative() bool { return t.Kind <= KindVarint }

// IsString reports whether t is text or ascii.
func (t *Type) IsString() bool { return t.Kind == KindText || t.Kind == KindASCII }

// IsNumeric reports whether arithmetic applies to t. That includes counter.
func (t *Type) IsNumeric() bool {
	switch t.Kind {
	case KindTinyint, KindSmallint, KindInt, KindBigint, KindCounter, KindVarint, KindFloat, KindDouble, KindDecimal:
		return true
	default:
		return false
	}
}

func (t *Type) hasFields() bool { return t.Kind == KindTuple || t.Kind == KindUser }

// HasDuration reports whether t is a duration or nests one. Such a type has no meaningful order. Like Cassandra, it does
// not look into a vector, a set or a map's keys.
func (t *Type) HasDuration() bool {
	switch t.Kind {
	case KindList, KindMap:
		return t.Elem().HasDuration()
	case KindTuple, KindUser:
		return slices.ContainsFunc(t.Params, (*Type).HasDuration)
	default:
		return t.Kind == KindDuration
	}
}

// References reports whether t is the named user type or nests it.
func (t *Type) References(keyspace, name string) bool {
	if t.Kind == KindUser && t.Keyspace == keyspace && t.Name == name {
		return true
	}
	return slices.ContainsFunc(t.Params, func(param *Type) bool { return param.References(keyspace, name) })
}

// WithUserType returns t with each use of a user type replaced by its updated definition, frozen as that use was.
// A type that does not use it is returned itself.
func (t *Type) WithUserType(updated *Type) *Type {
	if t.Kind == KindUser && t.Keyspace == updated.Keyspace && t.Name == updated.Name {
		if t.Frozen {
			return updated.Freeze()
		}
		return updated.Unfreeze()
	}
	params := make([]*Type, len(t.Params))
	for i, param := range t.Params {
		params[i] = param.WithUserType(updated)
	}
	if slices.Equal(params, t.Params) {
		return t
	}
	changed := *t
	changed.Params = params
	return &changed
}

// Equal reports whether two types are the same, in freezing too. Types read from storage are not the package's
// variables, so compare with Equal or by Kind, never by pointer.
func (t *Type) Equal(other *Type) bool {
	if t == other || t == nil || other == nil {
		return t == other
	}
	return t.Kind == other.Kind && t.Frozen == other.Frozen && t.Dimension == other.Dimension && t.Unsigned == other.Unsigned &&
		t.Keyspace == other.Keyspace && (t.Name == other.Name || t.IsNative()) &&
		slices.Equal(t.Fields, other.Fields) && slices.EqualFunc(t.Params, other.Params, (*Type).Equal)
}

// String returns the type in CQL, as system_schema.columns has it.
func (t *Type) String() string {
	var text string
	switch t.Kind {
	case KindList, KindSet, KindMap, KindTuple:
		text = t.noun() + "<" + joinTypes(t.Params) + ">"
	case KindUser:
		text = QuoteIdentifier(t.Name)
	case KindVector:
		text = "vector<" + t.Elem().String() + ", " + strconv.Itoa(t.Dimension) + ">"
	case KindCustom:
		text = "'" + t.Name + "'"
		if t.Name == emptyClass {
			text = "empty"
		}
	default:
		text = t.noun()
	}
	if t.Frozen || t.Kind == KindTuple {
		return "frozen<" + text + ">"
	}
	return text
}

// noun is the type's name without its parameters.
func (t *Type) noun() string { return kinds[t.Kind].cql }

func joinTypes(types []*Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, ", ")
}
