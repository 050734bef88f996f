// Command scanmemory measures what long scans add to the resident memory of a cassd process, on Linux.
//
//	scanmemory CASSD_BINARY
//
// It is a part of the tests, not a supported API.
package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/errgroup"

	"github.com/cassd/cassd/integration/harness/process"
)

const (
	valueBytes   = 100
	rowsPerBatch = 100
	writers      = 8
)

type table struct {
	name                string
	rows, partitionRows int
	query               string
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: scanmemory CASSD_BINARY")
	}
	dir, err := os.MkdirTemp("", "scanmemory")
	if err != nil {
		log.Fatal(err)
	}
	if err := errors.Join(measure(program{os.Args[1], dir}), os.RemoveAll(dir)); err != nil {
		log.Fatal(err)
	}
}

func measure(cassd program) error {
	fmt.Println("| Scan | Cache, MiB | Before, MiB | Peak, MiB | Added beyond the cache, MiB |\n|---|---|---|---|---|")
	for _, t := range []table{
		{"many", 5_000_000, rowsPerBatch, "SELECT * FROM scans.many"},
		{"wide", 2_000_000, 2_000_000, "SELECT * FROM scans.wide WHERE k = 0"},
	} {
		if err := cassd.serve(256, func(session *gocql.Session, _ process.Server) error { return t.fill(session) }); err != nil {
			return err
		}
		for _, cacheMiB := range []int{32, 256} {
			err := cassd.serve(cacheMiB, func(session *gocql.Session, s process.Server) error { return t.scan(session, s, cacheMiB) })
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (t table) fill(session *gocql.Session) error {
	for _, statement := range []string{
		"CREATE KEYSPACE IF NOT EXISTS scans WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
		"CREATE TABLE scans." + t.name + " (k int, c int, v blob, PRIMARY KEY (k, c))",
	} {
		if err := session.Query(statement).Exec(); err != nil {
			return err
		}
	}
	insert := "INSERT INTO scans." + t.name + " (k, c, v) VALUES (?, ?, ?)"
	var batches errgroup.Group
	batches.SetLimit(writers)
	for first := 0; first < t.rows; first += rowsPerBatch {
		batches.Go(func() error {
			batch, values := session.NewBatch(gocql.UnloggedBatch), make([]byte, rowsPerBatch*valueBytes)
			rand.Read(values)
			for i := range rowsPerBatch {
				batch.Query(insert, first/t.partitionRows, first+i, values[i*valueBytes:][:valueBytes])
			}
			return session.ExecuteBatch(batch)
		})
	}
	return batches.Wait()
}

func (t table) scan(session *gocql.Session, server process.Server, cacheMiB int) error {
	before, _, err := server.ResidentMiB()
	if err != nil {
		return err
	}
	rows, scanner := 0, session.Query(t.query).Iter().Scanner()
	for scanner.Next() {
		rows++
	}
	if err := scanner.Err(); err != nil || rows != t.rows {
		return errors.Join(err, fmt.Errorf("%s gave %d rows of %d", t.query, rows, t.rows))
	}
	_, peak, err := server.ResidentMiB()
	if err == nil {
		fmt.Printf("| %d rows, %d in a partition | %d | %d | %d | %d |\n",
			t.rows, t.partitionRows, cacheMiB, before, peak, peak-before-cacheMiB)
	}
	return err
}

type program struct{ path, dir string }

func (p program) serve(cacheMiB int, job func(*gocql.Session, process.Server) error) error {
	return process.Serve(p.path, []string{"--data", p.dir, "--cache", fmt.Sprint(cacheMiB, "MiB")}, func(server process.Server) error {
		cluster := gocql.NewCluster(server.Address)
		cluster.Timeout = time.Minute
		session, err := cluster.CreateSession()
		if err != nil {
			return err
		}
		defer session.Close()
		return job(session, server)
	})
}
