// Package localtable names what a ring keeps in each node's store beside the users' tables, and never replicates.
// It is a part of the server, not a supported API.
package localtable

import "github.com/cassd/cassd/engine"

// The local tables. Their IDs are stored: never change one. What a node needs to stay in its ring is not Limited, for DROP
// and TRUNCATE, which make room, depend on that.
var (
	Identity = engine.LocalTable{ID: 2} // the node's host ID, and its store's history
	Raft     = engine.LocalTable{ID: 3}
	Hints    = engine.LocalTable{ID: 4, Limited: true}
	Batches  = engine.LocalTable{ID: 5, Limited: true} // the batch log
	Paxos    = engine.LocalTable{ID: 6, Limited: true}
	Arrears  = engine.LocalTable{ID: 7} // which nodes may lack writes for which there is no hint
)

// ByTable is for engine.Config: a table's Paxos state goes with the table.
var ByTable = []engine.LocalTable{Paxos}
