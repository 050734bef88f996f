package datacopy

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
)

// side is one table on one server. It is safe for concurrent use.
type side struct {
	*server
	// table is the source's definition, which has the types. own is this server's.
	table, own *table
	level      protocol.Consistency
}

func (s *server) sideOf(ctx context.Context, t, own *table) *side {
	one := &side{server: s, table: t, own: own, level: cmp.Or(s.Consistency, quorumOf(own.replication))}
	if s.Consistency == 0 && s.alone && one.isReplicated() && one.lacksQuorum(ctx) {
		one.level = protocol.One
	}
	return one
}

// quorumOf returns the lowest level that meets every write that a quorum has acknowledged, in any datacenter.
func quorumOf(replication map[string]string) protocol.Consistency {
	var factors []string
	for name, factor := range replication {
		if name != "class" && factor != "0" {
			factors = append(factors, factor)
		}
	}
	switch {
	case slices.Equal(factors, []string{"1"}):
		return protocol.One
	case len(factors) > 1:
		return protocol.EachQuorum
	}
	return protocol.Quorum
}

// lacksQuorum tells a lone node, which never has a quorum of several replicas, from a proxy that hides its cluster.
func (s *side) lacksQuorum(ctx context.Context) bool {
	query := fmt.Sprintf("SELECT %s FROM %s LIMIT 1", s.table.partitionKey[0].name, s.table)
	err := s.try(ctx, func(ctx context.Context, conn *client.Conn) error {
		_, err := conn.Call(ctx, client.Query(query, s.optionsAt(now())), false)
		return err
	})
	return client.HasCode(err, primitive.ErrorCodeUnavailable)
}

// isReplicated reports whether a read asks several replicas, which may differ.
func (s *side) isReplicated() bool { return s.level != protocol.One && s.level != protocol.LocalOne }

func (s *server) replicationOf(ctx context.Context, keyspace string) (map[string]string, error) {
	rows, err := s.rows(ctx, "SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?", keyspace)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	parts, err := value.MapOf(value.Text, value.Text).Split(rows[0][0])
	replication := map[string]string{}
	for entry := range slices.Chunk(parts, 2) {
		replication[string(entry[0])] = string(entry[1])
	}
	return replication, err
}

// optionsAt are those of a request that runs as if at the given time of ours.
func (s *side) optionsAt(at clock.Seconds, values ...[]byte) protocol.Options {
	return protocol.Options{Consistency: s.level, Values: values, NowInSeconds: at + s.ahead, HasNowInSeconds: true}
}

// checkReleases refuses the columns whose elements' write times are needed from a server that cannot show them.
func (j *job) checkReleases(chosen []*definition) error {
	for _, t := range tablesOf(chosen) {
		for _, c := range t.columns {
			blind := j.source
			if blind.showsElements && (c.isList() || j.Verify || j.VerifyOnly) {
				blind = j.target
			}
			if c.multiCell && !blind.showsElements && !j.SchemaOnly {
				kind, _, _ := strings.Cut(c.declared, "<")
				return blind.blame(fmt.Errorf("before 5.0, Cassandra does not show the write times in an unfrozen %s, which %s of %s is; "+
					"choose the other tables with --table", kind, c.name, t))
			}
		}
	}
	return nil
}
