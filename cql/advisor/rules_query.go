package advisor

import (
	"fmt"
	"slices"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

const (
	// largeInKeys is how many partitions make an IN large.
	largeInKeys = 10
	// queueRows is how many deleted rows before the first live one make a partition a queue.
	queueRows = 5
	// manyTombstones is enough for a finding if they are no fewer than the live rows.
	manyTombstones = 100
	// tooManyTombstones, at which Cassandra warns, is enough among any number of live rows.
	tooManyTombstones = 1000
)

// studyQuery judges the way in which a SELECT finds its rows.
func (p *part) studyQuery() {
	q, tree := p.query, p.tree.(*syntax.Select)
	keyed := func(rule Rule, problem string) {
		proposal := Propose(p.keyspace, p.table, tree)
		p.standing = append(p.standing, p.finding(rule, problem+" "+proposal.Explanation, proposal.CQL...))
	}
	switch {
	case q.Nearest != nil: // a vector search is meant to ask every node
	case !q.Where.IsKeyRange():
		if p.filtersRows() {
			keyed(PartitionFilter, "This reads rows of the partition only to discard them, so it slows as the partition grows, "+
				"however few rows match.")
		}
	case q.Where.UsesIndex():
		keyed(IndexFanOut, "Each node indexes only its own rows, so without a partition key this asks every node. It slows "+
			"as the cluster grows, and fails if any range has too few replicas up.")
	case q.Where.Filters() || q.Where.HasClustering():
		keyed(FullScan, "With no partition key, this reads the whole table on every node and discards what does not match. "+
			"It slows as the table grows, and then times out.")
	case q.Where.HasToken(): // a job that walks the ring in ranges knows what it does
	case q.Grouping != nil || q.AllowFiltering:
		p.standing = append(p.standing, p.wholeTableFinding(tree))
	}
}

// filtersRows reports whether a read of named partitions can pass over any number of their rows.
func (p *part) filtersRows() bool {
	w := p.query.Where
	isRegular := func(column *schema.Column) bool { return column.Kind == schema.Regular }
	return w.Filters() && !w.UsesIndex() && !w.NamesRows() &&
		(w.SkipsClustering() || slices.ContainsFunc(w.NonKeyColumns(), isRegular))
}

func (p *part) wholeTableFinding(tree *syntax.Select) Finding {
	const problem = "With no partition key, this reads the whole table on every node. It slows as the table grows, and " +
		"then times out. "
	if len(tree.Selectors) == 1 && tree.Selectors[0].CountsRows() && tree.GroupBy == nil {
		totals := (&schema.Table{Keyspace: p.table.Keyspace, Name: unusedName(p.keyspace, p.table.Name, "_totals")}).QuotedName()
		return p.finding(FullScan, problem+"Keep the count in a counter, and add to it when a row is added:",
			"CREATE TABLE "+totals+" (name text PRIMARY KEY, total counter);",
			"UPDATE "+totals+" SET total = total + 1 WHERE name = ?;",
			"SELECT total FROM "+totals+" WHERE name = ?;")
	}
	token := syntax.Relation{Kind: syntax.TokenRelation, Columns: schema.Names(p.table.PartitionKey), Value: marker}
	after, upTo, ranged := token, token, *tree
	after.Operator, upTo.Operator = syntax.Greater, syntax.LessOrEqual
	ranged.Where, ranged.AllowFiltering = syntax.Where{after, upTo}, false
	return p.finding(FullScan, problem+"If a user waits for it, keep the answer in a table of its own as you write. "+
		"If it is a batch job, read one small range of tokens at a time, and combine the answers:",
		syntax.Shape(&ranged, p.table.Keyspace)+";")
}

// checkKeyCount judges a statement's IN, once its values are known.
func (v *Review) checkKeyCount(p *part, keys int) {
	if keys < largeInKeys {
		return
	}
	v.raise(p, p.finding(LargeIn, fmt.Sprintf("This names %d partitions with IN. One coordinator must ask all their replicas "+
		"and hold all their answers, and if one fails, all are tried again. Send one request for each key, concurrently, so "+
		"that the driver takes each straight to a replica:", keys), p.withOneKey()))
}

// withOneKey is the statement with = for each IN on the partition key.
func (p *part) withOneKey() string {
	narrow := func(clause syntax.Where) syntax.Where {
		clause = slices.Clone(clause)
		for i, relation := range clause {
			if column := p.table.Column(relation.Column); column != nil && column.Kind == schema.PartitionKey {
				clause[i] = compare(column, syntax.Equal)
			}
		}
		return clause
	}
	var narrowed syntax.Statement
	switch tree := p.tree.(type) {
	case *syntax.Select:
		copied := *tree
		copied.Where, narrowed = narrow(tree.Where), &copied
	case *syntax.Update:
		copied := *tree
		copied.Where, narrowed = narrow(tree.Where), &copied
	case *syntax.Delete:
		copied := *tree
		copied.Where, narrowed = narrow(tree.Where), &copied
	}
	return syntax.Shape(narrowed, p.table.Keyspace) + ";"
}

// orderingColumn returns the first clustering column that the query does not fix, or nil.
func (p *part) orderingColumn() *schema.Column {
	for _, column := range p.table.Clustering {
		if !p.query.Where.IsEqual(column) {
			return column
		}
	}
	return nil
}

// readsHead reports whether a query takes the first few rows of one partition, with nothing to say where they start.
func (p *part) readsHead(query *mutation.Query) bool {
	if p.query.Limit == nil || len(query.Keys) != 1 || len(query.Slices) != 1 || query.Resume != nil {
		return false
	}
	column, start := p.orderingColumn(), query.Slices[0].Start
	if query.Reversed {
		start = query.Slices[0].End
	}
	return column != nil && len(start.Values) <= column.Position
}

func (v *Review) checkTombstonesRead(p *part) {
	read := &v.request.Work.Read
	if v.readsHead && read.DeadAtHead >= queueRows {
		v.raise(p, p.queueFinding(read.DeadAtHead))
	}
	if read.Tombstones >= min(max(manyTombstones, read.LiveRows), tooManyTombstones) {
		v.raise(p, p.finding(TombstoneRead, fmt.Sprintf("This passed over %d tombstones for %d live rows. Each stays for "+
			"gc_grace_seconds and slows every read that meets it: Cassandra warns at 1,000 and fails the read at 100,000. "+
			"Bound the read so that it starts after what was deleted, write no nulls, and delete whole ranges or partitions, "+
			"which leaves one tombstone for all their rows.", read.Tombstones, read.LiveRows), rangeDeletion(p.table)...))
	}
}

// onward is the relation that skips the rows up to a given one, and none after it. A tuple is compared by value, so it
// follows the rows' order only if all its columns run the same way.
func (p *part) onward() syntax.Relation {
	first := p.orderingColumn()
	columns, after, from := p.table.Clustering[first.Position:], syntax.Greater, syntax.GreaterOrEqual
	if first.Descending != p.query.Reversed {
		after, from = syntax.Less, syntax.LessOrEqual
	}
	if slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Descending != first.Descending }) {
		return compare(first, from)
	}
	return compareAll(columns, after)
}

func (p *part) queueFinding(dead int) Finding {
	resumed := *p.tree.(*syntax.Select)
	resumed.Where = append(slices.Clip(resumed.Where), p.onward())
	return p.finding(QueuePattern, fmt.Sprintf("This partition is used as a queue: the read passed over %d deleted rows "+
		"before it found a live one. Every row that is taken stays in the way for gc_grace_seconds, until reads fail at "+
		"100,000. Remember the last row that was taken, and start after it:", dead),
		syntax.Shape(&resumed, p.table.Keyspace)+";")
}
