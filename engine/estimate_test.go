package engine

import (
	"math"
	"testing"

	"github.com/cassd/cassd/engine/mutation"
)

func TestEstimatesAreNearWhateverTheWidth(t *testing.T) {
	for _, shape := range []struct{ partitions, rows int }{{8, enoughKeys + 1}, {300, 50}, {3 * countedPartitions, 1}, {2, 2 * mostKeys}} {
		table := newTable()
		f := newFixture(t, Config{Memory: true}, table)
		for p := range shape.partitions {
			updates := make([]mutation.Update, shape.rows)
			for a := range updates {
				updates[a] = insertion(table, p, a, a, mutation.Stamp{Time: 1})
			}
			f.must(f.apply(updates...))
		}
		f.must(f.Flush())
		partitions, size, err := f.Estimate(table, mutation.MinToken, mutation.MaxToken)
		f.must(err)
		rowBytes := size / int64(shape.partitions*shape.rows)
		if math.Abs(float64(partitions)/float64(shape.partitions)-1) > 0.05 || rowBytes < 30 || rowBytes > 80 {
			t.Errorf("%+v: %d partitions, and %d bytes a row", shape, partitions, rowBytes)
		}
	}
}
