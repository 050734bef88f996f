package ddl

import (
	"cmp"
	"reflect"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const maxKeyspaceNameLength = 48

// keyspaceProperties checks as much of a WITH clause as can be checked without the keyspace.
func keyspaceProperties(list syntax.Properties) (p *properties, replication map[string]string) {
	p = readProperties(list, "durable_writes", "replication")
	replication = p.entries("replication")
	if _, found := replication["class"]; !found && len(replication) > 0 {
		p.fail(missingStrategy())
	}
	return p, replication
}

func missingStrategy() error { return failure.Configf("Missing replication strategy class") }

func checkKeyspaceName(name string) error {
	if !isWord(name) {
		return failure.Invalidf("Keyspace name must not be empty and must contain alphanumeric or underscore "+
			"characters only (got \"%s\")", name)
	}
	if len(name) > maxKeyspaceNameLength {
		return failure.Invalidf("Keyspace name must not be more than %d characters long (got %d characters for \"%s\")",
			maxKeyspaceNameLength, len(name), name)
	}
	return nil
}

func (e *edit) createKeyspace(s *syntax.CreateKeyspace) error {
	p, replication := keyspaceProperties(s.Properties)
	if err := cmp.Or(e.protectNodeLocal(), checkKeyspaceName(s.Keyspace)); err != nil {
		return err
	}
	if err := cmp.Or(e.guardNewKeyspace(), p.err); err != nil {
		return err
	}
	if replication == nil {
		return failure.Invalidf("Missing mandatory option 'replication'")
	}
	if err := e.guardStrategy(replication["class"]); err != nil {
		return err
	}
	if e.keyspace != nil {
		return unless(s.IfNotExists, &failure.Error{
			Kind: failure.AlreadyExists, Keyspace: s.Keyspace,
			Message: "Cannot add existing keyspace \"" + s.Keyspace + "\"",
		})
	}
	if len(replication) == 0 {
		return missingStrategy()
	}
	keyspace := (&schema.Keyspace{Name: s.Keyspace, DurableWrites: true}).Clone()
	if err := e.configure(keyspace, p, replication); err != nil {
		return err
	}
	e.commit(keyspace, protocol.Created, protocol.TargetKeyspace, "")
	return nil
}

func (e *edit) alterKeyspace(s *syntax.AlterKeyspace) error {
	if e.isNodeLocal() {
		return e.protect("ALTER", "keyspace", s.Keyspace)
	}
	p, replication := keyspaceProperties(s.Properties)
	if p.err != nil {
		return p.err
	}
	if e.keyspace == nil {
		return unless(s.IfExists, e.missingKeyspace())
	}
	if err := e.guardStrategy(replication["class"]); err != nil {
		return err
	}
	keyspace := e.keyspace.Clone()
	if err := e.configure(keyspace, p, replication); err != nil {
		return err
	}
	before := e.keyspace.Replication
	if keyspace.Replication.Total() > before.Total() {
		e.warnf("When increasing replication factor you need to run a full (-full) repair to distribute the data.")
	}
	if keyspace.DurableWrites != e.keyspace.DurableWrites || !reflect.DeepEqual(keyspace.Replication, before) {
		e.commit(keyspace, protocol.Updated, protocol.TargetKeyspace, "")
	}
	return nil
}

func (e *edit) configure(keyspace *schema.Keyspace, p *properties, replication map[string]string) (err error) {
	p.setBool("durable_writes", &keyspace.DurableWrites)
	if p.err != nil {
		return p.err
	}
	if len(replication) > 0 {
		keyspace.Replication, err = e.replication(replication, keyspace.Replication)
		if err != nil {
			return err
		}
	}
	e.warnOfMissingNodes(keyspace.Replication)
	return e.guardFactors(keyspace)
}

func (e *edit) dropKeyspace(s *syntax.DropKeyspace) error {
	if err := e.protect("DROP", "keyspace", s.Keyspace); err != nil {
		return err
	}
	if err := e.allow(guardrail.DropKeyspace); err != nil {
		return err
	}
	if e.keyspace == nil {
		return unless(s.IfExists, e.missingKeyspace())
	}
	e.commit(nil, protocol.Dropped, protocol.TargetKeyspace, "")
	return nil
}
