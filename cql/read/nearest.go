package read

import (
	"math"
	"slices"
	"sort"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// MaxNearestRows is Cassandra's greatest LIMIT for a vector search.
const MaxNearestRows = 1000

// A vector index's distances are rough, so it is asked for half as many rows again as the limit, and spareCandidates.
// If too few of them are alive and pass the filter, it is asked for widening times as many.
const (
	spareCandidates = 8
	widening        = 4
)

// search ranks exactly every row that it is given and that passes the filter, and holds only the best so far.
type search struct {
	similarity *function.Function
	arguments  [2][]byte    // a row's vector, and the one sought
	best       []*candidate // the nearest first; among equal scores, the first row read wins
	heldBytes  int
}

// candidate is a row that may be among the nearest.
type candidate struct {
	score float32
	cells []byte
	// err is from its selectors, and counts only if the row stays among the nearest.
	err error
}

func (x *run) startSearch() error {
	column := x.Nearest.Column
	sought, err := x.Nearest.Vector.Evaluate(x.request)
	switch {
	case err != nil:
		return err
	case value.IsUnset(sought):
		return failure.Invalidf("Unsupported unset value for column %s", column.Name)
	case len(sought) == 0:
		return failure.Invalidf("Unsupported null value for column %s", column.Name)
	}
	if err := x.checkSearch(); err != nil {
		return err
	}
	name := [...]string{
		schema.Cosine:     "similarity_cosine",
		schema.DotProduct: "similarity_dot_product",
		schema.Euclidean:  "similarity_euclidean",
	}[x.Where.ANNIndex().Similarity]
	found, err := function.Lookup(name, function.Site{Arguments: []function.Argument{{Type: column.Type}, {Type: column.Type}}})
	if err != nil {
		return err
	}
	x.search = &search{similarity: found[0], arguments: [2][]byte{1: sought}}
	if _, ok := x.search.score(sought); !ok {
		return x.unsearchable()
	}
	return nil
}

// readNearest runs the query until it has a full answer, or has seen every row.
func (x *run) readNearest() error {
	s := x.search
	nearest := &mutation.Nearest{
		Index: x.Where.ANNIndex(), Vector: s.arguments[1], Candidates: x.limit + x.limit/2 + spareCandidates,
	}
	x.query.Nearest = nearest
	for {
		if err := x.request.Read(&x.query, x.visit); err != nil || !nearest.Approximate || len(s.best) == x.limit {
			return err
		}
		s.best, s.heldBytes, nearest.Approximate = nil, 0, false
		nearest.Candidates *= widening
	}
}

func (x *run) checkSearch() error {
	r := x.request
	switch {
	case r.Consistency.IsSerial():
		return failure.Invalidf(
			"Top-K queries can only be run with consistency level ONE/LOCAL_ONE. Consistency level %s was used.", r.Consistency)
	case x.limit == unlimited:
		return failure.Invalidf("Top-K queries must have a limit specified and the limit must be less than the query page size")
	case x.PerPartitionLimit != nil:
		return failure.Invalidf("Top-K queries do not support per-partition limits")
	case x.Grouping != nil:
		return failure.Invalidf("Top-K queries can not be run with aggregation")
	case x.limit > MaxNearestRows:
		return failure.Invalidf(
			"Use of ANN OF in an ORDER BY clause requires a LIMIT that is not greater than %d. LIMIT was %d",
			MaxNearestRows, x.limit)
	}
	if level := r.Consistency; level > protocol.One && level != protocol.LocalOne && level != protocol.NodeLocal {
		x.result.Warnf("Top-K queries can only be run with consistency level ONE / LOCAL_ONE / NODE_LOCAL. "+
			"Consistency level %s was requested. Downgrading the consistency level to ONE.", r.Consistency)
		r.Consistency = protocol.One
	}
	if r.PageSize > 0 && r.PageSize < x.limit {
		x.result.Warnf("Top-K queries do not support paging and the page size is set to %d, which is less than LIMIT %d. "+
			"The page size has been set to %[2]d to match the LIMIT.", r.PageSize, x.limit)
	}
	return nil
}

// unsearchable refuses a vector that nothing can be compared with. Cassandra leaves that to the replica, hence the kind.
func (x *run) unsearchable() error {
	return &failure.Error{
		Kind: failure.ReadFailure,
		Message: "Operation failed - received 0 responses and 1 failures: " +
			"the vector after ANN OF must be finite, and for cosine similarity not all zero",
		Replicas: failure.Replicas{
			Consistency: uint16(x.request.Consistency),
			Required:    1,
			Failed:      []failure.ReplicaFailure{{Address: x.request.Address}},
		},
	}
}

// score reports false for a vector that has no rank: one that is absent, not finite, or under cosine all zero.
func (s *search) score(vector []byte) (float32, bool) {
	if len(vector) == 0 {
		return 0, false
	}
	s.arguments[0] = vector
	result, err := s.similarity.Call(nil, s.arguments[:])
	if err != nil {
		return 0, false
	}
	score := value.ToFloat32(result)
	return score, !math.IsNaN(float64(score))
}

// consider keeps the current row if it is among the nearest so far.
func (x *run) consider() error {
	s := x.search
	score, ok := s.score(x.row.Value(x.Nearest.Column))
	if !ok || len(s.best) == x.limit && score <= s.best[x.limit-1].score {
		return nil
	}
	if len(s.best) == x.limit {
		s.heldBytes -= len(s.best[x.limit-1].cells)
		s.best = s.best[:x.limit-1]
	}
	err := x.writeRow()
	kept := &candidate{score: score, cells: slices.Clone(x.result.Cells), err: err}
	x.result.Cells = x.result.Cells[:0]
	rank := sort.Search(len(s.best), func(i int) bool { return s.best[i].score < score })
	s.best = slices.Insert(s.best, rank, kept)
	s.heldBytes += len(kept.cells)
	return checkResultSize(s.heldBytes)
}

func (x *run) writeNearest() error {
	for _, row := range x.search.best {
		if row.err != nil {
			return row.err
		}
		if err := x.refuseIfTooLarge(); err != nil {
			return err
		}
		x.result.Cells = append(x.result.Cells, row.cells...)
		x.result.RowCount++
	}
	return nil
}
