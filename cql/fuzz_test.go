package cql

import (
	"context"
	"log/slog"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
)

const fuzzSchema = `
CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TYPE p (x int, y text);
CREATE TABLE t (k int, j text, c int, d timestamp, s int STATIC, n varint, e decimal, f double, l list<int>, m map<text, int>,
	z set<text>, u p, w tuple<int, text>, v vector<float, 2>, PRIMARY KEY ((k, j), c, d)) WITH CLUSTERING ORDER BY (c DESC, d ASC);
CREATE INDEX ON t (f) USING 'sai';
CREATE INDEX ON t (v) USING 'sai';
CREATE INDEX ON t (ENTRIES(m));
CREATE TABLE n (k int PRIMARY KEY, n counter);
CREATE TABLE o (k int PRIMARY KEY, n int);
CREATE MATERIALIZED VIEW y AS SELECT k, n FROM o WHERE n IS NOT NULL AND k IS NOT NULL PRIMARY KEY (n, k);`

const fuzzSeeds = `
INSERT INTO t (k, j, c, d, s, n, e, f, l, m, z, u, w, v) VALUES (1, 'a', 1, '2030-01-01', 1, 9, 1.5, 2e3, [1], {'a': 1}, {'z'},
	{x: 1}, (1, 'a'), [1, 2]) USING TTL 99 AND TIMESTAMP 5;
INSERT INTO t JSON '{"k": 1, "j": "a", "c": 2, "d": "2030-01-02", "m": {"b": 2}}' DEFAULT UNSET IF NOT EXISTS;
UPDATE t SET l = [0] + l, m['c'] = 3, z -= {'z'}, u.y = 'y', l[0] = 1 WHERE k = 1 AND j = 'a' AND c = 1 AND d = 0 IF m['a'] IN (1, 2);
BEGIN UNLOGGED BATCH DELETE m['a'], u.x FROM t WHERE k IN (1, 2) AND j = 'a' AND c = 1 AND d = 0;
	DELETE FROM t WHERE k = 1 AND j = 'a' AND (c, d) > (7, 0) APPLY BATCH;
UPDATE n SET n = n - 1 WHERE k = (int) 1 % 2;
SELECT JSON c, cast(e AS varint) * n, -f / 0, m['a'..'c'], u.x, writetime(l), to_json(w), token(k, j) FROM t WHERE m['a'] = 1;
SELECT count(*), avg(e), sum(n), max(d), collection_max(l), floor(d, 1h) FROM t WHERE k = 1 AND j IN ('a', 'b') GROUP BY j, c, floor(d, 1h);
SELECT DISTINCT k, j, s FROM t WHERE token(k, j) > -5 LIMIT 2;
SELECT mask_inner(j, 1, 1), blob_as_int(0x00000001), d - 1mo2d, round(e), log(f) FROM t WHERE z CONTAINS 'z' AND f >= 1
	PER PARTITION LIMIT 1 ALLOW FILTERING;
SELECT similarity_cosine(v, [1, 0]) FROM t ORDER BY v ANN OF [1, 1] LIMIT 3;
SELECT * FROM y WHERE n = 1 ORDER BY k DESC;
DESCRIBE TABLE t WITH INTERNALS;`

// FuzzStatement runs any text that reads or writes rows, which must end in an answer or in a client's error.
func FuzzStatement(f *testing.F) {
	now := new(clock.Clock)
	store := engine.Config{Memory: true, CacheBytes: 8 << 20, Clock: now, Logger: slog.New(slog.DiscardHandler)}
	r, err := ring.Open(context.Background(), ring.Config{Store: store, Datacenter: "dc", Rack: "rack"})
	if err != nil {
		f.Fatal(err)
	}
	f.Cleanup(func() { _ = r.Close() })
	session := New(Config{Backend: backend.Ring(r), Clock: now, Advisor: advisor.New(advisor.Config{})}).NewSession()
	run := func(text string, mayAlter bool) error {
		statement, err := session.Plan([]byte(text), "ks")
		if err != nil {
			return err
		}
		switch statement.parsed.Statement.(type) {
		case *syntax.Select, *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Batch, *syntax.Describe:
		default:
			if !mayAlter {
				return nil
			}
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		return session.Execute(statement, &request.Request{Context: ctx, Options: protocol.Options{Consistency: protocol.One, PageSize: 2}})
	}
	for _, piece := range syntax.Split(fuzzSchema + fuzzSeeds) {
		if err := run(piece.Text, true); err != nil {
			f.Fatalf("%s: %v", piece.Text, err)
		}
		f.Add(piece.Text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !utf8.ValidString(text) { // the decoder of frames has checked that
			return
		}
		if err := run(text, false); err != nil && failure.From(err).Kind == failure.Server {
			t.Fatal(err)
		}
	})
}
