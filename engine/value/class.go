package value

import (
	"encoding/hex"
	"strconv"
	"strings"
)

const marshalPackage = "org.apache.cassandra.db.marshal."

// The classes that a type of KindCustom can name.
const (
	lexicalUUIDClass = marshalPackage + "LexicalUUIDType" // a UUID ordered as two signed numbers
	emptyClass       = marshalPackage + "EmptyType"       // its only value is the empty one
	compositeClass   = marshalPackage + "CompositeType"
	dynamicClass     = marshalPackage + "DynamicCompositeType"
)

// The classes that a Type has a field for.
const (
	dateClass     = marshalPackage + "DateType"
	reversedClass = marshalPackage + "ReversedType"
)

// Empty is the type of the hidden value column of a compact table that has only key columns.
var Empty = &Type{Kind: KindCustom, Name: emptyClass}

// ClassName returns the type as a Java marshal class, which is how vectors and custom types travel on the wire.
func (t *Type) ClassName() string { return t.className(false) }

// LegacyTimeUUID is a timeuuid in all but one thing: clients are told that it is a custom type. Cassandra gives it to
// the results of its generic functions and of blob_as_timeuuid.
var LegacyTimeUUID = &Type{Kind: KindTimeUUID, Name: marshalPackage + "LegacyTimeUUIDType"}

// IsCustom reports whether t is known to clients by the Java class in its Name.
func (t *Type) IsCustom() bool { return t.Name != "" && t.Kind != KindUser }

// className marks only the outermost frozen type, since whatever is inside it is frozen anyway.
func (t *Type) className(insideFrozen bool) string {
	if t.IsCustom() {
		return t.Name
	}
	if t.Unsigned {
		return dateClass
	}
	if t.IsNative() {
		return marshalPackage + kinds[t.Kind].class
	}
	params := make([]string, len(t.Params))
	for i, param := range t.Params {
		params[i] = param.className(insideFrozen || t.Frozen || t.Kind == KindTuple)
		if t.Kind == KindUser {
			params[i] = hex.EncodeToString([]byte(t.Fields[i])) + ":" + params[i]
		}
	}
	inside := strings.Join(params, ",")
	switch t.Kind {
	case KindUser:
		inside = t.Keyspace + "," + hex.EncodeToString([]byte(t.Name)) + "," + inside
	case KindVector:
		inside += " , " + strconv.Itoa(t.Dimension)
	}
	text := marshalPackage + kinds[t.Kind].class + "(" + inside + ")"
	if t.Frozen && !insideFrozen {
		return marshalPackage + "FrozenType(" + text + ")"
	}
	return text
}

// representation returns the kind whose bytes and text t shares: for a custom type that is no composite a native
// kind, else its own.
func (t *Type) representation() Kind {
	switch {
	case t.Kind != KindCustom:
		return t.Kind
	case t.Name == lexicalUUIDClass:
		return KindUUID
	case t.Name == emptyClass:
		return KindBlob
	default:
		return KindCustom
	}
}
