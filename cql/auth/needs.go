package auth

import (
	"strings"

	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// Needs are the permissions that a plan takes to read and write rows. They depend on no role, so they are worked out
// once for a plan, and checking them allocates nothing.
type Needs struct{ all []need }

type need struct {
	permission syntax.Permission
	on         resource
	lineage    []string
	// masked names the masked columns whose clear values decide the answer. For those UNMASK serves as well as SELECT_MASKED.
	masked []string
	// isOwnRule marks a need that Cassandra lacks, and that lapses when masking is switched off.
	isOwnRule bool
}

// NeedsOf returns the needs of a plan, given the keyspaces that it was planned against. USE and DESCRIBE have none, and
// the plans that come from this package check themselves.
func NeedsOf(plan request.Plan, keyspaces []*schema.Keyspace) *Needs {
	b := needsBuilder{keyspaces: schema.Schema{}, seen: map[writeKind]bool{}, guessed: map[*schema.Column]bool{}}
	for _, keyspace := range keyspaces {
		b.keyspaces[keyspace.Name] = keyspace
	}
	switch plan := plan.(type) {
	case *read.Select:
		b.addRead(plan)
	case *write.Statement:
		b.addWrite(plan)
	case *write.Batch:
		for _, statement := range plan.Statements {
			b.addWrite(statement)
		}
	}
	return &Needs{b.all}
}

// Check refuses a role that lacks one of the permissions.
func (n *Needs) Check(rights *Rights, masking request.Feature) error {
	if err := rights.checkNotReplaced(); err != nil {
		return err
	}
	for i := range n.all {
		switch need := &n.all[i]; {
		case rights.has(need.permission, need.lineage), need.isOwnRule && masking == request.Disabled:
		case need.masked == nil:
			return rights.lacks(need.permission, need.on)
		case !rights.has(syntax.PermissionUnmask, need.lineage):
			return failure.Unauthorizedf(
				"User %s has no UNMASK nor SELECT_MASKED permission on table %s.%s, cannot query masked columns [%s]",
				rights.name, need.on.keyspace, need.on.name, strings.Join(need.masked, ", "))
		}
	}
	return nil
}

type needsBuilder struct {
	keyspaces schema.Schema
	seen      map[writeKind]bool
	guessed   map[*schema.Column]bool
	all       []need
}

type writeKind struct {
	table       *schema.Table
	conditional bool
}

func (b *needsBuilder) add(permission syntax.Permission, keyspace, table string, masked ...string) {
	on := tableNamed(keyspace, table)
	b.all = append(b.all, need{permission: permission, on: on, lineage: on.lineage(), masked: masked})
}

// addGuesses covers the ways, other than a SELECT's restrictions, in which an answer tells whether a guess at a value was right.
func (b *needsBuilder) addGuesses(table *schema.Table, columns []*schema.Column) {
	var masked []string
	for _, column := range columns {
		if column.Mask != nil && !b.guessed[column] {
			b.guessed[column] = true
			masked = append(masked, column.Name)
		}
	}
	if masked != nil {
		b.add(syntax.PermissionSelectMasked, table.Keyspace, table.Name, masked...)
		b.all[len(b.all)-1].isOwnRule = true
	}
}

func (b *needsBuilder) addRead(s *read.Select) {
	table := s.Table
	if table.View != nil {
		b.add(syntax.PermissionSelect, table.Keyspace, table.View.Base)
	} else if !isPublic(table) {
		b.add(syntax.PermissionSelect, table.Keyspace, table.Name)
	}
	var masked []string
	for _, column := range table.Columns {
		if column.Mask != nil && isProbed(s, column) {
			masked = append(masked, column.Name)
		}
	}
	if masked != nil {
		b.add(syntax.PermissionSelectMasked, table.Keyspace, table.Name, masked...)
	}
	if s.Grouping != nil && s.Grouping.Function != nil {
		b.addGuesses(table, s.Grouping.Function.Columns)
	}
}

// isProbed reports whether a query chooses its rows by a column's clear values.
func isProbed(s *read.Select, column *schema.Column) bool {
	ranking := s.Where.ANNIndex()
	return s.Where.IsRestricted(column) || column.Kind == schema.PartitionKey && s.Where.HasToken() ||
		ranking != nil && ranking.Column == column.ID
}

func (b *needsBuilder) addWrite(s *write.Statement) {
	kind := writeKind{s.Table, s.IsConditional()}
	if !b.seen[kind] {
		b.seen[kind] = true
		b.addWriteKind(kind)
	}
	b.addGuesses(s.Table, s.Tested())
}

func (b *needsBuilder) addWriteKind(kind writeKind) {
	table := kind.table
	b.add(syntax.PermissionModify, table.Keyspace, table.Name)
	// Keeping a view up to date reads the base table and writes the view.
	views := b.keyspaces[table.Keyspace].Views(table)
	if kind.conditional || len(views) > 0 {
		b.add(syntax.PermissionSelect, table.Keyspace, table.Name)
	}
	for _, view := range views {
		b.add(syntax.PermissionModify, view.Keyspace, view.Name)
	}
}
