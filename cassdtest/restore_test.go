package cassdtest_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/cassd/cassd/cassdtest"
)

// BenchmarkRestore runs a small test again and again. It reports the restore alone, and the medians of the restore and of the
// test over the first and the last tenth of the rounds, which should not differ. ns/op is the two together.
func BenchmarkRestore(b *testing.B) {
	for _, size := range []struct{ tables, rows int }{{1, 0}, {1, 1000}, {50, 1000}, {500, 1000}, {1, 1_000_000}} {
		b.Run(fmt.Sprintf("%d tables, %d rows", size.tables, size.rows), func(b *testing.B) {
			var script strings.Builder
			for i := range size.tables {
				fmt.Fprintf(&script, "CREATE TABLE shop.t%d (k int PRIMARY KEY, v int, w text); CREATE INDEX ON shop.t%[1]d (v);", i)
			}
			server := cassdtest.Start(b, cassdtest.WithCQL(schema), cassdtest.WithCQL(script.String()))
			config := gocql.NewCluster(server.Addr())
			config.WriteCoalesceWaitTime = 0 // the driver's pauses would hide what a test costs the server
			session, err := config.CreateSession()
			must(b, err)
			defer session.Close()
			seed(b, session, size.tables, size.rows)
			server.Checkpoint(b, "seeded")
			var restores, tests []time.Duration
			var total time.Duration
			for b.Loop() {
				began := time.Now()
				changeTenRows(b, session, size.rows+5*len(tests))
				tests = append(tests, time.Since(began))
				began = time.Now()
				server.Restore(b, "seeded")
				restores = append(restores, time.Since(began))
				total += restores[len(restores)-1]
			}
			b.ReportMetric(total.Seconds()*1e6/float64(b.N), "µs/restore")
			for name, times := range map[string][]time.Duration{"restores": restores, "tests": tests} {
				tenth := max(b.N/10, 1)
				b.ReportMetric(medianMicros(times[:tenth]), "µs/first-"+name)
				b.ReportMetric(medianMicros(times[b.N-tenth:]), "µs/last-"+name)
			}
		})
	}
}

func medianMicros(times []time.Duration) float64 {
	return slices.Sorted(slices.Values(times))[len(times)/2].Seconds() * 1e6
}

func seed(b *testing.B, session *gocql.Session, tables, rows int) {
	batch := session.NewBatch(gocql.UnloggedBatch)
	for k := range rows {
		batch.Query(fmt.Sprintf("INSERT INTO shop.t%d (k, v, w) VALUES (?, ?, ?)", k%tables), k, k, fmt.Sprintf("%0100d", k))
		if batch.Size() == 100 || k == rows-1 {
			must(b, session.ExecuteBatch(batch))
			batch = session.NewBatch(gocql.UnloggedBatch)
		}
	}
}

// changeTenRows writes five rows that every test writes and five that none has, and reads past what earlier tests have left.
func changeTenRows(b *testing.B, session *gocql.Session, fresh int) {
	for i := range 5 {
		for _, k := range []int{i, fresh + i} {
			must(b, session.Query("INSERT INTO shop.t0 (k, v, w) VALUES (?, -1, 'changed')", k).Exec())
		}
	}
	must(b, session.Query("SELECT k FROM shop.t0 WHERE v = -1").Exec())
	must(b, session.Query("SELECT k FROM shop.t0 LIMIT 20").Exec())
}

type lastTrace struct{ id []byte }

func (l *lastTrace) Trace(id []byte) { l.id = id }

func TestARestoreForgetsLaterTraces(t *testing.T) {
	server := cassdtest.Start(t, cassdtest.WithCQL(schema))
	session := open(t, gocql.NewCluster(server.Addr()))
	var earlier, later lastTrace
	must(t, session.Query("SELECT * FROM shop.carts").Trace(&earlier).Exec())
	server.Checkpoint(t, "seeded")
	must(t, session.Query("SELECT * FROM shop.carts").Trace(&later).Exec())
	server.Restore(t, "seeded")
	for trace, want := range map[*lastTrace]int{&earlier: 1, &later: 0} {
		var got int
		must(t, session.Query("SELECT count(*) FROM system_traces.sessions WHERE session_id = ?", trace.id).Scan(&got))
		if got != want {
			t.Errorf("got %d traces, want %d", got, want)
		}
	}
}
