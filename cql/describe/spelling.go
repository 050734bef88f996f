package describe

import (
	"strconv"

	"github.com/cassd/cassd/engine/schema"
)

// This file has the spellings that DESCRIBE shares with the tables of system_schema.

// ReplicationFactors returns a new map of a keyspace's replication options, without the class.
func ReplicationFactors(replication schema.Replication) map[string]string {
	factors := map[string]string{}
	if replication.Strategy == schema.SimpleStrategy {
		factors["replication_factor"] = strconv.Itoa(replication.Factor)
	}
	for datacenter, factor := range replication.Datacenters {
		factors[datacenter] = strconv.Itoa(factor)
	}
	return factors
}

// ClusteringOrder is asc or desc for a clustering column, and none for any other.
func ClusteringOrder(column *schema.Column) string {
	switch {
	case column.Kind != schema.Clustering:
		return "none"
	case column.Descending:
		return "desc"
	default:
		return "asc"
	}
}

// IndexTarget is what stands between the parentheses of CREATE INDEX.
func IndexTarget(table *schema.Table, index *schema.Index) string {
	column := table.ColumnByID(index.Column)
	if index.Target == schema.Whole && !column.Type.IsCollection() {
		return quote(column.Name)
	}
	parts := [...]string{schema.Whole: "full", schema.Keys: "keys", schema.Values: "values", schema.Entries: "entries"}
	return parts[index.Target] + "(" + quote(column.Name) + ")"
}

// InternalDropped returns a dropped column as Cassandra holds it: static, if it was of a compact table without
// clustering columns.
func InternalDropped(table *schema.Table, dropped *schema.DroppedColumn) *schema.Column {
	column := dropped.Column
	if table.IsStaticCompact() {
		column.Kind = schema.Static
	}
	return &column
}
