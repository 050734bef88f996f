package cqlsh

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/render"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// description is one row of the server's answer to DESCRIBE, by column.
type description map[string][]byte

func describeRows(ctx context.Context, session *driver.Session, text string) (rows []description, warnings []string, err error) {
	response, err := session.Call(ctx, client.Query(text, protocol.Options{Consistency: protocol.LocalOne}), false)
	if client.HasCode(err, primitive.ErrorCodeSyntaxError) {
		if major, _, _ := strings.Cut(session.Node.Release, "."); len(major) == 1 && major < "4" {
			return nil, nil, errors.New("DESCRIBE is not supported on a server older than Cassandra 4.0")
		}
		return nil, nil, errImproper
	} else if refusal, refused := errors.AsType[*wire.ServerError](err); refused {
		return nil, nil, errors.New(strings.Trim(refusal.Message, `"`))
	} else if err != nil {
		return nil, nil, err
	}
	for _, row := range response.Rows {
		named := description{}
		for i, column := range response.Columns {
			named[column.Name] = row[i]
		}
		rows = append(rows, named)
	}
	return rows, response.Warnings, nil
}

func (s *shell) describe(ctx context.Context, a *arguments) error {
	rows, warnings, err := describeRows(ctx, s.session, a.text)
	if err != nil {
		return err
	}
	switch strings.ToLower(a.next()) {
	case "keyspaces":
		s.result("\n" + render.List(namesIn(rows)) + "\n")
	case "tables", "columnfamilies", "types", "functions", "aggregates":
		s.listByKeyspace(rows)
	case "cluster":
		for _, row := range rows {
			s.describeCluster(row)
		}
	default:
		for _, row := range rows {
			s.result("\n" + string(row["create_statement"]) + "\n")
		}
	}
	s.printWarnings(warnings)
	return nil
}

func namesIn(rows []description) (names []string) {
	for _, row := range rows {
		names = append(names, string(row["name"]))
	}
	return names
}

func (s *shell) listByKeyspace(rows []description) {
	for rest := rows; len(rest) > 0; {
		keyspace, count := string(rest[0]["keyspace_name"]), 1
		for count < len(rest) && string(rest[count]["keyspace_name"]) == keyspace {
			count++
		}
		s.result("\n")
		if s.session.Keyspace() == "" {
			title := "Keyspace " + keyspace
			s.result(title + "\n" + strings.Repeat("-", len(title)) + "\n")
		}
		s.result(render.List(namesIn(rest[:count])))
		if rest = rest[count:]; len(rest) == 0 {
			s.result("\n")
		}
	}
}

func (s *shell) describeCluster(row description) {
	s.result(fmt.Sprintf("\nCluster: %s\nPartitioner: %s\nSnitch: %s\n\n", row["cluster"], row["partitioner"], row["snitch"]))
	if _, ok := row["range_ownership"]; ok {
		s.result("Range ownership:\n")
		for _, owned := range rangesIn(row) {
			s.result(fmt.Sprintf(" %39s  [%s]\n", owned.end, strings.Join(owned.endpoints, ", ")))
		}
		s.result("\n")
	}
}

type tokenRange struct {
	end       string
	endpoints []string
}

func rangesIn(row description) (ranges []tokenRange) {
	endpointsType := value.ListOf(value.Text)
	pairs, _ := value.MapOf(value.Text, endpointsType).Split(row["range_ownership"]) // A broken value has no ranges.
	for pair := range slices.Chunk(pairs, 2) {
		owned := tokenRange{end: string(pair[0])}
		endpoints, _ := endpointsType.Split(pair[1])
		for _, endpoint := range endpoints {
			owned.endpoints = append(owned.endpoints, string(endpoint))
		}
		ranges = append(ranges, owned)
	}
	return ranges
}

// owner returns the range that holds a token: the first to end at or after it, around the ring.
func owner(ranges []tokenRange, token *big.Int) tokenRange {
	distance := func(r tokenRange) *big.Int {
		const aroundTheRing = 128
		end := new(big.Int)
		end.SetString(r.end, 10)
		if end.Cmp(token) < 0 {
			end.Add(end, new(big.Int).Lsh(big.NewInt(1), aroundTheRing))
		}
		return end
	}
	return slices.MinFunc(ranges, func(a, b tokenRange) int { return distance(a).Cmp(distance(b)) })
}
