package function

import (
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// blobConversion returns a function such as int_as_blob or blob_as_int, or nil if name is none of them.
func blobConversion(name string) *Function {
	for _, as := range []string{"_as_", "as"} {
		if t, ok := typeBetween(name, "", as+"blob"); ok && t.Kind != value.KindBlob {
			return lenient(name, value.Blob, []*value.Type{t}, func(args [][]byte) ([]byte, error) { return args[0], nil })
		}
		if t, ok := typeBetween(name, "blob"+as, ""); ok && t.Kind != value.KindBlob {
			return unary(name, asReported(t), value.Blob, func(v []byte) ([]byte, error) {
				if t.Validate(v) != nil {
					return nil, failure.Invalidf(
						"In call to function %s.%s, value 0x%x is not a valid binary representation for type %s",
						Keyspace, name, v, t)
				}
				return v, nil
			})
		}
	}
	return nil
}

// token takes the columns of the table's partition key. Outside a table there is no such function.
func token(table *schema.Table) []*Function {
	if table == nil {
		return nil
	}
	params := make([]*value.Type, len(table.PartitionKey))
	for i, column := range table.PartitionKey {
		params[i] = column.Type
	}
	f := lenient("token", value.Bigint, params, func(args [][]byte) ([]byte, error) {
		for _, arg := range args {
			if arg == nil {
				return nil, nil
			}
		}
		var buffer [64]byte
		return value.FromInt64(int64(mutation.TokenOf(mutation.AppendPartitionKey(buffer[:0], args)))), nil
	})
	f.Generic = true
	return []*Function{f}
}

func toJSON(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	return lenient(name, value.Text, params, func(args [][]byte) ([]byte, error) {
		if isAbsent(params[0], args[0]) {
			return []byte("null"), nil
		}
		return params[0].AppendJSON(nil, args[0]), params[0].CheckJSON(args[0])
	}), nil
}

func fromJSON(name string, _ []*value.Type, receiver *value.Type) (*Function, error) {
	if receiver == nil {
		return nil, failure.Invalidf("%s() cannot be used in the selection clause of a SELECT statement", name)
	}
	var f *Function
	f = unary(name, receiver, value.Text, func(text []byte) ([]byte, error) {
		document, err := value.ParseJSON(string(text))
		if err != nil {
			return nil, f.failed(err)
		}
		v, err := receiver.FromJSON(document)
		if err == nil && v != nil { // Cassandra checks a function's result, though INSERT JSON goes unchecked
			err = receiver.Validate(v)
		}
		if err != nil {
			return nil, f.failf("%v", err)
		}
		return v, nil
	})
	return f, nil
}
