package system

import (
	"embed"
	"fmt"
	"maps"
	"strings"
	"sync"

	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// definitions has a file of CREATE TABLE statements for each keyspace. A semicolon only ever ends a statement.
//
//go:embed tables
var definitions embed.FS

const (
	daySeconds       = 24 * 60 * 60
	hourMilliseconds = 60 * 60 * 1000
)

// keyspaceFacts is what Cassandra reports of a system keyspace, and of all the tables in it.
type keyspaceFacts struct {
	name                          string
	copies                        int // zero for LocalStrategy
	gcGraceSeconds, flushPeriodMs int32
	virtual                       bool
}

var systemKeyspaces = []keyspaceFacts{
	{name: "system", flushPeriodMs: hourMilliseconds},
	{name: "system_schema", gcGraceSeconds: 7 * daySeconds, flushPeriodMs: hourMilliseconds},
	{name: "system_auth", copies: 1, gcGraceSeconds: 90 * daySeconds},
	{name: "system_traces", copies: 2},
	{name: "system_distributed", copies: 3, gcGraceSeconds: 10 * daySeconds},
	{name: "system_views", virtual: true},
	{name: "system_virtual_schema", virtual: true},
	{name: request.ControlKeyspace, virtual: true},
}

// Keyspaces returns new definitions of the system keyspaces. Each defines its tables when they are first needed.
func Keyspaces() []*schema.Keyspace {
	keyspaces := make([]*schema.Keyspace, len(systemKeyspaces))
	for i, facts := range systemKeyspaces {
		replication := schema.Replication{Strategy: schema.LocalStrategy}
		if facts.copies > 0 {
			replication = schema.Replication{Strategy: schema.SimpleStrategy, Factor: facts.copies}
		}
		keyspaces[i] = &schema.Keyspace{
			Name: facts.name, Replication: replication, DurableWrites: true, System: true, Virtual: facts.virtual,
			SystemTables: sync.OnceValue(facts.defineTables),
		}
	}
	return keyspaces
}

// defineTables gives them the IDs and options that they have in Cassandra.
func (k keyspaceFacts) defineTables() map[string]*schema.Table {
	text := string(must(definitions.ReadFile("tables/" + k.name + ".cql")))
	tables, usual := map[string]*schema.Table{}, ddl.DefaultOptions()
	for statement := range strings.SplitSeq(strings.TrimRight(text, ";\r\n"), ";") {
		create := must(syntax.Parse(statement)).Statement.(*syntax.CreateTable)
		table := must(ddl.DefineTable(&schema.Keyspace{Name: k.name}, create))
		table.ID, table.Computed = schema.IDOfName(k.name, table.Name), true
		table.InKeyOrder = k.virtual && k.name != request.ControlKeyspace
		options := &table.Options
		options.GCGraceSeconds, options.MemtableFlushPeriodMs = k.gcGraceSeconds, k.flushPeriodMs
		for own, shared := range map[*map[string]string]map[string]string{
			&options.Caching: usual.Caching, &options.Compaction: usual.Compaction, &options.Compression: usual.Compression,
		} {
			if maps.Equal(*own, shared) {
				*own = shared
			}
		}
		tables[table.Name] = table
	}
	return tables
}

// must stops on a mistake in the embedded definitions, which no input can cause.
func must[T any](result T, err error) T {
	if err != nil {
		panic(fmt.Errorf("defining the system tables: %w", err))
	}
	return result
}
