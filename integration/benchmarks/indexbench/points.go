package main

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"

	"github.com/gocql/gocql"
)

const (
	nearest      = 10
	searchRecall = 0.95
	// searches is how many different vectors are sought. They are drawn as the stored ones are, but are not among them.
	searches = 300
)

// points is the table for searches: vectors of length one, in Gaussian clusters around Gaussian centres.
// At that length the dot product ranks as the cosine does, and it costs Cassandra less.
type points struct {
	count, dimension, clusters int
	spread                     float64

	stored, sought []vector
}

type vector []float32

// MarshalCQL stands in for the vector type, which this driver lacks.
func (v vector) MarshalCQL(gocql.TypeInfo) ([]byte, error) {
	return binary.Append(nil, binary.BigEndian, []float32(v))
}

func (v vector) dot(other vector) (sum float64) {
	for i, component := range v {
		sum += float64(component) * float64(other[i])
	}
	return sum
}

func (p *points) generate() {
	random := rand.New(rand.NewPCG(1, 2))
	around := func(centre vector, deviation float64) vector {
		v := slices.Clone(centre)
		for i := range v {
			v[i] += float32(deviation * random.NormFloat64())
		}
		return v
	}
	centres := make([]vector, p.clusters)
	for i := range centres {
		centres[i] = around(make(vector, p.dimension), 1)
	}
	all := make([]vector, p.count+searches)
	for i := range all {
		all[i] = around(centres[random.IntN(p.clusters)], p.spread)
		length := float32(math.Sqrt(all[i].dot(all[i])))
		for j := range all[i] {
			all[i][j] /= length
		}
	}
	p.stored, p.sought = all[:p.count], all[p.count:]
}

func (p *points) table() table {
	const name = keyspace + ".points"
	return table{
		// Cassandra fails inserts into a vector index when more are in flight than it has cores, those of a batch included.
		name: name, rows: p.count, writers: min(2, runtime.NumCPU()), batch: 1,
		schema: []string{
			fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, note text, v vector<float, %d>)", name, p.dimension),
			"CREATE INDEX ON " + name + " (v) USING 'sai' WITH OPTIONS = {'similarity_function': 'dot_product'}",
		},
		insert: "INSERT INTO " + name + " (id, note, v) VALUES (?, ?, ?)",
		row:    func(id int) []any { return []any{id, fmt.Sprint("point ", id), p.stored[id]} },
	}
}

func (p *points) workload() workload {
	answers := sync.OnceValue(p.exactAnswers)
	return workload{
		name:      fmt.Sprint("nearest ", nearest),
		statement: fmt.Sprintf("SELECT id, note FROM %s.points ORDER BY v ANN OF ? LIMIT %d", keyspace, nearest),
		draw: func(random *rand.Rand) (any, []int) {
			i := random.IntN(searches)
			return p.sought[i], answers()[i]
		},
		leastRatio: 1, leastRecall: searchRecall,
	}
}

// exactAnswers compares each vector sought with every stored one.
func (p *points) exactAnswers() [][]int {
	answers, similarity := make([][]int, searches), make([]float64, p.count)
	for i, sought := range p.sought {
		var best []int
		for id, stored := range p.stored {
			if similarity[id] = sought.dot(stored); len(best) < nearest || similarity[id] > similarity[best[nearest-1]] {
				best = append(best, id)
				slices.SortFunc(best, func(a, b int) int { return cmp.Compare(similarity[b], similarity[a]) })
				best = best[:min(len(best), nearest)]
			}
		}
		answers[i] = best
	}
	return answers
}
