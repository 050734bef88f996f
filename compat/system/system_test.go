package system

import (
	"log/slog"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/protocol"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/meta"
)

// newNode has the table shop.orders, two roles, a client and a prepared statement.
func newNode(t testing.TB) *Config {
	t.Helper()
	r := must(ring.Open(t.Context(), ring.Config{
		Store:      engine.Config{Memory: true, Clock: new(clock.Clock), Logger: slog.New(slog.DiscardHandler)},
		Datacenter: "dc", Rack: "rack", SystemKeyspaces: Keyspaces(),
	}))
	t.Cleanup(func() {
		if err := r.Close(); err != nil {
			t.Error(err)
		}
	})
	shop := &schema.Keyspace{Name: "shop", Replication: schema.Replication{Strategy: schema.SimpleStrategy, Factor: 1}}
	create := must(syntax.Parse("CREATE TABLE shop.orders (id int PRIMARY KEY)")).Statement.(*syntax.CreateTable)
	shop.Tables = map[string]*schema.Table{"orders": must(ddl.DefineTable(shop, create))}
	change := meta.PutKeyspace(shop)
	change.Roles = map[string]*meta.Role{
		"staff": {Name: "staff", Permissions: map[string][]string{"data/shop": {"SELECT", "MODIFY"}}},
		"app":   {Name: "app", CanLogin: true, PasswordHash: "hash", MemberOf: []string{"staff"}},
	}
	if err := r.Alter(t.Context(), func(*meta.State) (*meta.Change, error) { return change, nil }); err != nil {
		t.Fatal(err)
	}
	return &Config{
		Ring: r, Address: netip.MustParseAddrPort("0.0.0.0:9142"), Settings: map[string]string{"concurrent_reads": "8"},
		Clients:  func() []Client { return []Client{{Address: netip.MustParseAddrPort("127.0.0.9:5"), Ready: true}} },
		Prepared: func() []Prepared { return []Prepared{{ID: []byte{1}, Text: "USE shop"}} },
	}
}

// read validates every value, and returns the named columns of each row as text, in sorted order.
func read(t *testing.T, node *Config, name string, keys []mutation.PartitionKey, columns ...string) []string {
	t.Helper()
	keyspace, name, _ := strings.Cut(name, ".")
	table := node.Ring.State().Schema.Table(keyspace, name)
	r := &request.Request{Context: t.Context(), Address: netip.MustParseAddr("127.0.0.7")}
	var rows []string
	err := New(*node).Rows(r, table, keys, func(values ...[]byte) {
		shown := make([]string, len(columns))
		for i, column := range table.Columns {
			if err := column.Type.Validate(values[i]); err != nil || column.IsKey() && values[i] == nil {
				t.Errorf("%s.%s is %x: %v", name, column.Name, values[i], err)
			}
			if at := slices.Index(columns, column.Name); at >= 0 {
				shown[at] = column.Type.Literal(values[i])
			}
		}
		rows = append(rows, strings.Join(shown, " "))
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(rows)
	return rows
}

func TestEveryListedTableGivesValidRows(t *testing.T) {
	node := newNode(t)
	for _, keyspace := range Keyspaces() {
		if len(keyspace.AllTables()) == 0 {
			t.Errorf("%s has no tables", keyspace.Name)
		}
		if keyspace.Name == request.ControlKeyspace {
			continue // its rows come from the test controls
		}
		for name := range keyspace.AllTables() {
			read(t, node, keyspace.Name+"."+name, nil)
		}
	}
}

func TestEverySourceHasItsTable(t *testing.T) {
	all := newNode(t).Ring.State().Schema
	for name := range sources() {
		if keyspace, table, isTable := strings.Cut(name, "."); all[keyspace] == nil || isTable && all.Table(keyspace, table) == nil {
			t.Errorf("%s is not defined", name)
		}
	}
}

func TestRows(t *testing.T) {
	node := newNode(t)
	for query, want := range map[string]string{
		"system.local rpc_address rpc_port data_center":               "'127.0.0.7' 9142 'dc'",
		"system.prepared_statements logged_keyspace query_string":     "null 'USE shop'",
		"system_auth.roles role can_login salted_hash":                "'app' true 'hash'; 'staff' false null",
		"system_auth.role_members role member":                        "'staff' 'app'",
		"system_auth.role_permissions role resource permissions":      "'staff' 'data/shop' {'MODIFY', 'SELECT'}",
		"system_auth.resource_role_permissons_index resource role":    "'data/shop' 'staff'",
		"system_views.clients address port connection_stage username": "'127.0.0.9' 5 'ready' 'anonymous'",
		"system_views.gossip_info address port dc rpc_address":        "'127.0.0.7' 7000 'dc' '127.0.0.7'",
		"system_views.disk_usage table_name mebibytes":                "'orders' 0",
		"system_virtual_schema.keyspaces keyspace_name":               "'system_cassd'; 'system_views'; 'system_virtual_schema'",
	} {
		words := strings.Fields(query)
		if got := strings.Join(read(t, node, words[0], nil, words[1:]...), "; "); got != want {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
	if got := read(t, node, "system_views.settings", nil, "name", "value"); !slices.Contains(got, "'concurrent_reads' '8'") {
		t.Errorf("the node's own setting is not among %q", got)
	}
}

func TestNamedKeysLeaveOtherKeyspacesOut(t *testing.T) {
	keys := []mutation.PartitionKey{mutation.PartitionKeyOf([]byte("shop")), mutation.PartitionKeyOf([]byte("none"))}
	if got := read(t, newNode(t), "system_schema.tables", keys, "table_name"); !slices.Equal(got, []string{"'orders'"}) {
		t.Errorf("got %q", got)
	}
}

func TestEstimatesCountEachPartitionOnce(t *testing.T) {
	const partitions = 200
	node := newNode(t)
	updates := make([]mutation.Update, partitions)
	for i := range updates {
		updates[i] = mutation.Update{
			Table: node.Ring.State().Schema.Table("shop", "orders"), Key: mutation.PartitionKeyOf(integer(i)),
			Rows: []mutation.Row{{Marker: mutation.Marker{Present: true}}},
		}
	}
	if err := node.Ring.Write(t.Context(), updates, protocol.One, 0, false); err != nil {
		t.Fatal(err)
	}
	for table, want := range map[string]int{"size_estimates": partitions, "table_estimates": 2 * partitions} {
		total := 0
		for _, count := range read(t, node, "system."+table, nil, "partitions_count") {
			total += must(strconv.Atoi(count))
		}
		if total != want {
			t.Errorf("%s counts %d partitions, want %d", table, total, want)
		}
	}
}

func TestTablesHaveCassandrasIDs(t *testing.T) {
	local := Keyspaces()[0].AllTables()["local"]
	if got := value.UUID.Format(local.ID[:]); got != "7ad54392-bcdd-35a6-8417-4e047860b377" {
		t.Errorf("system.local has the ID %s", got)
	}
}

func BenchmarkDefiningEveryTable(b *testing.B) {
	for b.Loop() {
		for _, keyspace := range Keyspaces() {
			keyspace.AllTables()
		}
	}
}

// BenchmarkADriversFirstReads shows, in its bytes, most of what the first connection adds to an idle server.
func BenchmarkADriversFirstReads(b *testing.B) {
	node := newNode(b)
	r, source := &request.Request{Context: b.Context()}, New(*node)
	b.ReportAllocs()
	for b.Loop() {
		for _, keyspace := range []string{"system_schema", "system_virtual_schema"} {
			for _, table := range node.Ring.State().Schema[keyspace].AllTables() {
				all := &mutation.Query{
					Table: table, IsRange: true, First: mutation.MinToken, Last: mutation.MaxToken, Slices: mutation.AllRows(),
				}
				err := backend.ReadComputed(r, source, all, func(rows *mutation.Cursor) error {
					for rows.NextPartition() != nil {
						for row := rows.NextRow(); row != nil; {
							row = rows.NextRow()
						}
					}
					return nil
				})
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	}
}
