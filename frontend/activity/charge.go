package activity

import (
	"math"

	"github.com/cassd/cassd/cql/request"
)

// Charge estimates a request's work in Cosmos DB's request units. docs/reference/advisor.md explains the weights.
func Charge(w *request.Work) float64 {
	const kibibyte = 1024.0
	read := 0.9*float64(w.PartitionsRead) + 0.01*float64(w.Read.LiveRows+w.Read.Tombstones) +
		0.09*float64(w.Read.Bytes)/kibibyte
	written := 5*float64(w.RowsWritten) + 0.5*float64(w.BytesWritten)/kibibyte
	return math.Round(max(1, read+written)*100) / 100
}
