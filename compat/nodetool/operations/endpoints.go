package operations

import (
	"fmt"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

func (r *run) getEndpoints() error {
	if len(r.Args) != 3 {
		return nodetool.Usagef("getendpoints requires keyspace, table and partition key arguments")
	}
	keyspace := r.keyspace(r.Args[0])
	if keyspace == nil {
		return nodetool.Usagef("Unknown keyspace '%s'", r.Args[0])
	}
	table := keyspace.AllTables()[r.Args[1]]
	if table == nil {
		return nodetool.Usagef("Unknown table '%s' in keyspace '%s'", r.Args[1], keyspace.Name)
	}
	token, err := tokenOf(table, r.Args[2])
	if err != nil {
		return err
	}
	if keyspace.Replication.Strategy == schema.LocalStrategy {
		r.printf("%s\n", r.nameOf(r.local()))
		return nil
	}
	for _, replica := range r.Ring.Tokens().Replicas(token, keyspace.Replication) {
		r.printf("%s\n", r.nameOf(r.memberOf(replica)))
	}
	return nil
}

// tokenOf reads a partition key, or its first parts.
func tokenOf(table *schema.Table, key string) (token mutation.Token, err error) {
	texts := dump.SplitKey(table, key)
	if len(texts) > len(table.PartitionKey) {
		return 0, fmt.Errorf("the key has %d parts, and the table's has %d", len(texts), len(table.PartitionKey))
	}
	parts := make([][]byte, len(texts))
	for i, text := range texts {
		parts[i], err = table.PartitionKey[i].Type.Parse(text)
		if err != nil {
			return 0, err
		}
	}
	return mutation.TokenOf(mutation.AppendPartitionKey(nil, parts)), nil
}
