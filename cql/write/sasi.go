package write

import (
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/filter"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// maxSASITermBytes is the size of the largest term that Cassandra's SASI holds.
const maxSASITermBytes = 1023

// warnOfLongTerms tells of a term that is indexed here, and that Cassandra would leave out without a word.
func warnOfLongTerms(r *request.Request, update *mutation.Update, index *schema.Index) {
	column, largest := update.Table.ColumnByID(index.Column), 0
	measure := func(v []byte) {
		if len(v) <= maxSASITermBytes {
			return
		}
		for term := range filter.Terms(index.Analysis, v) {
			largest = max(largest, len(term))
		}
	}
	for row := range rowsOf(update) {
		if column.Kind == schema.Clustering {
			measure(partAt(row.Clustering, column.Position))
		}
		for _, cell := range row.CellsOf(column.ID) {
			measure(cell.Value)
		}
	}
	if largest > maxSASITermBytes {
		r.Result.Warnf("A term of column '%s' has size %d. Cassandra leaves a term above %d bytes out of index %s, "+
			"so queries there will not find it.", column.Name, largest, maxSASITermBytes, index.Name)
	}
}
