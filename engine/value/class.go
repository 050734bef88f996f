package value

import (
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

const marshalPackage = "org.apache.cassandra.db.marshal."

// The classes that a type of KindCustom can name.
const (
	lexicalUUIDClass = marshalPackage + "LexicalUUIDType" // a UUID ordered as two signed numbers
	emptyClass       = marshalPackage + "EmptyType"       // its only value is the empty one
)

// Empty is the type of the hidden value column of a compact table that has only key columns.
var Empty = &Type{Kind: KindCustom, Name: emptyClass}

// ClassName returns the type as a Java marshal class, which is how vectors and custom types travel on the wire.
func (t *Type) ClassName() string { return t.className(false) }

// LegacyTimeUUID is a timeuuid in all but one thing: clients are told that it is a custom type. Cassandra gives it to
// the results of its generic functions and of blob_as_timeuuid.
var LegacyTimeUUID = &Type{Kind: KindTimeUUID, Name: marshalPackage + "LegacyTimeUUIDType"}

// IsCustom reports whether t is known to clients by a Java class that has no parameters.
func (t *Type) IsCustom() bool { return t.Name != "" && t.Kind != KindUser }

// className marks only the outermost frozen type, since whatever is inside it is frozen anyway.
func (t *Type) className(insideFrozen bool) string {
	if t.IsCustom() {
		return t.Name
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

// FromClassName returns the type that CQL names by a quoted Java class, with or without its package. It knows the
// classes of the native types, LexicalUUIDType and EmptyType.
func FromClassName(name string) (*Type, error) {
	class := strings.TrimSuffix(strings.TrimSpace(name), "()")
	if class == "" {
		return Blob, nil
	}
	if !strings.Contains(class, ".") {
		class = marshalPackage + class
	}
	for _, native := range kinds[KindASCII : KindVarint+1] {
		if class == marshalPackage+native.class {
			return native.typ, nil
		}
	}
	if class == lexicalUUIDClass || class == emptyClass {
		return &Type{Kind: KindCustom, Name: class}, nil
	}
	return nil, failure.Syntaxf("Error setting type %s: Unable to find abstract-type class '%s' "+
		"(cassd supports only the classes of native types, LexicalUUIDType and EmptyType)", clip(name), clip(class))
}

// representation returns the kind whose bytes and text t shares: for a custom type a native kind, else its own.
func (t *Type) representation() Kind {
	switch {
	case t.Kind != KindCustom:
		return t.Kind
	case t.Name == lexicalUUIDClass:
		return KindUUID
	default:
		return KindBlob
	}
}
