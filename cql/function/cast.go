package function

import (
	"math/big"

	"github.com/cassd/cassd/engine/value"
)

// casts returns the functions that CAST other types to one.
func casts(to *value.Type) []*Function {
	var functions []*Function
	add := func(convert func(from *value.Type, v []byte) ([]byte, error), sources ...*value.Type) {
		for _, from := range sources {
			if from.Kind != to.Kind {
				compute := func(v []byte) ([]byte, error) { return convert(from, v) }
				functions = append(functions, unary(CastPrefix+to.String(), to, from, compute))
			}
		}
	}
	switch {
	case to.IsString():
		format := func(from *value.Type, v []byte) ([]byte, error) { return value.FromString(from.Format(v)), nil }
		add(format, numberTypes()...)
		add(format, value.ASCII, value.Inet, value.Boolean, value.TimeUUID, value.Timestamp, value.Date, value.Time,
			value.UUID)
	case to.Kind == value.KindDate || to.Kind == value.KindTimestamp:
		add(func(from *value.Type, v []byte) ([]byte, error) { return fromMillis(to, toMillis(from, v)), nil },
			value.TimeUUID, value.Timestamp, value.Date)
	case to.IsNumeric() && to.Kind != value.KindCounter:
		add(func(from *value.Type, v []byte) ([]byte, error) { return castNumber(to, from, v) }, numberTypes()...)
	}
	return functions
}

func castNumber(to, from *value.Type, v []byte) ([]byte, error) {
	switch {
	case to.Kind == value.KindFloat:
		return value.FromFloat32(toFloat32(from, v)), nil
	case to.Kind == value.KindDouble:
		return fromFloat(to, toFloat64(from, v)), nil
	case to.Kind == value.KindDecimal && isFloat(from):
		return encoded(printedDecimal(from, toFloat64(from, v)))
	case to.Kind == value.KindDecimal:
		return exactDecimal(from, v).encode()
	case to.Kind == value.KindVarint: // Cassandra goes through a bigint, and so loses the high digits
		if from.Kind == value.KindDecimal {
			if _, err := exactDecimal(from, v).whole(); err != nil {
				return nil, err
			}
		}
		narrow, err := castNumber(value.Bigint, from, v)
		if err != nil {
			return nil, err
		}
		return value.FromBigInt(big.NewInt(value.ToInt64(narrow))), nil
	case isFloat(from):
		return truncate(to, toFloat64(from, v)), nil
	case from.Kind == value.KindDecimal:
		n, err := exactDecimal(from, v).lowBits()
		return wrap(to, n), err
	}
	return wrap(to, value.ToInt64(v[max(len(v)-8, 0):])), nil
}
