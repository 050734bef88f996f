package main

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/cassd/cassd/engine/value"
)

const (
	valueBytes = 100
	insertRow  = "INSERT INTO ks.rows (k, c, v) VALUES (?, ?, ?)"
	allRows    = "SELECT * FROM ks.rows"
)

var schema = []string{
	"CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
	"CREATE TABLE ks.rows (k int, c int, v blob, l list<int>, PRIMARY KEY (k, c))",
	"CREATE TABLE ks.counters (k int PRIMARY KEY, n counter)",
}

// job writes something of a size, and then reads it, which must give that size back.
type job struct {
	name      string
	usualSize int
	write     func(s *session, size int) error
	read      func(s *session, size int) (int, error)
}

var jobs = []job{
	{"rows", 1_000_000, repeating(insertRow, func(i int) [][]byte { return row(i, 0) }), counting(allRows)},
	{"rows in a partition", 100_000, repeating(insertRow, func(i int) [][]byte { return row(0, i) }), counting(allRows)},
	{
		"appends to a list", 10_000,
		repeating("UPDATE ks.rows SET l = l + ? WHERE k = 0 AND c = 0",
			func(i int) [][]byte { return [][]byte{value.ListOf(value.Int).Join(ints(i))} }),
		number("SELECT CAST(collection_count(l) AS bigint) FROM ks.rows"),
	},
	{
		"range tombstones in a partition", 10_000,
		repeating("BEGIN UNLOGGED BATCH "+insertRow+"; DELETE FROM ks.rows WHERE k = 0 AND c > ? AND c < ? APPLY BATCH",
			func(i int) [][]byte { return append(row(0, 3*i), ints(3*i, 3*i+3)...) }),
		counting(allRows + " WHERE k = 0"),
	},
	{
		"updates of a row", 100_000,
		repeating(insertRow+" USING TIMESTAMP ?", func(i int) [][]byte { return append(row(0, 0), value.FromInt64(int64(i+1))) }),
		number("SELECT writetime(v) FROM ks.rows WHERE k = 0"),
	},
	{
		"updates of a counter", 100_000,
		repeating("UPDATE ks.counters SET n = n + 1 WHERE k = 0", func(int) [][]byte { return nil }), number("SELECT n FROM ks.counters"),
	},
	{"tables", 200, createTables, readTables},
	{"connections", 500, writeOnEachConnection, counting(allRows)},
}

func ints(numbers ...int) (values [][]byte) {
	for _, n := range numbers {
		values = append(values, value.FromInt32(int32(n)))
	}
	return values
}

func row(k, c int) [][]byte {
	noise := make([]byte, valueBytes)
	rand.Read(noise)
	return append(ints(k, c), noise)
}

func repeating(statement string, values func(i int) [][]byte) func(*session, int) error {
	return func(s *session, size int) error { return s.repeat(size, statement, values) }
}

func counting(query string) func(*session, int) (int, error) {
	return func(s *session, _ int) (int, error) { return s.countRows(query) }
}

// number reads a query's one bigint.
func number(query string) func(*session, int) (int, error) {
	return func(s *session, _ int) (int, error) {
		answer, err := s.query(query, nil)
		if err != nil || len(answer.Rows) == 0 {
			return 0, err
		}
		return int(value.ToInt64(answer.Rows[0][0])), nil
	}
}

func createTables(s *session, size int) error {
	for i := range size {
		_, creating := s.query(fmt.Sprintf("CREATE TABLE ks.t%d (k int PRIMARY KEY, v text)", i), nil)
		_, writing := s.query(fmt.Sprintf("INSERT INTO ks.t%d (k, v) VALUES (1, 'v')", i), nil)
		if err := errors.Join(creating, writing); err != nil {
			return err
		}
	}
	return nil
}

func readTables(s *session, size int) (total int, _ error) {
	for i := range size {
		rows, err := s.countRows(fmt.Sprintf("SELECT * FROM ks.t%d", i))
		if err != nil {
			return 0, err
		}
		total += rows
	}
	return total, nil
}

func writeOnEachConnection(s *session, size int) error {
	if err := s.dial(size - len(s.connections)); err != nil {
		return err
	}
	return s.repeat(size, insertRow, func(i int) [][]byte { return row(i, 0) })
}
