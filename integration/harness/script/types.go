package script

import (
	"encoding/hex"
	"fmt"
	"strconv"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/datatype"
	"github.com/datastax/go-cassandra-native-protocol/message"

	"github.com/cassd/cassd/engine/value"
)

const marshalPackage = "org.apache.cassandra.db.marshal."

func columnTypes(columns []*message.ColumnMetadata) []*value.Type {
	types := make([]*value.Type, len(columns))
	for i, column := range columns {
		types[i] = fromWire(column.Type)[0]
	}
	return types
}

func fromWire(wire ...datatype.DataType) []*value.Type {
	types := make([]*value.Type, len(wire))
	for i, t := range wire {
		switch t := t.(type) {
		case *datatype.List:
			types[i] = &value.Type{Kind: value.KindList, Params: fromWire(t.ElementType)}
		case *datatype.Set:
			types[i] = &value.Type{Kind: value.KindSet, Params: fromWire(t.ElementType)}
		case *datatype.Map:
			types[i] = &value.Type{Kind: value.KindMap, Params: fromWire(t.KeyType, t.ValueType)}
		case *datatype.Tuple:
			types[i] = &value.Type{Kind: value.KindTuple, Params: fromWire(t.FieldTypes...)}
		case *datatype.UserDefined:
			types[i] = &value.Type{Kind: value.KindUser, Name: t.Name, Params: fromWire(t.FieldTypes...)}
		case *datatype.Custom:
			types[i] = fromClass(t.ClassName)
		default:
			types[i], _ = value.Native(t.AsCql())
		}
	}
	return types
}

var classKinds = map[string]value.Kind{
	"ListType": value.KindList, "SetType": value.KindSet, "MapType": value.KindMap, "TupleType": value.KindTuple,
}

// fromClass reads a Java class name, which is how vectors travel, and whatever is in them.
func fromClass(name string) *value.Type {
	class, inside, hasArguments := strings.Cut(strings.TrimPrefix(name, marshalPackage), "(")
	if !hasArguments || strings.HasSuffix(class, "CompositeType") {
		if native, err := value.FromClassName(name); err == nil {
			return native
		}
		return &value.Type{Kind: value.KindCustom, Name: name}
	}
	arguments := splitArguments(strings.TrimSuffix(inside, ")"))
	t := &value.Type{Kind: classKinds[class]}
	switch class {
	case "FrozenType", "ReversedType":
		return fromClass(arguments[0])
	case "VectorType":
		t.Dimension, _ = strconv.Atoi(arguments[1])
		t.Kind, arguments = value.KindVector, arguments[:1]
	case "UserType":
		typeName, _ := hex.DecodeString(arguments[1])
		t.Kind, t.Name, arguments = value.KindUser, string(typeName), arguments[2:]
	}
	for _, argument := range arguments {
		if t.Kind == value.KindUser {
			_, argument, _ = strings.Cut(argument, ":")
		}
		t.Params = append(t.Params, fromClass(argument))
	}
	return t
}

func splitArguments(text string) []string {
	var arguments []string
	depth, start := 0, 0
	for i, c := range text + "," {
		switch {
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			arguments, start = append(arguments, strings.TrimSpace(text[start:i])), i+1
		}
	}
	return arguments
}

// typeName spells a type as the Python driver does, whose name for text depends on how the type reached it.
func typeName(t *value.Type, inVector bool) string {
	params := make([]string, len(t.Params))
	for i, param := range t.Params {
		params[i] = typeName(param, inVector || t.Kind == value.KindVector)
	}
	inside := strings.Join(params, ", ")
	switch t.Kind {
	case value.KindList:
		return "list<" + inside + ">"
	case value.KindSet:
		return "set<" + inside + ">"
	case value.KindMap:
		return "map<" + inside + ">"
	case value.KindTuple:
		return "frozen<tuple<" + inside + ">>"
	case value.KindUser:
		return "frozen<" + t.Name + ">"
	case value.KindVector:
		return fmt.Sprintf("%sVectorType<%s, %d>", marshalPackage, inside, t.Dimension)
	case value.KindCustom:
		return "'" + t.Name + "'"
	case value.KindText:
		if !inVector {
			return "varchar"
		}
	}
	return t.String()
}
