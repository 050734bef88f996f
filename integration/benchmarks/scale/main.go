// Command scale runs each job at its usual size and at ten times that, on a fresh cassd, and prints its time and memory.
// With -steady it writes without pause instead, and prints the memory and the longest wait in each minute. It needs Linux.
//
//	scale [-only REGEXP] [-steady DURATION] CASSD_BINARY [SERVER_FLAG...]
//
// It is a part of the tests, not a supported API.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/cassd/cassd/integration/harness/process"
)

func main() {
	only := regexp.MustCompile("")
	flag.TextVar(only, "only", only, "run only the jobs that match this `regexp`")
	steady := flag.Duration("steady", 0, "write for this long instead")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() == 0 {
		log.Fatal("usage: scale [-only REGEXP] [-steady DURATION] CASSD_BINARY [SERVER_FLAG...]")
	}
	var err error
	if *steady > 0 {
		err = onFreshServer(func(s *session) error { return s.writeSteadily(*steady) })
	} else {
		err = measure(only)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func onFreshServer(job func(*session) error) error {
	dir, err := os.MkdirTemp("", "scale")
	if err != nil {
		return err
	}
	err = process.Serve(flag.Arg(0), append([]string{"--data", dir}, flag.Args()[1:]...), func(server process.Server) error {
		s := &session{Server: server}
		defer s.close()
		if err := s.open(); err != nil {
			return err
		}
		return job(s)
	})
	return errors.Join(err, os.RemoveAll(dir))
}

func measure(only *regexp.Regexp) error {
	fmt.Println("| Job | Size | Writing, ms | Reading, ms | Peak, MiB |\n|---|---|---|---|---|")
	for _, j := range jobs {
		if !only.MatchString(j.name) {
			continue
		}
		for _, size := range []int{j.usualSize, 10 * j.usualSize} {
			if err := onFreshServer(func(s *session) error { return j.measure(s, size) }); err != nil {
				return fmt.Errorf("%s, %d: %w", j.name, size, err)
			}
		}
	}
	return nil
}

func (j job) measure(s *session, size int) error {
	began := time.Now()
	if err := j.write(s, size); err != nil {
		return err
	}
	written := time.Now()
	if found, err := j.read(s, size); err != nil || found != size {
		return errors.Join(err, fmt.Errorf("read back %d", found))
	}
	reading := time.Since(written)
	_, peak, err := s.ResidentMiB()
	fmt.Printf("| %s | %d | %d | %.1f | %d |\n", j.name, size, written.Sub(began).Milliseconds(), reading.Seconds()*1000, peak)
	return err
}

// writeSteadily goes round ten million rows, so that the disk's use is bounded.
func (s *session) writeSteadily(duration time.Duration) error {
	const rows, rowsPerRound = 10_000_000, 100_000
	fmt.Println("| Minute | Writes a second | Longest wait, ms | Memory, MiB | Peak, MiB |\n|---|---|---|---|---|")
	first := 0
	for minute := 1; time.Duration(minute)*time.Minute <= duration; minute++ {
		began, before := time.Now(), first
		s.longestWait = atomic.Int64{}
		for ; time.Since(began) < time.Minute; first += rowsPerRound {
			if err := s.repeat(rowsPerRound, insertRow, func(i int) [][]byte { return row((first+i)%rows, 0) }); err != nil {
				return err
			}
		}
		now, peak, err := s.ResidentMiB()
		if err != nil {
			return err
		}
		fmt.Printf("| %d | %.0f | %d | %d | %d |\n", minute, float64(first-before)/time.Since(began).Seconds(),
			time.Duration(s.longestWait.Load()).Milliseconds(), now, peak)
	}
	return nil
}
