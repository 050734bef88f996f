// Package describe turns the schema back into CQL, exactly as Cassandra's DESCRIBE prints it.
// It is a part of the server, not a supported API.
package describe

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/google/uuid"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// plan resolves its names when it runs, as Cassandra does, so a prepared DESCRIBE always shows the present schema.
type plan struct {
	statement *syntax.Describe
	current   string // the keyspace in USE, or ""
}

// Plan plans any form of DESCRIBE.
func Plan(scope *request.Scope, statement *syntax.Describe) (request.Plan, error) {
	return &plan{statement: statement, current: scope.DefaultKeyspace}, nil
}

// Run answers with one page.
func (p *plan) Run(r *request.Request) error {
	state := r.Backend.State()
	if p.statement.Kind == syntax.DescribeCluster {
		describeCluster(r, state.Schema[p.current])
		return nil
	}
	return p.page(state.Schema, state.SchemaVersion(), &r.Options, &r.Result)
}

// page lists every element, which is cheap, and prints only those on the page.
func (p *plan) page(all schema.Schema, version uuid.UUID, options *protocol.Options, result *resultset.Result) error {
	offset, err := pageOffset(options.PagingState, version)
	if err != nil {
		return err
	}
	elements, err := p.elements(all)
	if err != nil {
		return err
	}
	elements = elements[min(offset, uint64(len(elements))):]
	if size := options.PageSize; size > 0 && len(elements) > size {
		elements = elements[:size]
		result.PagingState = binary.BigEndian.AppendUint64(version[:], offset+uint64(size))
	}
	result.Columns = textColumns("keyspace_name", "type", "name", "create_statement")
	if p.listsNames() {
		result.Columns = result.Columns[:3]
	}
	for _, e := range elements {
		row := [][]byte{[]byte(quote(e.keyspace)), []byte(e.kind), []byte(e.quotedName()), nil}
		if !p.listsNames() {
			row[3] = []byte(e.print(p.statement.Internals))
		}
		result.AppendRow(row[:len(result.Columns)]...)
	}
	return nil
}

// pageOffset reads a paging state: the schema's version, and the number of rows already sent.
func pageOffset(state []byte, version uuid.UUID) (uint64, error) {
	switch {
	case state == nil:
		return 0, nil
	case len(state) != len(version)+8:
		return 0, failure.Protocolf("Invalid value for the paging state")
	case !bytes.HasPrefix(state, version[:]):
		return 0, failure.Invalidf("The schema has changed since the previous page of the DESCRIBE statement result. " +
			"Please retry the DESCRIBE statement.")
	default:
		return binary.BigEndian.Uint64(state[len(version):]), nil
	}
}

func (p *plan) listsNames() bool {
	switch p.statement.Kind {
	case syntax.DescribeKeyspaces, syntax.DescribeTables, syntax.DescribeTypes, syntax.DescribeFunctions,
		syntax.DescribeAggregates:
		return true
	default:
		return false
	}
}

func textColumns(names ...string) []resultset.Column {
	columns := make([]resultset.Column, len(names))
	for i, name := range names {
		columns[i] = column(name, value.Text)
	}
	return columns
}

func column(name string, t *value.Type) resultset.Column {
	return resultset.Column{Keyspace: "system", Table: "describe", Name: name, Type: t}
}

// describeCluster also says who holds each range of the current keyspace, if that is one of the user's.
func describeCluster(r *request.Request, current *schema.Keyspace) {
	r.Result.Columns = textColumns("cluster", "partitioner", "snitch")
	row := [][]byte{value.FromString(r.ClusterName), []byte("Murmur3Partitioner"), []byte("DynamicEndpointSnitch")}
	if current != nil && !current.System {
		ownership := value.MapOf(value.Text, value.ListOf(value.Text))
		var entries [][]byte
		for _, owned := range r.Backend.Ownership(r, current.Replication) {
			var endpoints [][]byte
			for _, replica := range owned.Replicas {
				endpoints = append(endpoints, []byte("/"+replica.String()))
			}
			entries = append(entries, strconv.AppendInt(nil, int64(owned.Last), 10), ownership.Elem().Join(endpoints))
		}
		r.Result.Columns = append(r.Result.Columns, column("range_ownership", ownership))
		row = append(row, ownership.Join(ownership.Sort(entries)))
	}
	r.Result.AppendRow(row...)
}
