package meta

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine/schema"
)

// A State is stored as JSON records, so that a change rewrites only what it touches. Their names sort so that a keyspace
// comes before its tables. Names of keyspaces hold no slash.
//
//	checkpoint/NAME        a Checkpoint
//	header                 the State's own fields
//	keyspace/NAME          its options, types and functions
//	role/NAME              a Role
//	strays/NAME            the Strays of a name
//	table/KEYSPACE/NAME    a table or a view
const (
	checkpointPrefix = "checkpoint/"
	headerRecord     = "header"
	keyspacePrefix   = "keyspace/"
	rolePrefix       = "role/"
	straysPrefix     = "strays/"
	tablePrefix      = "table/"
)

// Records returns the records that turn a stored old state into s. Those to delete are nil.
func (s *State) Records(old *State) (map[string][]byte, error) {
	changed := map[string]any{headerRecord: s}
	diff(changed, checkpointPrefix, old.Checkpoints, s.Checkpoints)
	diff(changed, rolePrefix, old.Roles, s.Roles)
	diff(changed, straysPrefix, old.Strays, s.Strays)
	for _, name := range diff(changed, keyspacePrefix, old.Schema, s.Schema) {
		diffBy(changed, tablePrefix+name+"/", storedTables(old.Schema[name]), storedTables(s.Schema[name]), (*schema.Table).IsStoredAs)
	}
	records := make(map[string][]byte, len(changed))
	for name, definition := range changed {
		if definition == nil {
			records[name] = nil
			continue
		}
		record, err := json.Marshal(definition)
		if err != nil {
			return nil, fmt.Errorf("encoding %s: %w", name, err)
		}
		records[name] = record
	}
	return records, nil
}

func storedTables(keyspace *schema.Keyspace) map[string]*schema.Table {
	if keyspace == nil || keyspace.System {
		return nil
	}
	return keyspace.Tables
}

// diff adds to changed the entries that differ, and returns their names.
func diff[T any](changed map[string]any, prefix string, old, next map[string]*T) []string {
	return diffBy(changed, prefix, old, next, func(a, b *T) bool { return a == b })
}

func diffBy[T any](changed map[string]any, prefix string, old, next map[string]*T, same func(a, b *T) bool) (names []string) {
	for name, entry := range next {
		if before := old[name]; before == nil || !same(before, entry) {
			changed[prefix+name], names = entry, append(names, name)
		}
	}
	for name := range old {
		if next[name] == nil {
			changed[prefix+name], names = nil, append(names, name)
		}
	}
	return names
}

// Load returns the state that some records hold, with the system keyspaces added. With no records its Epoch is zero.
func Load(records map[string][]byte, system []*schema.Keyspace) (*State, error) {
	empty := &State{Schema: schema.Schema{}}
	for _, keyspace := range system {
		empty.Schema[keyspace.Name] = keyspace
	}
	return empty.With(records)
}

// With is the inverse of Records: it returns the state that they turn s into, which shares what they leave alone.
func (s *State) With(records map[string][]byte) (*State, error) {
	next := &State{
		Schema: maps.Clone(s.Schema), Roles: map[string]*Role{}, Strays: map[string]*Strays{}, Checkpoints: map[string]*Checkpoint{},
	}
	maps.Copy(next.Strays, s.Strays)
	maps.Copy(next.Roles, s.Roles)
	maps.Copy(next.Checkpoints, s.Checkpoints)
	for _, name := range slices.Sorted(maps.Keys(records)) {
		if err := next.load(s, name, records[name]); err != nil {
			return nil, fmt.Errorf("the stored record %q is damaged: %w", name, err)
		}
	}
	return next, nil
}

// Become returns the state of which all holds every record. It shares the definitions that s has already.
func (s *State) Become(all map[string][]byte) (*State, error) {
	own, err := s.Records(&State{})
	if err != nil {
		return nil, err
	}
	differences := maps.Clone(all)
	for name, record := range own {
		if theirs, exists := all[name]; !exists {
			differences[name] = nil
		} else if name != headerRecord && bytes.Equal(theirs, record) {
			delete(differences, name)
		}
	}
	return s.With(differences)
}

func (s *State) load(old *State, name string, record []byte) error {
	kind, rest, _ := strings.Cut(name, "/")
	switch kind + "/" {
	case headerRecord + "/":
		return json.Unmarshal(record, s)
	case checkpointPrefix:
		return loadEntry(s.Checkpoints, rest, record)
	case rolePrefix:
		return loadEntry(s.Roles, rest, record)
	case straysPrefix:
		return loadEntry(s.Strays, rest, record)
	case keyspacePrefix:
		return s.loadKeyspace(rest, record)
	case tablePrefix:
		return s.loadTable(old, rest, record)
	}
	return errOrphan
}

var errOrphan = errors.New("it belongs to nothing")

func loadEntry[T any](entries map[string]*T, name string, record []byte) error {
	if record == nil {
		delete(entries, name)
		return nil
	}
	entries[name] = new(T)
	return json.Unmarshal(record, entries[name])
}

func (s *State) loadKeyspace(name string, record []byte) error {
	old := s.Schema[name]
	if old != nil && old.System && record == nil { // another version of cassd may lack it
		return nil
	}
	if err := loadEntry(s.Schema, name, record); err != nil || record == nil {
		return err
	}
	keyspace := s.Schema[name]
	keyspace.Tables = map[string]*schema.Table{}
	if old != nil { // its tables are not in the record
		maps.Copy(keyspace.Tables, old.Tables)
		keyspace.System, keyspace.Virtual, keyspace.SystemTables = old.System, old.Virtual, old.SystemTables
	}
	return nil
}

func (s *State) loadTable(old *State, path string, record []byte) error {
	owner, name, _ := strings.Cut(path, "/")
	switch keyspace := s.Schema[owner]; {
	case keyspace == nil && record == nil:
		return nil
	case keyspace == nil:
		return errOrphan
	case keyspace == old.Schema[owner]:
		s.Schema[owner] = keyspace.Clone()
	}
	tables := s.Schema[owner].Tables
	if err := loadEntry(tables, name, record); err != nil || record == nil {
		return err
	}
	tables[name].Seal()
	return nil
}
