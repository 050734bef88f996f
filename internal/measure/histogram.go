package measure

import (
	"math"
	"math/bits"
	"sync/atomic"
)

// Each doubling of the value is cut into four buckets, so a bucket's bound is less than 25% above anything in it.
// Values above 2^maxBits, which is 18 minutes in nanoseconds or a terabyte, share the last bucket.
const (
	splitBits = 2
	maxBits   = 40
	buckets   = (maxBits-splitBits+1)<<splitBits + 1
)

// Histogram counts values that are not negative. The zero value is empty. It is safe for concurrent use.
type Histogram struct {
	sum    atomic.Int64
	counts [buckets]atomic.Int64
}

// Add counts a value.
func (h *Histogram) Add(value int64) {
	h.sum.Add(value)
	h.counts[bucketOf(value)].Add(1)
}

func bucketOf(value int64) int {
	if value <= 0 {
		return 0
	}
	below := uint64(min(value, 1<<maxBits) - 1)
	shift := max(bits.Len64(below)-splitBits-1, 0)
	return 1 + shift<<splitBits + int(below>>shift)
}

// boundOf returns the greatest value in a bucket.
func boundOf(bucket int) int64 {
	shift := max((bucket-1)>>splitBits-1, 0)
	return int64(bucket-shift<<splitBits) << shift
}

// Distribution is a Histogram at one point in time.
type Distribution struct {
	Count, Sum int64
	counts     [buckets]int64
}

// Read returns what has been counted.
func (h *Histogram) Read() *Distribution {
	d := &Distribution{Sum: h.sum.Load()}
	for i := range h.counts {
		d.counts[i] = h.counts[i].Load()
		d.Count += d.counts[i]
	}
	return d
}

// Without returns what is left when a part of the values is taken out.
func (d *Distribution) Without(part *Distribution) *Distribution {
	rest := &Distribution{Count: d.Count - part.Count, Sum: d.Sum - part.Sum}
	for i := range d.counts {
		rest.counts[i] = d.counts[i] - part.counts[i]
	}
	return rest
}

// Mean is NaN if nothing was counted.
func (d *Distribution) Mean() float64 { return float64(d.Sum) / float64(d.Count) }

// Quantile returns the bound of the bucket that holds a quantile from 0 to 1, or zero if nothing was counted.
func (d *Distribution) Quantile(q float64) int64 {
	rank := max(int64(math.Ceil(q*float64(d.Count))), 1)
	for i, count := range d.counts {
		if rank -= count; rank <= 0 {
			return boundOf(i)
		}
	}
	return 0
}

// UpTo returns how many values were at most a power of two.
func (d *Distribution) UpTo(powerOfTwo int64) (total int64) {
	for _, count := range d.counts[:bucketOf(powerOfTwo)+1] {
		total += count
	}
	return total
}
