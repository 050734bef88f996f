package ring_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// tenMilliseconds is the mean time of a round trip.
var tenMilliseconds = simulated.Weather{Delay: 10 * time.Millisecond}

func keysBelow(count int) string {
	keys := make([]string, count)
	for i := range keys {
		keys[i] = strconv.Itoa(i)
	}
	return strings.Join(keys, ", ")
}

// batchOf repeats a statement for each number below count.
func batchOf(kind, format string, count int) string {
	var text strings.Builder
	for i := range count {
		fmt.Fprintf(&text, format+";", i)
	}
	return "BEGIN " + kind + " BATCH " + text.String() + " APPLY BATCH"
}

// expectNothingHeld waits for far less than a replica would before it let go of a pin by itself.
func (c *cluster) expectNothingHeld() {
	c.t.Helper()
	time.Sleep(time.Second)
	synctest.Wait()
	for _, s := range c.members() {
		if slots, pins := s.member().HeldForReads(); slots != 0 || pins != 0 {
			c.t.Errorf("%s still holds %d slots and %d pins", s.address, slots, pins)
		}
	}
}

func TestPartitionsAndSpansFanOut(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		var nodes []*site
		for range 4 {
			s := c.add("dc")
			s.adjust = func(config *ring.Config) { config.TokenCount = 16 }
			s.start()
			s.member()
			nodes = append(nodes, s)
		}
		c.rest()
		s := nodes[0]
		s.define(simple(2), `CREATE TABLE flat (k int PRIMARY KEY); CREATE TABLE deep (k int, c int, PRIMARY KEY (k, c));
			CREATE TABLE tally (k int PRIMARY KEY, n counter)`)
		s.run(protocol.All, "%s", batchOf("UNLOGGED", "INSERT INTO flat (k) VALUES (%d)", 100))
		for row := range 3 {
			s.run(protocol.All, "%s", batchOf("UNLOGGED", "INSERT INTO deep (k, c) VALUES (%d, "+strconv.Itoa(row)+")", 100))
		}
		c.world.SetWeather(tenMilliseconds)
		for _, test := range []struct {
			name, text string
			rows       int
		}{
			{"100 keys", "SELECT k FROM flat WHERE k IN (" + keysBelow(100) + ")", 100},
			{"100 keys with rows", "SELECT k FROM deep WHERE k IN (" + keysBelow(100) + ")", 300},
			{"100 keys, filtered", "SELECT k FROM deep WHERE k IN (" + keysBelow(100) + ") PER PARTITION LIMIT 1", 100},
			{"a scan", "SELECT k FROM deep", 300},
			{"a counter batch", batchOf("COUNTER", "UPDATE tally SET n = n + 1 WHERE k = %d", 100), 0},
		} {
			timed := func(pageSize int) ([]int, time.Duration) {
				began := time.Now()
				found, err := s.page(protocol.Options{Consistency: protocol.Quorum, PageSize: pageSize}, test.text)
				c.must(err)
				return found.ints(), time.Since(began)
			}
			var wanted []int
			var inTurn time.Duration
			s.member().InTurn(func() { wanted, inTurn = timed(5000) })
			got, atOnce := timed(5000)
			paged, _ := timed(7)
			t.Logf("%s: %s in turn, %s at once", test.name, inTurn.Round(time.Millisecond), atOnce.Round(time.Millisecond))
			if len(got) != test.rows || !slices.Equal(got, wanted) || !slices.Equal(paged, wanted) || atOnce > inTurn/4 {
				t.Errorf("%s gives %v in %s, %v in pages, and %v in %s in turn", test.name, got, atOnce, paged, wanted, inTurn)
			}
		}
		if counts := s.run(protocol.Quorum, "SELECT n FROM tally").ints(); !slices.Equal(counts, slices.Repeat([]int{3}, 100)) {
			t.Errorf("three batches have counted %v", counts)
		}
		if found := s.run(protocol.Quorum, "SELECT k FROM flat WHERE k IN (%s)", keysBelow(1500)); len(found) != 100 {
			t.Errorf("1,500 keys give %d rows", len(found))
		}
		c.expectNothingHeld()
	})
}

func TestFanningOutWastesLittle(t *testing.T) {
	const banks = 40
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		s := nodes[0]
		s.define(simple(2), ledgerTable)
		for bank := range banks {
			s.openLedger(bank, accounts)
		}
		c.world.SetWeather(tenMilliseconds)
		rowsSent := func() (sum int) { // by one of each partition's two replicas
			time.Sleep(time.Second)
			for _, node := range nodes {
				l := node.member()
				sum += int(l.Usage(l.State().Schema.Table("ks", "ledger")).Recent(measure.Now()).Rows)
			}
			return sum / 2
		}
		byKeys := "SELECT id FROM ledger WHERE bank IN (" + keysBelow(banks) + ")"
		for _, test := range []struct {
			text           string
			pageSize, rows int
		}{
			{byKeys + " LIMIT 10", 0, 10},
			{byKeys + " LIMIT 1000", 0, 1000},
			{byKeys, 500, banks * accounts},
			{"SELECT id FROM ledger LIMIT 10", 0, 10},
			{"SELECT id FROM ledger", 500, banks * accounts},
		} {
			before := rowsSent()
			found, err := s.page(protocol.Options{Consistency: protocol.Quorum, PageSize: test.pageSize}, test.text)
			c.must(err)
			sent := rowsSent() - before
			t.Logf("%d rows in pages of %d took %d", test.rows, test.pageSize, sent)
			if len(found) != test.rows || sent < test.rows || sent > 2*test.rows {
				t.Errorf("%s in pages of %d gives %d rows, for which a replica sent %d", test.text, test.pageSize, len(found), sent)
			}
			c.expectNothingHeld()
		}
	})
}

func TestAPartitionThatIsFetchedAheadIsOneState(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), ledgerTable)
		for bank := range 3 {
			nodes[0].openLedger(bank, accounts)
		}
		c.world.SetWeather(tenMilliseconds)
		var writer sync.WaitGroup
		var isDone atomic.Bool
		writer.Go(func() {
			for amount := 1; !isDone.Load(); amount++ {
				if err := nodes[1].try(protocol.Quorum, "%s", transferText(amount%3, 0, accounts-1, amount)); err != nil {
					t.Error(err)
					return
				}
			}
		})
		for range 20 {
			if !nodes[0].audit(protocol.Quorum, "SELECT sum(balance) FROM ledger WHERE bank IN (0, 1, 2)") {
				t.Error("the read failed")
			}
		}
		isDone.Store(true)
		writer.Wait()
	})
}

func TestAPartitionBeyondTheLimitNeitherFailsNorDelaysARead(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc")
		s := nodes[0]
		s.define(simple(1), ledgerTable)
		l := s.member()
		keyOn := func(owner *site, from int) int {
			for key := from; ; key++ {
				token := mutation.TokenOf([]byte{0, 0, 0, byte(key)})
				if l.Tokens().Replicas(token, l.State().Schema["ks"].Replication)[0].Ring == owner.address {
					return key
				}
			}
		}
		near := keyOn(s, 0)
		far := keyOn(nodes[1], near)
		s.openLedger(near, accounts)
		for _, cutOff := range []func(){nodes[1].silence, nodes[1].isolate} {
			cutOff()
			began := time.Now()
			found := s.run(protocol.One, "SELECT id FROM ledger WHERE bank IN (%d, %d) LIMIT %d", near, far, accounts-1)
			if len(found) != accounts-1 || time.Since(began) > 0 {
				t.Errorf("%d rows came after %s", len(found), time.Since(began))
			}
		}
		if s.try(protocol.One, "SELECT id FROM ledger WHERE bank IN (%d, %d)", near, far) == nil {
			t.Error("a read that needs the lost partition succeeded")
		}
	})
}
