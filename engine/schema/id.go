package schema

import (
	"crypto/md5"

	"github.com/google/uuid"
)

// IDOfName returns the ID that Cassandra derives from a table's names: a version 3 UUID with no namespace.
func IDOfName(keyspace, table string) uuid.UUID {
	id := md5.Sum([]byte(keyspace + table))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return id
}
