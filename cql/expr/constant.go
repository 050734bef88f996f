package expr

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

func bindConstant(c *syntax.Constant, receiver resultset.Column) (Term, error) {
	t := receiver.Type
	if !takesConstant(t, c.Kind) {
		return nil, failure.Invalidf(`Invalid %s constant (%s) for "%s" of type %s`, c.Kind, c.Text, receiver.Name, t)
	}
	if c.Kind != syntax.HexConstant {
		v, err := t.Parse(c.Text)
		return Constant(v), err
	}
	v, err := value.Blob.Parse(c.Text)
	if err != nil {
		return nil, err
	}
	return Constant(v), t.Validate(v)
}

// takers has the native types that take each kind of constant.
var takers = [...][]value.Kind{
	syntax.StringConstant: {value.KindASCII, value.KindText, value.KindInet, value.KindDate, value.KindTime, value.KindTimestamp},
	syntax.IntegerConstant: {
		value.KindTinyint, value.KindSmallint, value.KindInt, value.KindBigint, value.KindCounter, value.KindVarint,
		value.KindFloat, value.KindDouble, value.KindDecimal, value.KindDate, value.KindTime, value.KindTimestamp, value.KindDuration,
	},
	syntax.FloatConstant:    {value.KindFloat, value.KindDouble, value.KindDecimal},
	syntax.BooleanConstant:  {value.KindBoolean},
	syntax.DurationConstant: {value.KindDuration},
	syntax.UUIDConstant:     {value.KindUUID, value.KindTimeUUID},
	syntax.HexConstant:      {value.KindBlob, value.KindTinyint},
}

// takesConstant reports whether a type takes constants of a kind. The text must still parse.
func takesConstant(t *value.Type, kind syntax.ConstantKind) bool {
	return slices.Contains(takers[kind], t.Kind) || t.Kind == value.KindTuple || t.Kind == value.KindCustom
}

// constantType returns the type that a constant prefers when a call leaves it the choice.
func constantType(c *syntax.Constant) *value.Type {
	switch c.Kind {
	case syntax.StringConstant:
		if strings.ContainsFunc(c.Text, func(r rune) bool { return r >= utf8.RuneSelf }) {
			return value.Text
		}
		return value.ASCII
	case syntax.IntegerConstant:
		return integerType(c.Text)
	case syntax.FloatConstant:
		return floatType(c.Text)
	case syntax.BooleanConstant:
		return value.Boolean
	case syntax.DurationConstant:
		return value.Duration
	case syntax.UUIDConstant:
		return value.UUID
	default:
		return value.Tinyint // not blob: in Cassandra, to_json(0x01) is 1
	}
}

func integerType(text string) *value.Type {
	n, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err != nil:
		return value.Varint
	case n < math.MinInt32 || n > math.MaxInt32:
		return value.Bigint
	default:
		return value.Int
	}
}

// floatType is double unless a double would lose some of the digits.
func floatType(text string) *value.Type {
	written, err := value.Decimal.Parse(text)
	if err != nil {
		return value.Double // NaN or an infinity
	}
	nearest, err := value.Double.Parse(text)
	if err != nil {
		return value.Decimal
	}
	kept, err := value.Decimal.Parse(value.Double.Format(nearest))
	if err != nil || value.Decimal.Compare(written, kept) != 0 {
		return value.Decimal
	}
	return value.Double
}
