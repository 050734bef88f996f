package cql

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/cassd/cassd/cql/ddl"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/protocol"
)

// reportChanges tells what differs between two schemas. As in Cassandra, a keyspace is created before what is in it and
// dropped after.
func reportChanges(old, next schema.Schema, notify func(protocol.SchemaChange)) {
	eachDifference(old, next, func(_, _ *schema.Keyspace) bool { return false }, func(name string, change protocol.ChangeKind) {
		report := func(target protocol.ChangeTarget) func(string, protocol.ChangeKind) {
			return func(member string, change protocol.ChangeKind) {
				notify(protocol.SchemaChange{Change: change, Target: target, Keyspace: name, Name: member})
			}
		}
		before, after := cmp.Or(old[name], new(schema.Keyspace)), cmp.Or(next[name], new(schema.Keyspace))
		optionsDiffer := before.DurableWrites != after.DurableWrites || !reflect.DeepEqual(before.Replication, after.Replication)
		if change == protocol.Created || change == protocol.Updated && optionsDiffer {
			report(protocol.TargetKeyspace)("", change)
		}
		reportFunctions(before, after, notify, protocol.Dropped)
		eachDifference(before.Types, after.Types, schema.SameType, report(protocol.TargetType))
		eachDifference(before.Tables, after.Tables, onlyMoved, report(protocol.TargetTable))
		reportFunctions(before, after, notify, protocol.Created, protocol.Updated)
		if change == protocol.Dropped {
			report(protocol.TargetKeyspace)("", change)
		}
	})
}

// reportFunctions tells of some kinds of change, in an order in which no aggregate is ever without its functions.
func reportFunctions(before, after *schema.Keyspace, notify func(protocol.SchemaChange), kinds ...protocol.ChangeKind) {
	var last []protocol.SchemaChange
	eachDifference(before.Functions, after.Functions, schema.SameFunction, func(signature string, kind protocol.ChangeKind) {
		f := cmp.Or(after.Functions[signature], before.Functions[signature])
		switch {
		case !slices.Contains(kinds, kind):
		case (f.Aggregate != nil) == (kind == protocol.Dropped):
			notify(ddl.FunctionChange(kind, f))
		default:
			last = append(last, ddl.FunctionChange(kind, f))
		}
	})
	for _, change := range last {
		notify(change)
	}
}

// onlyMoved recognises a table that a restore has given other rows, and nothing else.
func onlyMoved(before, after *schema.Table) bool {
	return (before.Storage != after.Storage || before.Incarnation != after.Incarnation) && before.SameButForStorage(after)
}

func eachDifference[T any](old, next map[string]*T, same func(before, after *T) bool,
	visit func(name string, change protocol.ChangeKind),
) {
	changes := map[string]protocol.ChangeKind{}
	for name, before := range old {
		if after := next[name]; after == nil {
			changes[name] = protocol.Dropped
		} else if after != before && !same(before, after) {
			changes[name] = protocol.Updated
		}
	}
	for name := range next {
		if old[name] == nil {
			changes[name] = protocol.Created
		}
	}
	for _, name := range slices.Sorted(maps.Keys(changes)) {
		visit(name, changes[name])
	}
}
