package ring_test

import (
	"context"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/repair"
	"github.com/cassd/cassd/ring/rpc"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

// These tests run whole nodes, but for their sockets, on a simulated network and in testing/synctest's time, which
// passes only when every goroutine waits. So timeouts are the real ones, and cost nothing.

var showsLogs = flag.Bool("logs", false, "show all that the nodes log")

type cluster struct {
	t     *testing.T
	world *simulated.World
	// syncsLazily gives the nodes the default durability, under which a power cut loses the last second.
	syncsLazily bool
	// expectsErrors lets the nodes log errors, and their stores fail.
	expectsErrors bool

	mutex sync.Mutex
	sites []*site
}

// site is a node's address and disk, which outlast its runs.
type site struct {
	*cluster
	address          netip.AddrPort
	datacenter, rack string
	seeds            []string
	replaces         netip.AddrPort
	skew             time.Duration
	disk             *engine.Disk // nil if folder is on the real one
	folder           string
	hints            hints.Policy
	adjust           func(*ring.Config) // if set, has the last word
	current          *life              // nil while it is down
}

// life is one run of a node.
type life struct {
	host  *simulated.Host
	ctx   context.Context
	end   context.CancelFunc
	ready chan struct{} // closed when its start has ended, either way
	users sync.WaitGroup

	*ring.Ring
	session *cql.Session
	err     error
}

func simulate(t *testing.T, seed uint64, test func(c *cluster)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := &cluster{t: t, world: simulated.NewWorld(seed)}
		defer func() {
			for _, s := range c.all() {
				s.crash()
			}
			time.Sleep(time.Minute) // for the frames that are still on their way
		}()
		test(c)
	})
}

func (c *cluster) must(err error) {
	if err != nil {
		c.t.Helper()
		c.t.Fatal(err)
	}
}

func (c *cluster) all() []*site {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.Clone(c.sites)
}

func addressOf(number int) netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, byte(number)}), ring.DefaultPort)
}

// add returns a site that is not started. Its place is "DATACENTER/RACK", or a datacenter alone.
func (c *cluster) add(place string) *site {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	s := &site{cluster: c, address: addressOf(len(c.sites) + 1), disk: engine.NewCrashableDisk(), folder: "store"}
	s.datacenter, s.rack, _ = strings.Cut(place, "/")
	s.seeds = []string{addressOf(1).String(), addressOf(2).String(), addressOf(3).String()}
	c.sites = append(c.sites, s)
	return s
}

// form starts nodes at one moment, and returns when all are members.
func (c *cluster) form(places ...string) (sites []*site) {
	c.t.Helper()
	for _, place := range places {
		sites = append(sites, c.add(place))
	}
	for _, s := range slices.Backward(sites) {
		s.start()
	}
	for _, s := range sites {
		s.member()
	}
	return sites
}

func (s *site) life() *life {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.current
}

// start does not wait for the node to be ready.
func (s *site) start() {
	l := &life{host: s.world.Host(s.address.String()), ready: make(chan struct{})}
	l.ctx, l.end = context.WithCancel(context.Background())
	level, now := slog.LevelError, &clock.Clock{Skew: s.skew}
	if *showsLogs {
		level = slog.LevelInfo
	}
	logger := slog.New(slog.NewTextHandler(nodeLog{s.cluster}, &slog.HandlerOptions{Level: level})).With("node", s.address.Addr())
	config := ring.Config{
		Store: engine.Config{
			Dir: s.folder, Disk: s.disk, CacheBytes: 4 << 20, SyncEveryCommit: !s.syncsLazily, Clock: now, Logger: logger,
		},
		Datacenter: s.datacenter, Rack: s.rack, TokenCount: 3, Hints: s.hints,
		Discovery: membership.Discovery{
			Seeds: s.seeds, Replace: s.replaces,
			Listen: func(func() bool) (rpc.Network, netip.AddrPort, error) { return l.host, s.address, nil },
		},
	}
	if s.adjust != nil {
		s.adjust(&config)
	}
	s.mutex.Lock()
	s.current = l
	s.mutex.Unlock()
	go func() {
		defer close(l.ready)
		if l.Ring, l.err = ring.Open(l.ctx, config); l.err == nil {
			settings := request.DefaultSettings()
			settings.SASI = true
			l.session = cql.New(cql.Config{Backend: backend.Ring(l.Ring), Clock: now, Settings: &settings}).NewSession()
			l.Cluster().Serve(l.ctx, netip.AddrPortFrom(s.address.Addr(), 9042))
		}
	}()
}

// nodeLog fails the test for an error in any node's log, such as a panic that was contained.
type nodeLog struct{ *cluster }

func (l nodeLog) Write(line []byte) (int, error) {
	if l.t.Log(strings.TrimSpace(string(line))); strings.Contains(string(line), "level=ERROR") && !l.expectsErrors {
		l.t.Fail()
	}
	return len(line), nil
}

// started waits for the end of the node's start.
func (s *site) started() *life {
	s.t.Helper()
	l := s.life()
	select {
	case <-l.ready:
	case <-time.After(5 * time.Minute):
		s.t.Fatalf("%s has not started; the ring is\n%s", s.address, s.describe())
	}
	return l
}

func (s *site) member() *life {
	s.t.Helper()
	l := s.started()
	s.must(l.err)
	return l
}

// serving returns the node if it is ready, or nil.
func (s *site) serving() *life {
	if l := s.life(); l != nil {
		select {
		case <-l.ready:
			if l.err == nil {
				return l
			}
		default:
		}
	}
	return nil
}

// crash cuts the node's power.
func (s *site) crash() {
	s.mutex.Lock()
	l := s.current
	s.current = nil
	s.mutex.Unlock()
	if l == nil {
		return
	}
	l.end()
	l.host.Unplug()
	if s.disk != nil {
		s.disk = s.disk.AfterPowerCut()
	}
	<-l.ready
	if l.users.Wait(); l.err == nil {
		if err := l.Close(); !s.expectsErrors {
			s.must(err)
		}
	}
}

var errDown = errors.New("the node is down")

// use keeps the node from being closed under a request. An answer counts only if it came before the crash.
func (s *site) use(request func(*life) error) error {
	l := s.serving()
	s.mutex.Lock()
	if l == nil || s.current != l {
		s.mutex.Unlock()
		return errDown
	}
	l.users.Add(1)
	s.mutex.Unlock()
	defer l.users.Done()
	if err := request(l); l.ctx.Err() == nil {
		return err
	}
	return context.Canceled
}

type rows [][][]byte

// page runs a statement until its last page.
func (s *site) page(options protocol.Options, text string) (found rows, err error) {
	err = s.use(func(l *life) error {
		for isFirst := true; isFirst || options.PagingState != nil; isFirst = false {
			statement, err := l.session.Plan([]byte(text), "ks")
			if err != nil {
				return err
			}
			ctx, cancel := context.WithTimeout(l.ctx, 12*time.Second)
			r := request.Request{Context: ctx, Options: options}
			err = l.session.Execute(statement, &r)
			if cancel(); err != nil {
				return err
			}
			found, options.PagingState = append(found, rowsOf(&r.Result)...), r.Result.PagingState
		}
		if strings.HasPrefix(text, "SELECT") {
			return nil
		}
		return l.Sync()
	})
	return found, err
}

func rowsOf(result *resultset.Result) (found rows) {
	cells := result.Cells
	for range result.RowCount {
		row := make([][]byte, len(result.Columns))
		for i := range row {
			size := int(int32(binary.BigEndian.Uint32(cells)))
			if cells = cells[4:]; size >= 0 {
				row[i], cells = cells[:size], cells[size:]
			}
		}
		found = append(found, row)
	}
	return found
}

func (s *site) query(level protocol.Consistency, format string, args ...any) (rows, error) {
	return s.page(protocol.Options{Consistency: level}, fmt.Sprintf(format, args...))
}

func (s *site) try(level protocol.Consistency, format string, args ...any) error {
	_, err := s.query(level, format, args...)
	return err
}

func (s *site) run(level protocol.Consistency, format string, args ...any) rows {
	s.t.Helper()
	found, err := s.query(level, format, args...)
	if err != nil {
		s.t.Fatalf("%s at %s: %v", fmt.Sprintf(format, args...), level, err)
	}
	return found
}

// define runs statements that have semicolons between them, after making the keyspace ks.
func (s *site) define(replication, script string) {
	s.t.Helper()
	s.run(protocol.One, "CREATE KEYSPACE ks WITH replication = {'class': %s}", replication)
	for statement := range strings.SplitSeq(script, ";") {
		s.run(protocol.One, "%s", statement)
	}
}

func simple(factor int) string {
	return fmt.Sprintf("'SimpleStrategy', 'replication_factor': %d", factor)
}

func intOf(cell []byte) int {
	switch len(cell) {
	case 0:
		return 0
	case 8:
		return int(binary.BigEndian.Uint64(cell))
	}
	return int(int32(binary.BigEndian.Uint32(cell)))
}

// ints returns the first column.
func (r rows) ints() (column []int) {
	for _, row := range r {
		column = append(column, intOf(row[0]))
	}
	return column
}

// until lets time pass until a condition holds.
func (c *cluster) until(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("never came to pass: %s; the ring is\n%s", what, c.describe())
		}
	}
}

func (c *cluster) describe() string {
	var text strings.Builder
	for _, s := range c.all() {
		if l := s.serving(); l != nil {
			fmt.Fprintf(&text, "%s: epoch %d, topology %d, move %+v\n", s.address, l.State().Epoch, l.State().TopologyEpoch, l.State().Move)
			for _, m := range l.Members() {
				fmt.Fprintf(&text, "\t%s up=%t role=%q dead=%t settled=%d hints=%d\n",
					m.Node, m.IsUp, m.Role, m.IsDead, m.Status.Settled, m.HintBytes)
			}
		}
	}
	return text.String()
}

// members returns the running nodes that have not been removed.
func (c *cluster) members() []*site {
	return slices.DeleteFunc(c.all(), func(s *site) bool {
		l := s.serving()
		return l == nil || l.State().Node(l.Local().ID) == nil
	})
}

// rest returns when every member sees every other as up, no move is under way, and no hint is left.
func (c *cluster) rest() {
	c.t.Helper()
	c.until("rest", func() bool {
		members := c.members()
		return !slices.ContainsFunc(members, func(s *site) bool {
			l := s.serving()
			return l.State().Move != nil || l.State().Epoch != members[0].serving().State().Epoch ||
				slices.ContainsFunc(l.Members(), func(m membership.Member) bool { return !m.IsUp || m.HintBytes > 0 })
		})
	})
}

// isolate cuts a node off, as all see at once.
func (s *site) isolate() {
	for _, other := range s.all() {
		if other != s {
			s.world.Sever(s.address.String(), other.address.String())
		}
	}
	synctest.Wait()
}

// silence cuts a node off, as the others see only when it has been silent for a while.
func (s *site) silence() {
	for _, other := range s.all() {
		s.world.Silence(s.address.String(), other.address.String())
		s.world.Silence(other.address.String(), s.address.String())
	}
}

func (c *cluster) heal() {
	c.t.Helper()
	c.world.Heal()
	c.rest()
}

func (l *life) tables() (tables []*schema.Table) {
	for _, table := range l.State().Schema["ks"].Tables {
		tables = append(tables, table)
	}
	return tables
}

func (c *cluster) repairAll() {
	c.t.Helper()
	for _, s := range c.members() {
		l := s.member()
		_, err := l.Repairer().Repair(l.ctx, repair.Scope{Tables: l.tables()})
		c.must(err)
	}
}

// stored returns each partition that a node has of a table, with its tombstones and write times, by key.
func (s *site) stored(name string) map[string]string {
	s.t.Helper()
	l := s.member()
	query := &mutation.Query{
		Table: l.State().Schema.Table("ks", name), IsRange: true, First: mutation.MinToken, Last: mutation.MaxToken,
		Slices: mutation.AllRows(), Now: clock.Seconds(time.Now().Unix()),
	}
	stream, err := l.Store().Scan(query)
	s.must(err)
	encoded, _, err := codec.AppendPage(l.ctx, nil, stream, query, codec.MaxPageRows)
	s.must(errors.Join(err, stream.Close()))
	page, err := codec.ParsePage(encoded, query)
	if s.must(err); page.End != nil {
		s.t.Fatalf("%s is too large to compare", name)
	}
	partitions := map[string]string{}
	for _, partition := range page.Partitions {
		partitions[string(partition.Key.Bytes)] = string(codec.AppendUpdate(nil, &partition))
	}
	return partitions
}

// expectEqualReplicas also checks that no other node has a partition.
func (c *cluster) expectEqualReplicas(table string) {
	c.t.Helper()
	members := c.members()
	l, held, keys := members[0].member(), map[netip.AddrPort]map[string]string{}, map[string]bool{}
	for _, s := range members {
		held[s.address] = s.stored(table)
		for key := range held[s.address] {
			keys[key] = true
		}
	}
	for key := range keys {
		replicas := l.Tokens().Replicas(mutation.TokenOf([]byte(key)), l.State().Schema["ks"].Replication)
		for address, partitions := range held {
			isReplica := slices.ContainsFunc(replicas, func(node *placement.Node) bool { return node.Ring == address })
			if isReplica && partitions[key] != held[replicas[0].Ring][key] || !isReplica && partitions[key] != "" {
				c.t.Fatalf("%s has %x of partition %x of %s, whose replicas %v have %x",
					address, partitions[key], key, table, replicas, held[replicas[0].Ring][key])
			}
		}
	}
}
