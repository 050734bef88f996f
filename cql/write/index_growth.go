package write

import (
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// termCounter returns the number of entries that an index makes of a text that it splits.
type termCounter func(analysis schema.Analysis, text []byte) int

// checkIndexGrowth bounds the entries that a request adds to indexes. Each repeats its row's key, so a long key beside
// many words or elements would otherwise make gigabytes of a small request. Texts are split only if their length leaves doubt.
func checkIndexGrowth(updates []mutation.Update) error {
	atMost := func(_ schema.Analysis, text []byte) int { return len(text) }
	exactly := func(analysis schema.Analysis, text []byte) int { return len(filter.DistinctTerms(analysis, text)) }
	if entriesFit(updates, atMost) || entriesFit(updates, exactly) {
		return nil
	}
	return failure.Invalidf("A request may add at most %d bytes to indexes, where each word or element repeats its row's key: "+
		"split the request, or shorten the key", maxRequestBytes)
}

func entriesFit(updates []mutation.Update, countTerms termCounter) bool {
	const perEntry = 16 // beside its term and its row's key
	var size int64
	for i := range updates {
		update := &updates[i]
		for _, index := range update.Table.Indexes {
			column := update.Table.ColumnByID(index.Column)
			for row := range rowsOf(update) {
				keyBytes := len(update.Key.Bytes) + value.TotalSize(row.Clustering)
				size += int64(countEntries(index, column, row, countTerms)) * int64(perEntry+keyBytes)
				if size > maxRequestBytes {
					return false
				}
			}
		}
	}
	return true
}

// countEntries passes over the one entry of a key column, which is no larger than what checkGrowth has counted.
func countEntries(index *schema.Index, column *schema.Column, row *mutation.Row, countTerms termCounter) int {
	switch cells := row.CellsOf(column.ID); {
	case index.Analysis.Tokenizer == schema.Untokenized:
		return len(cells)
	case column.Kind == schema.Clustering:
		return countTerms(index.Analysis, partAt(row.Clustering, column.Position))
	case len(cells) == 0:
		return 0
	default:
		return countTerms(index.Analysis, cells[0].Value)
	}
}
