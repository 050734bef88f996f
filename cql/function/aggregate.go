package function

import (
	"math"
	"math/big"

	"github.com/cassd/cassd/engine/value"
)

func aggregate(name string, result, param *value.Type, start func() Aggregate) *Function {
	return &Function{Name: name, Params: []*value.Type{param}, Result: result, Pure: true, NewAggregate: start}
}

type counter struct {
	countsNulls bool
	count       int64
}

func (c *counter) Add(v []byte) error {
	if v != nil || c.countsNulls {
		c.count++
	}
	return nil
}

func (c *counter) Result() []byte { return value.FromInt64(c.count) }

// extreme keeps the first of the least or of the greatest values.
type extreme struct {
	t      *value.Type
	better int // what Compare gives for a value that displaces best
	best   []byte
}

func extremeOfRows(name string, params []*value.Type, _ *value.Type) (*Function, error) {
	return aggregate(name, params[0], params[0], extremum(name, params[0])), nil
}

// extremum starts min or max.
func extremum(name string, t *value.Type) func() Aggregate {
	if name == "min" {
		return func() Aggregate { return &extreme{t: t, better: -1} }
	}
	return func() Aggregate { return &extreme{t: t, better: 1} }
}

func (e *extreme) Add(v []byte) error {
	if v != nil && (e.best == nil || e.t.Compare(v, e.best) == e.better) {
		e.best = append([]byte{}, v...)
	}
	return nil
}

func (e *extreme) Result() []byte { return e.best }

// total is what the sums and averages share. They skip null and the empty value, and are zero if nothing is left.
type total struct {
	t         *value.Type
	isAverage bool
	count     int64
}

// summation starts sum or avg.
func summation(name string, t *value.Type) func() Aggregate {
	start := total{t: t, isAverage: name == "avg"}
	return func() Aggregate {
		switch {
		case isFloat(t):
			return &floatTotal{total: start}
		case t.Kind == value.KindDecimal:
			return &decimalTotal{total: start, state: decimalOf(0)}
		}
		return &integerTotal{total: start}
	}
}

func (t *total) failed(cause error) error {
	f := aggregate("sum", t.t, t.t, nil)
	if t.isAverage {
		f.Name = "avg"
	}
	return f.failed(cause)
}

// integerTotal adds exactly. So a sum wraps only at the end, and an average never does.
type integerTotal struct {
	total
	sum, term big.Int
}

func (t *integerTotal) Add(v []byte) error {
	switch {
	case len(v) == 0:
		return nil
	case len(v) <= 8:
		t.sum.Add(&t.sum, t.term.SetInt64(value.ToInt64(v)))
	default:
		t.sum.Add(&t.sum, value.ToBigInt(v))
	}
	t.count++
	if t.sum.BitLen() >= 8*value.MaxNumberBytes {
		return t.failed(errTooManyDigits)
	}
	return nil
}

func (t *integerTotal) Result() []byte {
	result := &t.sum
	if t.isAverage && t.count > 0 {
		result = new(big.Int).Quo(result, big.NewInt(t.count))
	}
	v := value.FromBigInt(result)
	if t.t.Kind == value.KindVarint {
		return v
	}
	return wrap(t.t, value.ToInt64(v[max(len(v)-8, 0):]))
}

// decimalTotal keeps an exact sum, or a running average that is rounded to its scale at each step.
type decimalTotal struct {
	total
	state decimal
}

func (t *decimalTotal) Add(v []byte) error {
	if len(v) == 0 {
		return nil
	}
	t.count++
	next, err := t.next(exactDecimal(t.t, v))
	if err == nil && next.unscaled.BitLen() >= 8*(value.MaxNumberBytes-4) {
		err = errTooManyDigits
	}
	if err != nil {
		return t.failed(err)
	}
	t.state = next
	return nil
}

func (t *decimalTotal) next(term decimal) (decimal, error) {
	if !t.isAverage {
		return t.state.plus(term)
	}
	difference, err := term.plus(t.state.negated())
	if err != nil {
		return decimal{}, err
	}
	step, err := difference.over(decimalOf(t.count), difference.scale, halfEven)
	if err != nil {
		return decimal{}, err
	}
	return t.state.plus(step)
}

func (t *decimalTotal) Result() []byte {
	return value.FromDecimal(t.state.unscaled, int32(t.state.scale))
}

// floatTotal is Kahan's compensated sum, in doubles. An average whose sum overflows goes on in decimals.
type floatTotal struct {
	total
	sum, compensation float64
	plain             float64 // tells an infinite sum from NaN, which the compensation cannot
	overflowed        *decimal
}

func (t *floatTotal) Add(v []byte) error {
	if len(v) == 0 {
		return nil
	}
	t.count++
	term := toFloat64(t.t, v)
	if t.overflowed != nil {
		return t.addExactly(term)
	}
	before, corrected := t.sum, term-t.compensation
	t.plain += term
	t.sum += corrected
	t.compensation = (t.sum - before) - corrected
	if t.isAverage && math.IsInf(t.sum, 0) && !math.IsInf(term, 0) {
		t.overflowed = &decimal{new(big.Int), math.MinInt32} // a zero that does not raise the sum's scale
		return t.addExactly(before, term)
	}
	return nil
}

func (t *floatTotal) addExactly(terms ...float64) error {
	for _, term := range terms {
		d, err := printedDecimal(value.Double, term)
		if err != nil {
			return t.failed(err)
		}
		*t.overflowed = t.overflowed.plusUnchecked(d)
	}
	return nil
}

func (t *floatTotal) Result() []byte {
	if sum := t.overflowed; sum != nil {
		average := decimal{divideRounding(sum.unscaled, big.NewInt(t.count), halfEven), sum.scale}
		return fromFloat(t.t, average.float(64))
	}
	result := t.sum + t.compensation // Kahan would subtract, but Cassandra adds
	if math.IsNaN(result) && math.IsInf(t.plain, 0) {
		result = t.plain
	}
	if t.isAverage && t.count > 0 {
		result /= float64(t.count)
	}
	return fromFloat(t.t, result)
}
