package describe

import (
	"strconv"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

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
