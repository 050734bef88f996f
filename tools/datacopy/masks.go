package datacopy

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
)

// checkMasks refuses to read a masked value, which looks like any other and would be copied or compared as the truth.
func (j *job) checkMasks(ctx context.Context, chosen []*definition, present catalog) error {
	for _, t := range tablesOf(chosen) {
		theirs := present.find(t.definition)
		if theirs != nil && isMasked(t.definition) && !isMasked(theirs) {
			j.report.notef("%s has masked columns on the source, and none on the target.", t)
		}
		if j.SchemaOnly {
			continue
		}
		if err := j.source.requireUnmask(ctx, t.definition); err != nil {
			return err
		}
		// Whoever creates a table is granted everything on it.
		if theirs != nil {
			if err := j.target.requireUnmask(ctx, theirs); err != nil {
				return err
			}
		}
	}
	return nil
}

// isMasked asks the table's statement, since Cassandra leaves rows in system_schema.column_masks after a mask is dropped.
func isMasked(d *definition) bool {
	if !strings.Contains(d.create, " MASKED WITH ") {
		return false
	}
	parsed, err := syntax.Parse(d.create)
	if err != nil {
		return true
	}
	create, isTable := parsed.Statement.(*syntax.CreateTable)
	return !isTable || slices.ContainsFunc(create.Columns, func(c syntax.ColumnDefinition) bool { return c.Mask != nil })
}

func (s *server) requireUnmask(ctx context.Context, d *definition) error {
	if s.Username == "" || !isMasked(d) {
		return nil
	}
	allowed, err := s.mayUnmask(ctx, d.table)
	if err != nil {
		return fmt.Errorf("%s has masked columns, and it is not known whether they would be read unmasked: %w", d.table, err)
	}
	if !allowed {
		return s.blame(fmt.Errorf("%s has masked columns, whose true values this role cannot read: it needs GRANT UNMASK ON %s TO %s",
			d.table, d.table, syntax.QuoteString(s.Username)))
	}
	return nil
}

func (s *server) mayUnmask(ctx context.Context, t *table) (bool, error) {
	// Both lists take in the roles that this one has been granted.
	role := syntax.QuoteString(s.Username)
	roles, err := s.rows(ctx, "LIST ROLES OF "+role)
	if err == nil && slices.ContainsFunc(roles, func(row [][]byte) bool { return value.ToBool(row[1]) }) {
		return true, nil
	}
	var grants [][][]byte
	if err == nil {
		grants, err = s.rows(ctx, "LIST UNMASK ON TABLE "+t.String()+" OF "+role)
	}
	// A server that has no logins, or no permissions, masks nothing, and says so in no other way.
	if err != nil && (strings.Contains(err.Error(), "not anonymous") || strings.Contains(err.Error(), "AllowAllAuthorizer")) {
		return true, nil
	}
	return len(grants) > 0, err
}
