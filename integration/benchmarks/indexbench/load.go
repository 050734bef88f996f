package main

import (
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/gocql/gocql"
)

// table is something to load.
type table struct {
	name           string
	schema         []string
	insert         string
	rows           int
	row            func(id int) []any
	writers, batch int
}

// load drops the table and fills it anew.
func (t table) load(address string, session *gocql.Session) error {
	for _, statement := range append([]string{
		"CREATE KEYSPACE IF NOT EXISTS " + keyspace + " WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"DROP TABLE IF EXISTS " + t.name,
	}, t.schema...) {
		if err := session.Query(statement).Exec(); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
	}
	began, failures := time.Now(), make([]error, t.writers)
	var writers sync.WaitGroup
	for i := range failures {
		writers.Go(func() { failures[i] = t.fill(session, i) })
	}
	writers.Wait()
	if err := errors.Join(failures...); err != nil {
		return fmt.Errorf("loading %s: %w", t.name, err)
	}
	log.Printf("%s: %d rows of %s loaded in %v", address, t.rows, t.name, time.Since(began).Round(time.Second))
	return nil
}

// fill writes one writer's share of the rows.
func (t table) fill(session *gocql.Session, writer int) error {
	for first := writer * t.batch; first < t.rows; first += t.writers * t.batch {
		batch := session.NewBatch(gocql.UnloggedBatch)
		for id := first; id < min(first+t.batch, t.rows); id++ {
			batch.Query(t.insert, t.row(id)...)
		}
		if err := session.ExecuteBatch(batch); err != nil {
			return err
		}
	}
	return nil
}
