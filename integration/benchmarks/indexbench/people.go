package main

import (
	"fmt"
	"math/rand/v2"
)

const (
	teamSize = 10
	// lookupRatio is how many times as fast as Cassandra's a lookup must be.
	lookupRatio = 3
)

// people is the table for lookups. Each kind of index has a column whose values are unique, and one whose values
// teamSize rows share.
type people struct{ count int }

func (p people) teams() int { return p.count / teamSize }

func email(id int) string { return fmt.Sprintf("person%d@example.com", id) }

func (p people) table() table {
	const name = keyspace + ".people"
	return table{
		name: name, rows: p.teams() * teamSize, writers: 8, batch: 10, // Cassandra logs a warning for a larger batch
		schema: []string{
			"CREATE TABLE " + name + " (id int PRIMARY KEY, sai_email text, sai_team int, email text, team int, note text)",
			"CREATE INDEX ON " + name + " (sai_email) USING 'sai'",
			"CREATE INDEX ON " + name + " (sai_team) USING 'sai'",
			"CREATE INDEX ON " + name + " (email)",
			"CREATE INDEX ON " + name + " (team)",
		},
		insert: "INSERT INTO " + name + " (id, sai_email, sai_team, email, team, note) VALUES (?, ?, ?, ?, ?, ?)",
		row: func(id int) []any {
			note := fmt.Sprintf("%064x", rand.NewPCG(uint64(id), 0).Uint64())
			return []any{id, email(id), id % p.teams(), email(id), id % p.teams(), note}
		},
	}
}

func (p people) workloads() []workload {
	byEmail := func(random *rand.Rand) (any, []int) {
		id := random.IntN(p.teams() * teamSize)
		return email(id), []int{id}
	}
	byTeam := func(random *rand.Rand) (any, []int) {
		team, members := random.IntN(p.teams()), make([]int, teamSize)
		for i := range members {
			members[i] = team + i*p.teams()
		}
		return team, members
	}
	lookup := func(name, column string, draw func(*rand.Rand) (any, []int)) workload {
		statement := "SELECT id, note FROM " + keyspace + ".people WHERE " + column + " = ?"
		return workload{name: name, statement: statement, draw: draw, leastRatio: lookupRatio, leastRecall: 1}
	}
	return []workload{
		lookup("SAI, 1 row", "sai_email", byEmail),
		lookup("SAI, 10 rows", "sai_team", byTeam),
		lookup("secondary index, 1 row", "email", byEmail),
		lookup("secondary index, 10 rows", "team", byTeam),
	}
}
