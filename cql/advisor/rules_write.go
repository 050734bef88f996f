package advisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
)

// columnMask has a bit for each column. Columns whose IDs are 64 apart share one.
type columnMask uint64

const everyColumn = ^columnMask(0)

func maskOf(column *schema.Column) columnMask { return 1 << (column.ID % 64) }

// writtenColumns is what a write does to its table's columns.
type writtenColumns struct {
	// assigned are set whole to a value that may turn out to be null, and cleared are deleted on purpose.
	assigned, cleared []*schema.Column
	touched           columnMask // written or tested
}

func (p *part) studyWrite() {
	var ttl syntax.Expr
	switch tree := p.tree.(type) {
	case *syntax.Insert:
		p.studyInsert(tree)
		ttl = tree.Using.TTL
	case *syntax.Update:
		p.studyUpdate(tree)
		ttl = tree.Using.TTL
	case *syntax.Delete:
		p.studyDelete(tree)
	}
	for _, column := range p.change.Tested() {
		p.writes.touched |= maskOf(column)
	}
	if p.change.Kind == write.Delete || !p.change.Where.HasClustering() || !growsForEver(p.table) {
		return
	}
	if literal, isLiteral := ttl.(*syntax.Constant); ttl == nil || isLiteral && literal.Text == "0" {
		p.standing = append(p.standing, unboundedFinding(p.keyspace, p.table))
	} else {
		p.bindsTTL = !isLiteral
		p.expires.Store(true)
	}
}

func (v *Review) checkBoundTTL(p *part, update *mutation.Update) {
	if !p.bindsTTL || len(update.Rows) == 0 || v.hasFound(UnboundedPartition) {
		return
	}
	row := &update.Rows[0]
	lasts := func(cell mutation.Cell) bool { return !cell.IsTombstone() && cell.TTL == 0 }
	if row.Marker.Present && row.Marker.TTL == 0 || slices.ContainsFunc(row.Cells, lasts) {
		v.raise(p, unboundedFinding(p.keyspace, p.table))
	}
}

func (p *part) studyInsert(tree *syntax.Insert) {
	names := tree.Columns
	if tree.JSON != nil {
		names = schema.Names(p.table.Columns)
	}
	for _, name := range names {
		if column := p.table.Column(name); !column.IsKey() {
			p.writes.assigned, p.writes.touched = append(p.writes.assigned, column), p.writes.touched|maskOf(column)
		}
	}
	if p.writes.touched == 0 { // it writes only that the row exists
		p.writes.touched = maskOf(p.table.PartitionKey[0])
	}
}

func (p *part) studyUpdate(tree *syntax.Update) {
	for _, assignment := range tree.Assignments {
		column := p.table.Column(assignment.Column)
		p.writes.touched |= maskOf(column)
		switch {
		case assignment.Kind != syntax.Assign || assignment.Key != nil || assignment.Field != "":
		case isNothing(assignment.Value):
			p.writes.cleared = append(p.writes.cleared, column)
		default:
			p.writes.assigned = append(p.writes.assigned, column)
		}
	}
}

// isNothing reports whether a term is the literal null, [] or {}.
func isNothing(term syntax.Expr) bool {
	switch term := term.(type) {
	case *syntax.ListLiteral:
		return len(term.Elements) == 0
	case *syntax.SetLiteral:
		return len(term.Elements) == 0
	default:
		_, isNull := term.(*syntax.Null)
		return isNull
	}
}

func (p *part) studyDelete(tree *syntax.Delete) {
	if tree.Targets == nil {
		p.writes.touched = everyColumn
	}
	for _, target := range tree.Targets {
		column := p.table.Column(target.Column)
		p.writes.cleared, p.writes.touched = append(p.writes.cleared, column), p.writes.touched|maskOf(column)
	}
}

// checkTombstonesWritten looks for the tombstones that an INSERT or an UPDATE leaves unasked.
func (v *Review) checkTombstonesWritten(update *mutation.Update) {
	v.checkCells(update, &update.Static)
	for i := range update.Rows {
		v.checkCells(update, &update.Rows[i])
	}
}

func (v *Review) checkCells(update *mutation.Update, row *mutation.Row) {
	for i := range row.Cells {
		cell := &row.Cells[i]
		if !cell.IsTombstone() || len(cell.Path) > 0 {
			continue
		}
		column := update.Table.ColumnByID(cell.Column)
		p := v.assignerOf(column)
		hasElements := slices.ContainsFunc(row.Cells[i+1:min(i+2, len(row.Cells))], func(next mutation.Cell) bool {
			return next.Column == cell.Column
		})
		switch {
		case p == nil:
		case !hasElements:
			v.raiseNull(p, column)
		case column.Type.IsCollection() && (p.change.Kind == write.Update || v.insertsAgain(p, update.Key, row, column)):
			v.raiseOverwrite(p, column)
		}
	}
}

// assignerOf returns the statement to blame for a column's tombstone, or nil if any statement asked for one.
func (v *Review) assignerOf(column *schema.Column) (assigner *part) {
	for _, p := range v.parts {
		if slices.Contains(p.writes.cleared, column) {
			return nil
		}
		if assigner == nil && slices.Contains(p.writes.assigned, column) {
			assigner = p
		}
	}
	return assigner
}

func (v *Review) raiseNull(p *part, column *schema.Column) {
	if v.hasRaised(p, NullInsert) {
		return
	}
	what := "null"
	if column.Type.IsMultiCell() {
		what = "null or an empty collection"
	}
	problem := "This wrote " + what + " to " + column.QuotedName() + ". Cassandra stores that as a tombstone, which every " +
		"read of the row passes over for gc_grace_seconds; a query fails at 100,000 of them. "
	if insert, ok := p.tree.(*syntax.Insert); ok && insert.JSON != nil {
		unset := *insert
		unset.DefaultUnset = true
		v.raise(p, p.finding(NullInsert, problem+"Leave nulls out of the document, and have what is missing left alone:",
			syntax.Shape(&unset, p.table.Keyspace)+";"))
		return
	}
	v.raise(p, p.finding(NullInsert, problem+"Leave the column out, or bind it as unset: gocql.UnsetValue in Go, "+
		"UNSET_VALUE in Python, types.unset in Node.js, and in Java no value at all, or NullSavingStrategy.DO_NOT_SET. "+
		"To remove a value, use DELETE."))
}

func (v *Review) raiseOverwrite(p *part, column *schema.Column) {
	if v.hasRaised(p, CollectionOverwrite) {
		return
	}
	key := p.table.PartitionKey
	if column.Kind == schema.Regular {
		key = slices.Concat(key, p.table.Clustering)
	}
	edit := func(kind syntax.AssignmentKind) string {
		return syntax.Shape(&syntax.Update{
			Table: syntax.Name{Name: p.table.Name}, Where: equalities(key),
			Assignments: []syntax.Assignment{{Target: syntax.Target{Column: column.Name}, Kind: kind, Value: marker}},
		}, p.table.Keyspace) + ";"
	}
	v.raise(p, p.finding(CollectionOverwrite, "This replaces the whole of "+column.QuotedName()+". Each time, Cassandra first "+
		"writes a range tombstone over the old elements, and reads must merge them all until compaction. If the collection "+
		"is always written whole, declare it frozen. Otherwise write only what changes:", edit(syntax.Add), edit(syntax.Subtract)))
}

// checkSpread judges the partitions of one write.
func (v *Review) checkSpread(updates []mutation.Update) {
	if len(v.parts) == 0 {
		return
	}
	first := v.parts[0]
	if len(v.parts) == 1 && first.change.Where.KeyIsIn() {
		v.checkKeyCount(first, len(updates)/v.statements)
	}
	// One key has the same replicas in all the tables of a keyspace.
	isElsewhere := func(u mutation.Update) bool {
		return u.Key.Token != updates[0].Key.Token || u.Table.Keyspace != updates[0].Table.Keyspace
	}
	if !v.isUnloggedBatch || !slices.ContainsFunc(updates, isElsewhere) {
		return
	}
	shapes := make([]string, len(v.parts))
	for i, p := range v.parts {
		shapes[i] = p.shape()
	}
	slices.Sort(shapes)
	v.raise(first, newFinding(MultiPartitionBatch, first.table,
		fmt.Sprintf("BEGIN UNLOGGED BATCH %s; APPLY BATCH", strings.Join(shapes, "; ")),
		"This unlogged batch spans partitions. It is not atomic, and it is slower than its parts: one coordinator must "+
			"forward each of them and wait for the slowest. Send the statements one by one, concurrently, or batch only "+
			"those of one partition. If they are copies that must stay in step, use a logged batch."))
}
