package function

import (
	"crypto"
	_ "crypto/md5" // these register the hashes in digests
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha3"
	_ "crypto/sha512"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// maxDefaultBytes bounds the value of mask_default, which nested vectors could otherwise make as large as they like.
const maxDefaultBytes = 16 << 20

// Mask returns a function that applies a column's mask to one of its values.
func Mask(column *schema.Column) (func(v []byte) ([]byte, error), error) {
	mask := column.Mask
	if mask.Keyspace != "" {
		return userMask(column), nil
	}
	site := Site{Arguments: []Argument{{Type: column.Type, Text: column.Name}}}
	for _, t := range mask.ArgumentTypes {
		site.Arguments = append(site.Arguments, Argument{Type: t})
	}
	candidates, err := Lookup(mask.Function, site)
	if err != nil {
		return nil, err
	}
	if len(candidates) != 1 || !candidates[0].Masks {
		return nil, failure.Invalidf("Not-masking function %s() cannot be used for masking table columns", mask.Function)
	}
	return func(v []byte) ([]byte, error) {
		return candidates[0].Call(nil, append([][]byte{v}, mask.Arguments...))
	}, nil
}

func masking(name string, result *value.Type, params []*value.Type, compute body) (*Function, error) {
	f := lenient(name, result, params, compute)
	f.Masks = true
	return f, nil
}

func maskNull(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	return masking(name, params[0], params, func([][]byte) ([]byte, error) { return nil, nil })
}

func maskReplace(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	return masking(name, params[0], params, func(args [][]byte) ([]byte, error) { return args[1], nil })
}

func maskDefault(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	v, err := defaultOf(params[0])
	if err != nil {
		return nil, err
	}
	return masking(name, params[0], params, func([][]byte) ([]byte, error) { return v, nil })
}

func defaultOf(t *value.Type) ([]byte, error) {
	switch t.Kind {
	case value.KindASCII, value.KindText:
		return []byte("****"), nil
	case value.KindBoolean:
		return value.FromBool(false), nil
	case value.KindDate:
		return value.FromDays(0), nil
	case value.KindDuration:
		return value.FromDuration(0, 0, 0), nil
	case value.KindInet:
		return make([]byte, 4), nil
	case value.KindTime, value.KindTimestamp:
		return value.FromInt64(0), nil
	case value.KindTimeUUID:
		return value.MinTimeUUID(0), nil
	case value.KindList, value.KindSet, value.KindMap:
		return t.Join(nil), nil
	case value.KindTuple, value.KindUser, value.KindVector:
		return defaultOfParts(t)
	}
	switch {
	case t.IsNumeric():
		return t.Parse("0")
	case t.Kind == value.KindBlob || t.Equal(value.Empty):
		return []byte{}, nil
	}
	return make([]byte, 16), nil // the other kinds of UUID
}

func defaultOfParts(t *value.Type) ([]byte, error) {
	var parts [][]byte
	copies, size := max(t.Dimension, 1), 0
	for _, param := range t.Params {
		part, err := defaultOf(param)
		if err != nil {
			return nil, err
		}
		if size += copies * (len(part) + 4); size > maxDefaultBytes {
			return nil, failure.Invalidf("The masked value of type %s is larger than %d bytes", t, maxDefaultBytes)
		}
		for range copies {
			parts = append(parts, part)
		}
	}
	return t.Join(parts), nil
}

// maskPart builds mask_inner and mask_outer. Like Java, they count UTF-16 code units.
func maskPart(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	t, hidesInner := params[0], name == "mask_inner"
	signature := []*value.Type{t, value.Int, value.Int, value.Text}[:len(params)]
	return masking(name, t, signature, func(args [][]byte) ([]byte, error) {
		padding := []uint16{'*'}
		if len(args) == 4 && args[3] != nil {
			if padding = codeUnits(args[3]); len(padding) != 1 {
				return nil, failure.Invalidf(
					"The padding argument for function %s.%s should be single-character, but '%s' has %d characters.",
					Keyspace, name, args[3], len(padding))
			}
		}
		if len(args[0]) == 0 {
			return args[0], nil
		}
		units := codeUnits(args[0])
		first, last := value.ToInt32(args[1]), int32(len(units))-1-value.ToInt32(args[2])
		for i := range units {
			if isInner := int32(i) >= first && int32(i) <= last; isInner == hidesInner {
				units[i] = padding[0]
			}
		}
		return fromCodeUnits(t, units), nil
	})
}

func codeUnits(text []byte) []uint16 { return utf16.Encode([]rune(string(text))) }

// fromCodeUnits encodes text, with a question mark for half a surrogate pair and for whatever t cannot hold.
func fromCodeUnits(t *value.Type, units []uint16) []byte {
	text := make([]byte, 0, len(units))
	for i := 0; i < len(units); i++ {
		r := rune(units[i])
		if i+1 < len(units) {
			if pair := utf16.DecodeRune(r, rune(units[i+1])); pair != unicode.ReplacementChar {
				r = pair
				i++
			}
		}
		if utf16.IsSurrogate(r) || t.Kind == value.KindASCII && r > unicode.MaxASCII {
			r = '?'
		}
		text = utf8.AppendRune(text, r)
	}
	return text
}

func maskHash(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	signature := []*value.Type{params[0], value.Text}[:len(params)]
	return masking(name, value.Blob, signature, func(args [][]byte) ([]byte, error) {
		algorithm := "SHA-256"
		if len(args) == 2 && args[1] != nil {
			algorithm = string(args[1])
		}
		hash, known := digests[strings.ToUpper(algorithm)]
		switch {
		case strings.EqualFold(algorithm, "MD2"):
			return nil, failure.Invalidf("Hash algorithm MD2 is not supported by cassd")
		case !known:
			return nil, failure.Invalidf("Hash algorithm not found: %s", algorithm)
		case args[0] == nil:
			return nil, nil
		}
		digest := hash.New()
		digest.Write(args[0])
		return digest.Sum(nil), nil
	})
}

// digests has the algorithms by Java's names.
var digests = map[string]crypto.Hash{
	"MD5": crypto.MD5,
	"SHA": crypto.SHA1, "SHA1": crypto.SHA1, "SHA-1": crypto.SHA1,
	"SHA224": crypto.SHA224, "SHA-224": crypto.SHA224, "SHA256": crypto.SHA256, "SHA-256": crypto.SHA256,
	"SHA384": crypto.SHA384, "SHA-384": crypto.SHA384, "SHA512": crypto.SHA512, "SHA-512": crypto.SHA512,
	"SHA512/224": crypto.SHA512_224, "SHA-512/224": crypto.SHA512_224,
	"SHA512/256": crypto.SHA512_256, "SHA-512/256": crypto.SHA512_256,
	"SHA3-224": crypto.SHA3_224, "SHA3-256": crypto.SHA3_256, "SHA3-384": crypto.SHA3_384, "SHA3-512": crypto.SHA3_512,
}
