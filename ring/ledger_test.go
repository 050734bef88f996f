package ring_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/repair"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// A ledger is a partition that takes several pages to read. Each write moves an amount between two accounts that are far
// apart, so any state of it sums to zero, and half of a write does not.
const (
	ledgerTable = "CREATE TABLE ledger (bank int, id int, kind int, balance int, PRIMARY KEY (bank, id))"
	accounts    = 200
)

func (s *site) openLedger(bank, size int) {
	s.t.Helper()
	var batch strings.Builder
	for id := range size {
		fmt.Fprintf(&batch, "INSERT INTO ledger (bank, id, kind, balance) VALUES (%d, %d, 1, 0);", bank, id)
	}
	s.run(protocol.All, "BEGIN UNLOGGED BATCH USING TIMESTAMP 0 %s APPLY BATCH", batch.String())
}

// transferText has the amount for its write time, since a tie would be decided for each cell by itself.
func transferText(bank, from, to, amount int) string {
	return fmt.Sprintf(`BEGIN UNLOGGED BATCH USING TIMESTAMP %[4]d UPDATE ledger SET balance = -%[4]d WHERE bank = %[1]d AND id = %[2]d;
		UPDATE ledger SET balance = %[4]d WHERE bank = %[1]d AND id = %[3]d APPLY BATCH`, bank, from, to, amount)
}

func conditionalTransferText(bank, from, to, amount int) string {
	return fmt.Sprintf(`BEGIN BATCH UPDATE ledger SET balance = -%[4]d WHERE bank = %[1]d AND id = %[2]d IF kind = 1;
		UPDATE ledger SET balance = %[4]d WHERE bank = %[1]d AND id = %[3]d APPLY BATCH`, bank, from, to, amount)
}

// audit reports whether the read was answered, and fails the test unless that is with a sum of zero.
func (s *site) audit(level protocol.Consistency, format string, args ...any) bool {
	found, err := s.query(level, format, args...)
	sum := 0
	for _, balance := range found.ints() {
		sum += balance
	}
	if err == nil && sum != 0 {
		s.t.Errorf("%s at %s through %s comes to %d", fmt.Sprintf(format, args...), level, s.address, sum)
	}
	return err == nil
}

func TestAPartitionIsReadAsOneState(t *testing.T) {
	const size = 700
	for _, test := range []struct {
		level protocol.Consistency
		query string
	}{
		{protocol.Quorum, "SELECT sum(balance) FROM ledger WHERE bank = 1"},
		{protocol.Serial, "SELECT sum(balance) FROM ledger WHERE bank = 1"},
		{protocol.All, "SELECT balance FROM ledger WHERE bank = 1 AND balance > -1000000 ORDER BY id DESC ALLOW FILTERING"},
		{protocol.Quorum, "SELECT sum(balance) FROM ledger"},
		{protocol.Quorum, "SELECT sum(balance) FROM ledger WHERE bank = 1 AND kind = 1"},
		{protocol.Quorum, "SELECT sum(balance) FROM by_kind WHERE kind = 1"},
	} {
		t.Run(test.level.String()+" "+test.query, func(t *testing.T) {
			simulate(t, 1, func(c *cluster) {
				nodes := c.form("dc", "dc", "dc")
				nodes[0].define(simple(3), ledgerTable+`; CREATE INDEX ON ledger (kind);
					CREATE MATERIALIZED VIEW by_kind AS SELECT * FROM ledger
					WHERE kind IS NOT NULL AND bank IS NOT NULL AND id IS NOT NULL PRIMARY KEY (kind, bank, id)`)
				nodes[0].openLedger(1, size)
				c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
				var writer sync.WaitGroup
				var isDone atomic.Bool
				defer writer.Wait()
				defer isDone.Store(true)
				writer.Go(func() {
					text := transferText
					if test.level == protocol.Serial {
						text = conditionalTransferText
					}
					for amount := 1; !isDone.Load(); amount++ {
						_ = nodes[1].try(protocol.Quorum, "%s", text(1, 0, size-1, amount)) // a conditional one may lose to the reads
					}
				})
				for range 20 {
					if !nodes[0].audit(test.level, "%s", test.query) {
						t.Error("the read failed")
					}
				}
			})
		})
	}
}

func TestAReadOfOneRowRepairsItsWholeBatch(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), ledgerTable)
		nodes[0].openLedger(1, 3000)
		nodes[0].isolate()
		nodes[0].run(protocol.One, "%s", transferText(1, 0, 2999, 5))
		c.must(nodes[0].member().LoseHints())
		c.heal()
		nodes[1].run(protocol.All, "SELECT balance FROM ledger WHERE bank = 1 AND id = 0")
		for _, node := range nodes {
			found := node.run(protocol.One, "SELECT balance FROM ledger WHERE bank = 1 AND id IN (0, 2999)").ints()
			if found[0] != -5 || found[1] != 5 {
				t.Errorf("%s has the balances %v", node.address, found)
			}
		}
	})
}

func TestAReadOutlastsAReplicaLostInMidPartition(t *testing.T) {
	simulate(t, 1, func(c *cluster) {
		nodes := c.form("dc", "dc", "dc")
		nodes[0].define(simple(3), ledgerTable)
		nodes[0].openLedger(1, 3000)
		c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
		for _, victim := range nodes[1:] {
			var reader sync.WaitGroup
			reader.Go(func() {
				found, err := nodes[0].query(protocol.Quorum, "SELECT count(*) FROM ledger WHERE bank = 1")
				if err != nil || found.ints()[0] != 3000 {
					t.Errorf("the count is %v, with the error %v", found.ints(), err)
				}
			})
			time.Sleep(20 * time.Millisecond)
			synctest.Wait()
			victim.isolate()
			reader.Wait()
			c.heal()
		}
	})
}

func TestARepairCarriesWholeBatches(t *testing.T) {
	const size = 2500
	for giver := range 2 {
		simulate(t, 1, func(c *cluster) {
			nodes := []*site{c.add("dc"), c.add("dc")}
			for _, node := range nodes {
				node.hints.Disabled = true
				node.start()
				node.member()
			}
			nodes[0].define(simple(2), ledgerTable)
			nodes[0].openLedger(1, size)
			nodes[giver].isolate()
			nodes[giver].run(protocol.One, "%s", transferText(1, 0, size-1, 5))
			c.world.Heal()
			time.Sleep(5 * time.Second)
			c.world.SetWeather(simulated.Weather{Delay: 10 * time.Millisecond})
			var repairing sync.WaitGroup
			defer repairing.Wait()
			repairing.Go(func() {
				l := nodes[0].member()
				if _, err := l.Repairer().Repair(l.ctx, repair.Scope{Tables: l.tables()}); err != nil {
					t.Error(err)
				}
			})
			balances := []int{0, 0}
			for deadline := time.Now().Add(time.Minute); balances[0] == 0 && time.Now().Before(deadline); time.Sleep(time.Millisecond) {
				balances = nodes[1-giver].run(protocol.One, "SELECT balance FROM ledger WHERE bank = 1 AND id IN (0, %d)", size-1).ints()
			}
			if balances[0] != -5 || balances[1] != 5 {
				t.Errorf("with node %d giving, the other has the balances %v", giver, balances)
			}
		})
	}
}
