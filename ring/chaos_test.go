package ring_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

var (
	storms     = flag.Int("storms", 12, "how many seeds TestStorms tries")
	firstStorm = flag.Uint64("first-storm", 1, "the first of them")
)

const (
	stormLength = 20 * time.Second
	registers   = 2
)

// storm is clients at work while frames are dropped, delayed and repeated, and nodes are cut off, crash, join and leave.
// The seed fixes the faults and the requests, though not how goroutines interleave.
type storm struct {
	*cluster
	seed        uint64
	clients     []*client
	hasLostDisk bool
	ticks       atomic.Int64 // orders calls and returns, many of which share a moment

	record  sync.Mutex
	history []porcupine.Operation
	// present says, of the rows whose last write was acknowledged, whether that was an insert.
	present          map[int]bool
	added, attempted int // of the counter
	batches          map[int]bool
}

// tally is what all storms came to, which shows that they did test something.
var tally struct{ writes, conditional, audits, doubtful, crashes, joins, departures, lostDisks atomic.Int64 }

func TestStorms(t *testing.T) {
	t.Run("seed", func(t *testing.T) {
		for seed := *firstStorm; seed < *firstStorm+uint64(*storms); seed++ {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				t.Parallel()
				var history []porcupine.Operation
				simulate(t, seed, func(c *cluster) {
					s := &storm{cluster: c, seed: seed, present: map[int]bool{}, batches: map[int]bool{}}
					s.rage()
					s.assess()
					history = s.history
				})
				if outcome := porcupine.CheckOperationsTimeout(registerModel, history, time.Minute); outcome != porcupine.Ok {
					t.Errorf("the conditional writes are not linearizable: %s\n%v", outcome, history)
				}
			})
		}
	})
	t.Logf("%d writes, %d serial requests and %d sums answered, %d in doubt; %d crashes, %d joins, %d departures, %d lost disks",
		tally.writes.Load(), tally.conditional.Load(), tally.audits.Load(), tally.doubtful.Load(), tally.crashes.Load(),
		tally.joins.Load(), tally.departures.Load(), tally.lostDisks.Load())
	if least := 10 * int64(*storms); tally.writes.Load() < least || tally.conditional.Load() < least || tally.audits.Load() < least {
		t.Error("too few requests succeeded")
	}
}

func (s *storm) rage() {
	random := rand.New(rand.NewPCG(s.seed, 1))
	for range 3 + random.IntN(3) {
		s.addSkewed(random).start()
	}
	for _, node := range s.all() {
		node.member()
	}
	s.all()[0].define(simple(3), `CREATE TABLE register (k int PRIMARY KEY, v int);
		CREATE TABLE plain (k int, c int, PRIMARY KEY (k, c)); CREATE TABLE sum (k int PRIMARY KEY, n counter);
		CREATE TABLE pair (k int PRIMARY KEY);`+ledgerTable)
	if s.seed%2 == 0 || s.seed%5 == 0 { // only the horizon keeps its tombstones, and a lull lets that move
		s.all()[0].run(protocol.One, "ALTER TABLE plain WITH gc_grace_seconds = 0")
	}
	s.all()[0].openLedger(plainBank, accounts)
	s.all()[0].openLedger(serialBank, accounts)
	for id, step := range []func(*client){
		(*client).useRegister, (*client).useRegister, (*client).useRegister, (*client).useRegister, (*client).useRegister,
		(*client).write, (*client).write, (*client).count, (*client).batch,
		(*client).transfer, (*client).transferConditionally, (*client).auditLedger, (*client).auditLedger,
	} {
		s.clients = append(s.clients, &client{storm: s, id: id, step: step, random: rand.New(rand.NewPCG(s.seed, uint64(2+id)))})
	}
	weather := simulated.Weather{Drop: random.Float64() * 0.06, Repeat: 0.1, Delay: 10 * time.Millisecond, Lingering: 0.02}
	if s.seed%5 != 0 {
		s.blow(random, weather, stormLength)
		return
	}
	// In the lull the Paxos states expire, or some do.
	s.blow(random, weather, stormLength/2)
	s.calm()
	s.world.SetWeather(simulated.Weather{})
	time.Sleep(time.Duration(15+random.IntN(20)) * time.Second)
	s.blow(random, weather, stormLength/2)
}

func (s *storm) blow(random *rand.Rand, weather simulated.Weather, length time.Duration) {
	s.world.SetWeather(weather)
	ctx, cancel := context.WithTimeout(context.Background(), length)
	defer cancel()
	var clients sync.WaitGroup
	for _, c := range s.clients {
		clients.Go(func() {
			for ; ctx.Err() == nil; c.turn++ {
				nodes := s.all()
				c.node = nodes[c.random.IntN(len(nodes))]
				c.step(c)
				time.Sleep(time.Duration(c.random.IntN(300)) * time.Millisecond)
			}
		})
	}
	for ctx.Err() == nil {
		time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
		s.strike(ctx, random, &clients)
	}
	clients.Wait()
}

func (s *storm) addSkewed(random *rand.Rand) *site {
	node := s.add("dc")
	node.skew = time.Duration(random.IntN(6000)-3000) * time.Millisecond
	return node
}

func (s *storm) strike(ctx context.Context, random *rand.Rand, background *sync.WaitGroup) {
	nodes := s.all()
	victim, other := nodes[random.IntN(len(nodes))], nodes[random.IntN(len(nodes))]
	switch random.IntN(13) {
	case 0:
		victim.silence()
	case 1:
		s.world.Silence(victim.address.String(), other.address.String())
	case 2:
		s.world.Sever(victim.address.String(), other.address.String())
	case 3, 4:
		tally.crashes.Add(1)
		if victim.crash(); random.IntN(2) == 0 {
			victim.start()
		}
	case 5, 6:
		if len(nodes) < 7 {
			tally.joins.Add(1)
			s.addSkewed(random).start()
		}
	case 7:
		if leaver := nodes[len(nodes)-1]; len(nodes) > 3 { // the seeds stay
			s.calm()
			time.Sleep(1500 * time.Millisecond)
			background.Go(func() {
				// It may be refused, or outlast the storm.
				_ = leaver.use(func(l *life) error { return l.Cluster().Decommission(ctx, false) })
			})
		}
	case 8:
		// A quorum outlasts the loss of one disk. The first seed would found a new ring if it were cut off as well.
		if !s.hasLostDisk && victim != nodes[0] && s.seed%3 == 0 {
			tally.lostDisks.Add(1)
			victim.crash()
			s.hasLostDisk, victim.disk, victim.replaces = true, engine.NewCrashableDisk(), victim.address
			victim.start()
		}
	default:
		s.calm()
	}
}

func (s *storm) calm() {
	s.world.Heal()
	for _, node := range s.all() {
		if node.life() == nil {
			node.start()
		}
	}
}

type client struct {
	*storm
	id, turn int
	step     func(*client)
	random   *rand.Rand
	node     *site
	known    [registers]int
}

// unique is never zero.
func (c *client) unique() int { return 1 + c.turn*20 + c.id }

// hadNoEffect reports whether an error promises that. It fails the test for one that no fault explains.
func (c *client) hadNoEffect(err error) bool {
	switch kind := failure.From(err).Kind; {
	case errors.Is(err, errDown), kind == failure.Unavailable, kind == failure.ReadTimeout:
		return true
	case kind != failure.WriteTimeout && kind != failure.CASWriteUnknown && !errors.Is(err, context.Canceled) &&
		kind != failure.Invalid: // a node that has just started may not know the tables yet
		c.t.Errorf("through %s: %v", c.node.address, err)
	}
	return false
}

type registerCall struct{ key, old, next int } // next is zero for a read

type registerReturn struct {
	isKnown, applied bool
	seen             int
}

var registerModel = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		byKey := make([][]porcupine.Operation, registers)
		for _, operation := range history {
			key := operation.Input.(registerCall).key
			byKey[key] = append(byKey[key], operation)
		}
		return byKey
	},
	Init: func() any { return 0 },
	Step: func(state, input, output any) (bool, any) {
		call, result := input.(registerCall), output.(registerReturn)
		if call.next != 0 && state == call.old {
			return !result.isKnown || result.applied, call.next
		}
		return !result.isKnown || !result.applied && result.seen == state, state
	},
}

func (c *client) useRegister() {
	call := registerCall{key: c.random.IntN(registers)}
	if c.random.IntN(3) > 0 {
		call.old, call.next = c.known[call.key], c.unique()
	}
	_ = c.callRegister(call) // the history has the outcome
}

func (c *client) callRegister(call registerCall) (err error) {
	operation := porcupine.Operation{Input: call, Call: c.ticks.Add(1)}
	var found rows
	switch commit := []protocol.Consistency{protocol.Any, protocol.One, protocol.Quorum}[c.random.IntN(3)]; {
	case call.next == 0:
		found, err = c.node.query(protocol.Serial, "SELECT v FROM register WHERE k = %d", call.key)
	case call.old == 0:
		found, err = c.node.query(commit, "UPDATE register SET v = %d WHERE k = %d IF v = null", call.next, call.key)
	default:
		found, err = c.node.query(commit, "UPDATE register SET v = %d WHERE k = %d IF v = %d", call.next, call.key, call.old)
	}
	result := registerReturn{isKnown: err == nil}
	switch operation.Return = c.ticks.Add(1); {
	case err != nil && (c.hadNoEffect(err) || call.next == 0):
		return err
	case err != nil:
		tally.doubtful.Add(1)
		operation.Return = math.MaxInt64
	case call.next != 0 && found[0][0][0] == 1:
		result.applied, result.seen = true, call.next
	case len(found) > 0 && (call.next == 0 || len(found[0]) > 1):
		result.seen = intOf(found[0][len(found[0])-1])
	}
	if operation.Output = result; err == nil {
		tally.conditional.Add(1)
		c.known[call.key] = result.seen
	}
	c.record.Lock()
	defer c.record.Unlock()
	c.history = append(c.history, operation)
	return err
}

const plainPartitions = 16

// write inserts a row, and may delete it, each through any node. It checks at once that a quorum shows what was acknowledged.
func (c *client) write() {
	id := c.unique()
	for time, statement := range []string{
		"INSERT INTO plain (k, c) VALUES (%[1]d, %[2]d) USING TIMESTAMP %[3]d",
		"DELETE FROM plain USING TIMESTAMP %[3]d WHERE k = %[1]d AND c >= %[2]d AND c <= %[2]d",
	}[:1+c.random.IntN(2)] {
		err := c.node.try(protocol.Quorum, statement, id/20%plainPartitions, id, time)
		c.record.Lock()
		if err == nil {
			tally.writes.Add(1)
			c.present[id] = time == 0
		} else if !c.hadNoEffect(err) {
			delete(c.present, id)
		}
		c.record.Unlock()
		if err != nil {
			return
		}
		nodes := c.all()
		c.node = nodes[c.random.IntN(len(nodes))]
		found, err := c.node.query(protocol.Quorum, "SELECT c FROM plain WHERE k = %d AND c = %d", id/20%plainPartitions, id)
		if err == nil && len(found) != 1-time {
			c.t.Errorf("%s shows %d rows %d after an acknowledged %.6s", c.node.address, len(found), id, statement)
		}
	}
}

func (c *client) count() {
	err := c.node.try(protocol.Quorum, "UPDATE sum SET n = n + 1 WHERE k = %d", c.random.IntN(4))
	if err == nil {
		c.added++
	}
	if err == nil || !c.hadNoEffect(err) {
		c.attempted++
	}
}

func (c *client) batch() {
	id := c.unique()
	err := c.node.try(protocol.Quorum,
		"BEGIN BATCH INSERT INTO pair (k) VALUES (%d); INSERT INTO pair (k) VALUES (%d) APPLY BATCH", id, -id)
	if err == nil || !c.hadNoEffect(err) {
		c.batches[id] = err == nil
	}
}

const (
	plainBank, serialBank = 1, 2
	// transferPairs is how many pairs of accounts are written: the first and the last, the second and the last but one, and so on.
	transferPairs = 4
)

func (c *client) transfer() {
	from, level := c.random.IntN(transferPairs), []protocol.Consistency{protocol.One, protocol.Quorum}[c.random.IntN(2)]
	if err := c.node.try(level, "%s", transferText(plainBank, from, accounts-1-from, c.unique())); err != nil {
		c.hadNoEffect(err)
	}
}

func (c *client) transferConditionally() {
	from := c.random.IntN(transferPairs)
	if err := c.node.try(protocol.One, "%s", conditionalTransferText(serialBank, from, accounts-1-from, c.unique())); err != nil {
		c.hadNoEffect(err)
	}
}

// auditLedger first reads one account, which has its replicas repaired.
func (c *client) auditLedger() {
	bank, level := plainBank+c.random.IntN(2), []protocol.Consistency{protocol.One, protocol.Quorum}[c.random.IntN(2)]
	if bank == serialBank && c.random.IntN(2) == 0 {
		level = protocol.Serial
	}
	_ = c.node.try(protocol.Quorum, "SELECT balance FROM ledger WHERE bank = %d AND id = %d", bank, c.random.IntN(transferPairs))
	if c.node.audit(level, "SELECT sum(balance) FROM ledger WHERE bank = %d", bank) {
		tally.audits.Add(1)
	}
}

func (s *storm) assess() {
	s.world.SetWeather(simulated.Weather{})
	s.calm()
	for _, node := range s.all() {
		if err := node.started().err; !errors.Is(err, membership.ErrRemoved) {
			s.must(err)
		}
	}
	time.Sleep(10 * time.Second) // logged batches and conditional writes are completed after a while
	s.rest()
	members := s.members()
	tally.departures.Add(int64(len(s.all()) - len(members)))
	for _, node := range members {
		l := node.member()
		_, err := l.Repairer().Cleanup(l.ctx, l.tables())
		s.must(err)
	}
	// Replicas are compared first in half of the runs, since reads would repair them too.
	if s.seed%4 < 2 {
		s.assessRows(members[0])
	}
	s.repairAll()
	for _, table := range []string{"register", "plain", "sum", "pair", "ledger"} {
		s.expectEqualReplicas(table)
	}
	s.assessRows(members[len(members)-1])
}

func (s *storm) assessRows(node *site) {
	stored := node.run(protocol.Quorum, "SELECT c FROM plain").ints()
	for id, isPresent := range s.present {
		if slices.Contains(stored, id) != isPresent {
			s.t.Errorf("the acknowledged write of row %d is lost: it should be present: %t", id, isPresent)
		}
	}
	pairs := node.run(protocol.Quorum, "SELECT k FROM pair").ints()
	for id, isAcknowledged := range s.batches {
		first, second := slices.Contains(pairs, id), slices.Contains(pairs, -id)
		if first != second && !s.hasLostDisk || isAcknowledged && !first {
			s.t.Errorf("of batch %d, acknowledged: %t, the rows exist: %t and %t", id, isAcknowledged, first, second)
		}
	}
	if sum := node.run(protocol.Quorum, "SELECT sum(n) FROM sum").ints()[0]; sum < s.added || sum > s.attempted {
		s.t.Errorf("the counters come to %d, after %d acknowledged increments of %d", sum, s.added, s.attempted)
	}
	last := client{storm: s, node: node, random: rand.New(rand.NewPCG(0, 0))}
	for key := range registers {
		s.must(last.callRegister(registerCall{key: key}))
	}
}
