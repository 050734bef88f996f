package request

import (
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// ControlKeyspace is cassd's own virtual keyspace, and the only one that can be written.
const ControlKeyspace = "system_cassd"

// Controls serves the tables of ControlKeyspace.
type Controls interface {
	System
	// Write acts on one statement's updates, at least one, in turn.
	Write(r *Request, updates []mutation.Update) error
	Truncate(r *Request, table *schema.Table) error
}
