package ring_test

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/codec"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/packed"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/paxos"
)

const peerInputSchema = `CREATE TYPE point (x int, y int);
	CREATE TABLE t (k int, j text, c int, d frozen<list<int>>, s int STATIC, v int, m map<int, text>, p point, e vector<float, 2>,
		PRIMARY KEY ((k, j), c, d));
	CREATE INDEX ON t (v) USING 'sai'; CREATE INDEX ON t (entries(m)); CREATE INDEX ON t (e) USING 'sai';
	CREATE TABLE n (k int PRIMARY KEY, v counter);
	INSERT INTO t (k, j, c, d, s, v, m, p, e) VALUES (1, 'j', 2, [3], 4, 5, {6: 'seven'}, {x: 8}, [1, 2]);
	DELETE FROM t WHERE k = 1 AND j = 'j' AND c > 5; UPDATE n SET v = v + 1 WHERE k = 1`

// panicLog fails the test for a panic that was contained, since a message that causes one has not been checked.
type panicLog struct{ testing.TB }

func (l panicLog) Write(line []byte) (int, error) {
	if strings.Contains(string(line), "panicked") {
		l.Error(string(line))
	}
	return len(line), nil
}

// loneSite returns a node with some rows, and a sound body for each kind of request that reads or writes them.
func loneSite(t *testing.T) (*site, [][]byte) {
	now := new(clock.Clock)
	store := engine.Config{Memory: true, CacheBytes: 4 << 20, Clock: now, Logger: slog.New(slog.NewTextHandler(panicLog{t}, nil))}
	l, s := &life{ctx: t.Context(), ready: make(chan struct{})}, &site{cluster: &cluster{t: t}}
	l.Ring, l.err = ring.Open(t.Context(), ring.Config{Store: store})
	s.must(l.err)
	t.Cleanup(func() { s.must(l.Close()) })
	l.session, s.current = cql.New(cql.Config{Backend: backend.Ring(l.Ring), Clock: now}).NewSession(), l
	close(l.ready)
	s.define(simple(1), peerInputSchema)
	var bodies [][]byte
	for _, name := range []string{"t", "n"} {
		table := l.State().Schema.Table("ks", name)
		for key, encoded := range s.stored(name) {
			query := &mutation.Query{Table: table, Keys: []mutation.PartitionKey{{Bytes: []byte(key)}}, Slices: mutation.AllRows()}
			for _, index := range table.Indexes {
				query.Lookups = append(query.Lookups[:0], mutation.Lookup{Index: index})
				query.Lookups[0].Predicate.Values = [][]byte{{0, 0, 0, 5}}
				bodies = append(bodies, codec.AppendQuery([]byte{1, 9}, query))
			}
			ballot := packed.AppendFixed(nil, now.WriteTime())
			proposal := paxos.History{}.Append(slices.Concat(ballot, ballot, []byte{0}))
			named := packed.AppendBytes(packed.AppendUint(nil, uint64(table.Storage)), []byte(key))
			bodies = append(bodies, []byte(encoded), slices.Concat(ballot, []byte(encoded)),
				slices.Concat(named, proposal, []byte(encoded)),
				slices.Concat(ballot, []byte{1, 0}, []byte(encoded)), slices.Concat(ballot, ballot, ballot, []byte(encoded)))
		}
	}
	return s, bodies
}

// feed gives a body to every kind of request, and reports how many took it. Whatever that stored must be readable.
func (s *site) feed(body []byte) (taken int) {
	l := s.member()
	ctx, cancel := context.WithTimeout(l.ctx, time.Second)
	defer cancel()
	for kind := range uint8(32) {
		if _, err := l.Answer(ctx, kind, slices.Clone(body)); err == nil {
			taken++
		}
	}
	for _, query := range []string{"JSON * FROM t", "* FROM t WHERE v = 5", "k FROM t ORDER BY e ANN OF [1, 1] LIMIT 3", "JSON * FROM n"} {
		s.run(protocol.One, "SELECT %s", query)
	}
	return taken
}

func TestDamagedRequestsHarmNothing(t *testing.T) {
	s, bodies := loneSite(t)
	random, always := rand.New(rand.NewPCG(1, 2)), s.feed(nil)
	if taken := s.feed(bodies[3]); taken <= always {
		t.Fatalf("a sound write was taken by %d kinds, and an empty body by %d", taken, always)
	}
	for range 1500 {
		body := slices.Clone(bodies[random.IntN(len(bodies))])
		switch at := random.IntN(len(body)); random.IntN(4) {
		case 0:
			body = body[:at]
		case 1:
			body[at] = byte(random.IntN(4))
		default:
			body[at] ^= 1 << random.IntN(8)
		}
		s.feed(body)
	}
}

func FuzzPeerRequest(f *testing.F) {
	for i := range uint8(13) {
		f.Add(i, uint8(0), uint8(0), []byte{})
	}
	f.Fuzz(func(t *testing.T, which, at, cut uint8, inserted []byte) {
		s, bodies := loneSite(t)
		body := bodies[int(which)%len(bodies)]
		start := min(int(at), len(body))
		s.feed(slices.Replace(body, start, min(start+int(cut), len(body)), inserted...))
	})
}
