// Command differential runs generated statements on the reference Cassandra and on cassd, and prints a short script for
// each kind of difference. It exits with 1 if there is one. Given scripts, it replays or records those instead.
// docs/internals/differential.md says how to use it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"sync"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/integration/harness/differential"
	"github.com/cassd/cassd/server/node"
)

type options struct {
	reference, subject, keyspace, save string
	guardrails                         string
	seed                               uint64
	total, workers                     int
	examples, shrinkRuns               int
	record, accept                     bool
	shape                              differential.Shape
}

func main() {
	var o options
	flag.StringVar(&o.reference, "reference", "127.0.0.2:9042", "Cassandra's address")
	flag.StringVar(&o.subject, "subject", "", "cassd's address (default: a server in this process)")
	flag.StringVar(&o.keyspace, "keyspace", "differential", "start of the names of the keyspaces to create and drop")
	flag.Uint64Var(&o.seed, "seed", 1, "the first case's seed")
	flag.IntVar(&o.total, "statements", 10_000, "statements to run")
	flag.IntVar(&o.shape.Statements, "case", 1000, "statements for each schema")
	flag.BoolVar(&o.shape.Derived, "indexes", false, "add indexes and views")
	flag.BoolVar(&o.shape.SASI, "sasi", false, "search SASI indexes, in place of all else")
	flag.StringVar(&o.guardrails, "guardrails", "", "test the guardrails in this cassandra.yaml, with which the reference was started")
	flag.IntVar(&o.workers, "workers", 3, "cases to run at once")
	flag.IntVar(&o.examples, "examples", 1, "examples to print of each kind of difference")
	flag.IntVar(&o.shrinkRuns, "shrink", 60, "runs to spend on shrinking each example")
	flag.BoolVar(&o.record, "record", false, "write the reference's answers into the scripts that are named")
	flag.BoolVar(&o.accept, "accept", false, "with -record, also write cassd's answers where they differ")
	flag.StringVar(&o.save, "save", "", "a folder in which to keep each case as a script, with the reference's answers")
	flag.Parse()
	log.SetFlags(0)
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func run(o options) (err error) {
	settings := request.DefaultSettings()
	settings.SASI = true
	config := node.Config{Memory: true, Settings: &settings}
	if o.guardrails != "" {
		o.workers = 1 // guardrails count the keyspaces and tables of the whole server
		config, err = differential.GuardedConfig(o.guardrails)
		if err != nil {
			return err
		}
	}
	if o.subject == "" {
		server, err := node.Start(config)
		if err != nil {
			return err
		}
		defer func() { _ = server.Close() }()
		o.subject = server.Addr()
	}
	if flag.NArg() > 0 {
		for _, path := range flag.Args() {
			err = errors.Join(err, o.play(path))
		}
		return err
	}
	c := &campaign{options: o, kinds: map[string]int{}}
	c.Reference, c.Subject = &differential.Side{Address: o.reference}, &differential.Side{Address: o.subject}
	failures := make([]error, o.workers)
	var workers sync.WaitGroup
	for i := range o.workers {
		workers.Go(func() { failures[i] = c.work(fmt.Sprint(o.keyspace, i)) })
	}
	workers.Wait()
	fmt.Printf("seeds %d to %d: %s\n", o.seed, c.seed-1, &c.Tally)
	for kind, count := range c.kinds {
		err = errors.Join(err, fmt.Errorf("%d differences: %s", count, kind))
	}
	return errors.Join(errors.Join(failures...), err)
}

// play records a script if that was asked for, and prints where cassd differs from it.
func (o options) play(path string) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	test, err := differential.ParseScript(string(text))
	if err == nil && o.record {
		err = differential.Record(test, &differential.Side{Address: o.reference})
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	differences, err := differential.Replay(test, &differential.Side{Address: o.subject})
	for _, difference := range differences {
		if o.accept {
			difference.Accept()
		} else if bug := difference.CassandraBug(); bug != "" {
			fmt.Printf("%s: Cassandra's bug %s\n", path, bug)
		} else {
			err = errors.Join(err, fmt.Errorf("%s: %s\n%s", path, difference.Step().Text, difference.Answers()))
		}
	}
	if o.record {
		err = errors.Join(err, os.WriteFile(path, []byte(test.Script()), 0o600))
	}
	return err
}

type campaign struct {
	differential.Comparison
	options

	mutex sync.Mutex
	kinds map[string]int
}

func (c *campaign) work(keyspace string) error {
	for c.Tally.Count() < c.total {
		c.mutex.Lock()
		seed := c.seed
		c.seed++
		c.mutex.Unlock()
		generate := differential.Generate
		if c.guardrails != "" {
			generate = differential.GenerateGuarded
		}
		test := generate(seed, c.shape)
		differences, err := c.Run(test, keyspace)
		if err == nil && c.save != "" {
			err = os.WriteFile(filepath.Join(c.save, fmt.Sprint(seed, ".txt")), []byte(test.Script()), 0o600)
		}
		for _, difference := range differences {
			if err == nil && c.wantsExample(difference) {
				difference, err = c.Shrink(difference, keyspace, c.shrinkRuns)
				fmt.Println(difference)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *campaign) wantsExample(difference *differential.Difference) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.kinds[difference.Signature()]++
	return c.kinds[difference.Signature()] <= c.examples
}
