package function

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/value"
)

// operatorNames are the functions behind operatorSymbols.
var operatorNames = []string{Add, Subtract, Multiply, Divide, Modulo}

const operatorSymbols = "+-*/%"

// OperatorName returns the name of the function behind a binary operator.
func OperatorName(symbol byte) string {
	return operatorNames[strings.IndexByte(operatorSymbols, symbol)]
}

// SymbolOf returns the sign of a binary operator, and zero for the name of any other function.
func SymbolOf(name string) byte {
	if i := slices.Index(operatorNames, name); i >= 0 {
		return operatorSymbols[i]
	}
	return 0
}

func (f *Function) failedArithmetic(cause arithmeticError) error {
	if symbol := SymbolOf(f.Name); symbol != 0 {
		return f.failf("the operation '%s %c %s' failed: %v", f.Params[0], symbol, f.Params[1], cause)
	}
	return f.failed(cause)
}

func operators(name string) []*Function {
	symbol, numbers := SymbolOf(name), numberTypes()
	var functions []*Function
	for _, left := range numbers {
		for _, right := range numbers {
			result := widerOf(left, right)
			functions = append(functions,
				strict(name, result, []*value.Type{left, right}, arithmetic(symbol, result, left, right)))
		}
	}
	if name == Add || name == Subtract {
		functions = append(functions, shift(name, value.Timestamp), shift(name, value.Date))
	}
	if name == Add {
		functions = append(functions,
			concatenation(value.Text, value.Text, value.Text), concatenation(value.Text, value.Text, value.ASCII),
			concatenation(value.Text, value.ASCII, value.Text), concatenation(value.ASCII, value.ASCII, value.ASCII))
	}
	return functions
}

func concatenation(result, left, right *value.Type) *Function {
	return strict(Add, result, []*value.Type{left, right}, func(args [][]byte) ([]byte, error) {
		return append(append(make([]byte, 0, len(args[0])+len(args[1])), args[0]...), args[1]...), nil
	})
}

// widerOf returns the type of an operation: as wide as either operand, and with a fraction if either has one.
func widerOf(left, right *value.Type) *value.Type {
	hasFraction := func(t *value.Type) bool { return isFloat(t) || t.Kind == value.KindDecimal }
	size, fraction := max(width(left), width(right)), hasFraction(left) || hasFraction(right)
	numbers := numberTypes()
	return numbers[slices.IndexFunc(numbers, func(t *value.Type) bool {
		return width(t) == size && hasFraction(t) == fraction
	})]
}

func arithmetic(symbol byte, result, left, right *value.Type) body {
	return func(args [][]byte) ([]byte, error) {
		a, b := args[0], args[1]
		switch result.Kind {
		case value.KindFloat: // a double has so many more bits that rounding twice changes nothing
			x, y := float64(toFloat32(left, a)), float64(toFloat32(right, b))
			return fromFloat(result, withKnownNaN(onFloats(symbol, x, y), x, y)), nil
		case value.KindDouble:
			x, y := toFloat64(left, a), toFloat64(right, b)
			return fromFloat(result, withKnownNaN(onFloats(symbol, x, y), x, y)), nil
		case value.KindVarint:
			return onVarints(symbol, value.ToBigInt(a), value.ToBigInt(b))
		case value.KindDecimal:
			x, err := decimalOperand(left, a)
			if err != nil {
				return nil, err
			}
			y, err := decimalOperand(right, b)
			if err != nil {
				return nil, err
			}
			return encoded(onDecimals(symbol, x, y))
		}
		return onIntegers(symbol, result, value.ToInt64(a), value.ToInt64(b))
	}
}

func encoded(d decimal, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return d.encode()
}

// decimalOperand takes every number of fixed width through a double, as Cassandra does. So the int 1 is 1.0, and a
// large bigint loses digits.
func decimalOperand(t *value.Type, v []byte) (decimal, error) {
	if width(t) == unbounded {
		return exactDecimal(t, v), nil
	}
	return printedDecimal(value.Double, toFloat64(t, v))
}

func onIntegers(symbol byte, result *value.Type, a, b int64) ([]byte, error) {
	switch {
	case symbol == '+':
		return wrap(result, a+b), nil
	case symbol == '-':
		return wrap(result, a-b), nil
	case symbol == '*':
		return wrap(result, a*b), nil
	case b == 0:
		return nil, errDivideByZero
	case symbol == '/':
		return wrap(result, a/b), nil
	}
	return wrap(result, a%b), nil
}

func onFloats(symbol byte, a, b float64) float64 {
	switch symbol {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	case '/':
		return a / b
	}
	return math.Mod(a, b)
}

func onVarints(symbol byte, a, b *big.Int) ([]byte, error) {
	switch {
	case symbol == '+':
		return fromBigInt(a.Add(a, b))
	case symbol == '-':
		return fromBigInt(a.Sub(a, b))
	case symbol == '*':
		return fromBigInt(a.Mul(a, b))
	case b.Sign() == 0:
		return nil, errBigDivideByZero
	case symbol == '/':
		return fromBigInt(a.Quo(a, b))
	}
	return fromBigInt(a.Rem(a, b))
}

func onDecimals(symbol byte, a, b decimal) (decimal, error) {
	switch symbol {
	case '+':
		return a.plusRounded(b), nil
	case '-':
		return a.plusRounded(b.negated()), nil
	case '*':
		product := a.times(b).rounded(maxPrecision, halfUp)
		if a.isZero() { // Java lets only a zero on the left have a scale that is out of range
			product.scale = min(max(product.scale, math.MinInt32), math.MaxInt32)
		}
		return product, nil
	case '/':
		return a.quotient(b)
	}
	return a.remainder(b)
}
