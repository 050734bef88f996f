package request

import (
	"slices"

	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

// Scope is what a statement's names are resolved against while it is planned.
type Scope struct {
	Schema schema.Schema
	// DefaultKeyspace is the one in USE, or "".
	DefaultKeyspace string
	// Variables has an entry for each bind marker. Planning fills in the one at a marker's index when it meets it.
	Variables []resultset.Column
	// Used collects the keyspaces that Keyspace has returned. The plan is good for as long as they are in force.
	Used []*schema.Keyspace
	// CallsToken is set if the statement computes a token with token(), which the left side of a restriction does not.
	CallsToken bool
}

// KeyspaceName returns the keyspace that a name belongs to, given its qualifier, which may be "".
func (s *Scope) KeyspaceName(qualifier string) (string, error) {
	if qualifier != "" {
		return qualifier, nil
	}
	if s.DefaultKeyspace == "" {
		return "", failure.Invalidf("No keyspace has been specified. USE a keyspace, or explicitly specify keyspace.tablename")
	}
	return s.DefaultKeyspace, nil
}

// Keyspace returns the keyspace that a name belongs to, given its qualifier, which may be "".
func (s *Scope) Keyspace(qualifier string) (*schema.Keyspace, error) {
	name, err := s.KeyspaceName(qualifier)
	if err != nil {
		return nil, err
	}
	keyspace := s.Schema[name]
	if keyspace == nil {
		return nil, failure.Invalidf("keyspace %s does not exist", name)
	}
	if !slices.Contains(s.Used, keyspace) {
		s.Used = append(s.Used, keyspace)
	}
	return keyspace, nil
}

// Table returns a table or a view.
func (s *Scope) Table(qualifier, name string) (*schema.Table, error) {
	keyspace, err := s.Keyspace(qualifier)
	if err != nil {
		return nil, err
	}
	if table := keyspace.AllTables()[name]; table != nil {
		return table, nil
	}
	return nil, failure.Invalidf("table %s does not exist", name)
}
