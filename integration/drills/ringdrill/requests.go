package main

import (
	"errors"
	"math/rand/v2"

	"github.com/gocql/gocql"
)

const insertRow = "INSERT INTO @.rows (k, c, v, padding) VALUES (?, ?, ?, ?)"

// requests are the kinds that traffic is made of, in equal parts.
var requests = []struct {
	name string
	send func(*traffic) error
}{
	{"write", onRow((*traffic).writeRow)},
	{"logged batch", onRow(func(t *traffic, k, _ int) error { return t.writeLogged(k) })},
	{"delete", onRow((*traffic).deleteRows)},
	{"read", onRow((*traffic).readRow)},
	{"index read", onRow(findIn("@.rows"))},
	{"view read", onRow(findIn("@.by_version"))},
	{"counter update", (*traffic).count},
	{"conditional write", (*traffic).advance},
}

func onRow(send func(t *traffic, k, c int) error) func(*traffic) error {
	return func(t *traffic) error {
		k := rand.IntN(len(t.partitions))
		t.partitions[k].Lock()
		defer t.partitions[k].Unlock()
		return send(t, k, rand.IntN(rowsPerPartition))
	}
}

func (t *traffic) newVersion() version { return version(t.versions.Add(1)) }

func (t *traffic) writeRow(k, c int) error {
	v := t.newVersion()
	err := t.query(insertRow, k, c, v, v.padding()).Exec()
	t.partitions[k].rows[c].note(v, err)
	return err
}

// writeRows writes some partitions whole, in one batch.
func (t *traffic) writeRows(kind gocql.BatchType, level gocql.Consistency, keys ...int) error {
	batch, written := t.session.NewBatch(kind), map[*history]version{}
	batch.SetConsistency(level)
	for _, k := range keys {
		for c := range rowsPerPartition {
			v := t.newVersion()
			batch.Query(t.inKeyspace(insertRow), k, c, v, v.padding())
			written[&t.partitions[k].rows[c]] = v
		}
	}
	err := t.session.ExecuteBatch(batch)
	for row, v := range written {
		row.note(v, err)
	}
	return err
}

// writeLogged adds a second partition if that is free, since a batch for one is not logged.
func (t *traffic) writeLogged(k int) error {
	keys := []int{k}
	if other := rand.IntN(len(t.partitions)); t.partitions[other].TryLock() {
		defer t.partitions[other].Unlock()
		keys = append(keys, other)
	}
	return t.writeRows(gocql.LoggedBatch, t.level, keys...)
}

// deleteRows deletes a row, the range from it on, or its partition.
func (t *traffic) deleteRows(k, c int) error {
	rows := t.partitions[k].rows[:]
	var deletion *gocql.Query
	switch rand.IntN(3) {
	case 0:
		deletion, rows = t.query("DELETE FROM @.rows WHERE k = ? AND c = ?", k, c), rows[c:c+1]
	case 1:
		deletion, rows = t.query("DELETE FROM @.rows WHERE k = ? AND c >= ?", k, c), rows[c:]
	default:
		deletion = t.query("DELETE FROM @.rows WHERE k = ?", k)
	}
	err := deletion.Exec()
	for i := range rows {
		rows[i].note(absent, err)
	}
	return err
}

func (t *traffic) readRow(k, c int) error {
	v := absent
	if err := t.query("SELECT v FROM @.rows WHERE k = ? AND c = ?", k, c).Scan(&v); err != nil && !errors.Is(err, gocql.ErrNotFound) {
		return err
	}
	if row := &t.partitions[k].rows[c]; !row.allows(v) {
		return wrongf("row %d:%d has version %d, and not one of %v", k, c, v, row.possible)
	}
	return nil
}

// findIn looks a row up by its version. It must be there if that is certain, and no other row may be.
func findIn(table string) func(t *traffic, k, c int) error {
	return func(t *traffic, k, c int) error {
		possible := t.partitions[k].rows[c].possible
		rows, found := t.query("SELECT k, c FROM "+table+" WHERE v = ?", possible[0]).Iter(), [][2]int{}
		for key := [2]int{}; rows.Scan(&key[0], &key[1]); {
			found = append(found, key)
		}
		if err := rows.Close(); err != nil {
			return err
		}
		mayLack, mayHave := len(possible) > 1 || possible[0] == absent, possible[0] != absent
		if len(found) == 0 && mayLack || len(found) == 1 && mayHave && found[0] == [2]int{k, c} {
			return nil
		}
		return wrongf("row %d:%d has one of the versions %v, and the first finds %v", k, c, possible, found)
	}
}

func (t *traffic) count() error {
	k := rand.IntN(counterCount)
	err := t.query("UPDATE @.counters SET n = n + 1 WHERE k = ?", k).Exec()
	t.counters[k].note(err)
	return err
}

// advance adds one to a register, if it has the highest value that is known, or else the one that the refusal shows.
func (t *traffic) advance() error {
	k := rand.IntN(registerCount)
	register := &t.registers[k]
	expected := register.floor()
	for range 2 {
		var current int64
		isApplied, err := t.query("UPDATE @.registers SET n = ? WHERE k = ? IF n = ?", expected+1, k, expected).ScanCAS(&current)
		switch {
		case err != nil:
			register.note(err)
			return err
		case isApplied && !register.claim(expected+1):
			return wrongf("register %d was set to %d twice", k, expected+1)
		case isApplied:
			register.note(nil)
			return nil
		case current <= expected:
			return wrongf("register %d had reached %d, and a refusal shows %d", k, expected, current)
		}
		expected = current
	}
	return nil
}
