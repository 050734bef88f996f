package measure

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestHistogramAgreesWithSortedValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		values := make([]int64, 1+random.IntN(50))
		var h Histogram
		for i := range values {
			values[i] = random.Int64N(1<<random.IntN(maxBits+1) + 1)
			h.Add(values[i])
		}
		slices.Sort(values)
		d := h.Read()
		for _, q := range []float64{0, 0.5, 0.99, 1} {
			exact := values[max(int(math.Ceil(q*float64(len(values))))-1, 0)]
			if got := d.Quantile(q); got < exact || got > exact+exact/4 {
				t.Fatalf("quantile %v is %d, and exactly %d", q, got, exact)
			}
		}
		bound := int64(1) << random.IntN(maxBits+1)
		if within, _ := slices.BinarySearch(values, bound+1); d.UpTo(bound) != int64(within) {
			t.Fatalf("%d values are up to %d, not %d", within, bound, d.UpTo(bound))
		}
	}
}

func TestHugeValuesShareTheLastBucket(t *testing.T) {
	var h Histogram
	h.Add(math.MaxInt64)
	if got := h.Read().Quantile(1); got != 1<<maxBits {
		t.Fatal(got)
	}
}

func TestRecentReadsForgetOldMinutes(t *testing.T) {
	at := func(minutes int) Instant { return Instant(time.Duration(minutes) * time.Minute) }
	var table Table
	table.AddRead(at(0), at(0), 100, 50)
	table.AddRead(at(3), at(3), 2, 0)
	expect := func(minutes int, want RecentReads) {
		t.Helper()
		if got := table.Recent(at(minutes)); got != want {
			t.Errorf("after %d minutes: %+v, want %+v", minutes, got, want)
		}
	}
	expect(4, RecentReads{Reads: 2, Rows: 102, Tombstones: 50, MaxRows: 100, MaxTombstones: 50})
	expect(5, RecentReads{Reads: 1, Rows: 2, MaxRows: 2})
	table.AddRead(at(5), at(5), 3, 1)
	expect(5, RecentReads{Reads: 2, Rows: 5, Tombstones: 1, MaxRows: 3, MaxTombstones: 1})
	expect(10, RecentReads{})
}

// BenchmarkRead is all the counting that one SELECT causes.
func BenchmarkRead(b *testing.B) {
	table, requests := new(Table), new(Requests)
	b.ReportAllocs()
	for b.Loop() {
		began := Now()
		table.AddRead(Now(), Now(), 1, 0)
		requests.Nanos[KeyRead].Add(int64(Now() - began))
	}
}
