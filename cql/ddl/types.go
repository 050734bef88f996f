package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// userType returns the type that the statement names, or nil.
func (e *edit) userType() *value.Type {
	if e.keyspace == nil {
		return nil
	}
	return e.keyspace.Types[e.name.Name]
}

func (e *edit) createType(s *syntax.CreateType) error {
	if err := e.protectAllTables("CREATE"); err != nil {
		return err
	}
	if err := e.guardNewType(s); err != nil {
		return err
	}
	declared := map[string]bool{}
	for _, field := range s.Fields {
		if declared[field.Name] {
			return failure.Invalidf("Duplicate field name '%s' in type '%s'", field.Name, e.name.Name)
		}
		declared[field.Name] = true
	}
	if e.keyspace == nil {
		return e.missingKeyspace()
	}
	if e.userType() != nil {
		return unless(s.IfNotExists, failure.Invalidf("A user type with name '%s' already exists", e.name.Name))
	}
	created := value.UserType(e.name.Keyspace, e.name.Name, nil, nil)
	for _, field := range s.Fields {
		if err := checkFieldType(field.Type); err != nil {
			return err
		}
		fieldType, err := expr.ResolveType(e.keyspace, field.Type)
		if err != nil {
			return err
		}
		appendField(created, field.Name, fieldType)
	}
	keyspace := e.keyspace.Clone()
	keyspace.Types[created.Name] = created
	e.commit(keyspace, protocol.Created, protocol.TargetType, created.Name)
	return nil
}

func checkFieldType(t *syntax.Type) error {
	switch {
	case t.Kind == syntax.NativeType && t.Name == "counter":
		return failure.Invalidf("A user type cannot contain counters")
	case t.Kind == syntax.UserType && !t.Frozen:
		return failure.Invalidf("A user type cannot contain non-frozen UDTs")
	default:
		return nil
	}
}

func appendField(t *value.Type, name string, fieldType *value.Type) {
	if fieldType.IsMultiCell() {
		t.UnfrozenFields = append(t.UnfrozenFields, len(t.Fields))
	}
	t.Fields, t.Params = append(t.Fields, name), append(t.Params, fieldType.Freeze())
}

func (e *edit) alterType(s *syntax.AlterType) error {
	if err := e.protectAllTables("ALTER"); err != nil {
		return err
	}
	before := e.userType()
	if before == nil {
		return unless(s.IfExists, failure.Invalidf("Type %s doesn't exist", e.name))
	}
	altered := value.UserType(before.Keyspace, before.Name, before.Fields, before.Params)
	altered.UnfrozenFields = slices.Clone(before.UnfrozenFields)
	var err error
	switch s.Kind {
	case syntax.AddField:
		err = e.addField(altered, s)
	case syntax.RenameFields:
		err = e.renameFields(altered, s)
	default:
		err = failure.Invalidf("Altering field types is no longer supported")
	}
	if err == nil && !altered.Equal(before) {
		e.commit(withUserType(e.keyspace, altered), protocol.Updated, protocol.TargetType, altered.Name)
	}
	return err
}

func (e *edit) addField(t *value.Type, s *syntax.AlterType) error {
	name := s.Field.Name
	if err := checkFieldType(s.Field.Type); err != nil {
		return err
	}
	if t.FieldIndex(name) >= 0 {
		return unless(s.IfFieldNotExists,
			failure.Invalidf("Cannot add field %s to type %s: a field with name %[1]s already exists", name, e.name))
	}
	fieldType, err := expr.ResolveType(e.keyspace, s.Field.Type)
	if err != nil {
		return err
	}
	const cannotAdd = "Cannot add new field %s of type %s to user type %s as "
	if fieldType.References(t.Keyspace, t.Name) {
		return failure.Invalidf(cannotAdd+"it would create a circular reference", name, s.Field.Type, e.name)
	}
	// A key written with the new field would get another token than the same key written without it.
	if tables := e.tablesUsingType(func(t *schema.Table) []*schema.Column { return t.PartitionKey }); len(tables) > 0 {
		prefix := e.name.Keyspace + "."
		return failure.Invalidf(cannotAdd+"the type is being used in partition key by the following tables: %s",
			name, s.Field.Type, e.name, prefix+strings.Join(tables, ", "+prefix))
	}
	appendField(t, name, fieldType)
	if err := e.limit(guardrail.FieldsPerType, t.Name, len(t.Fields)); err != nil {
		return err
	}
	return e.guardVectors("Field "+name, s.Field.Type)
}

func (e *edit) renameFields(t *value.Type, s *syntax.AlterType) error {
	for _, rename := range s.Renames {
		if i := e.userType().FieldIndex(rename.From); i >= 0 {
			t.Fields[i] = rename.To
		} else if !s.IfFieldExists {
			return failure.Invalidf("Unkown field %s in user type %s", rename.From, e.name)
		}
	}
	if err := e.checkUnusedInInitialStates(t); err != nil {
		return err
	}
	seen := map[string]bool{}
	for _, name := range t.Fields {
		if seen[name] {
			return failure.Invalidf("Duplicate field name %s in type %s", name, e.name.Keyspace)
		}
		seen[name] = true
	}
	return nil
}

// withUserType returns a keyspace in which every use of a type is of its new form.
func withUserType(before *schema.Keyspace, altered *value.Type) *schema.Keyspace {
	keyspace := before.Clone()
	for name, t := range before.Types {
		keyspace.Types[name] = t.WithUserType(altered)
	}
	for signature, f := range before.Functions {
		if f.References(altered) {
			keyspace.Functions[signature] = f.WithUserType(altered)
		}
	}
	for name, table := range before.Tables {
		if !usesType(table.Columns, altered) && !masksWithType(table, altered) {
			continue
		}
		table = table.Clone()
		for _, column := range table.Columns {
			column.Type = column.Type.WithUserType(altered)
			if column.Mask != nil {
				mask := *column.Mask
				mask.ArgumentTypes = nil
				for _, t := range column.Mask.ArgumentTypes {
					mask.ArgumentTypes = append(mask.ArgumentTypes, t.WithUserType(altered))
				}
				column.Mask = &mask
			}
		}
		keyspace.Tables[name] = table
	}
	return keyspace
}

// checkTypeSizes looks at a whole keyspace, since a new field enlarges everything that nests its type.
func checkTypeSizes(keyspace *schema.Keyspace) error {
	types := slices.Collect(maps.Values(keyspace.Types))
	for _, table := range keyspace.Tables {
		for _, column := range table.Columns {
			types = append(types, column.Type)
		}
		for i := range table.Dropped {
			types = append(types, table.Dropped[i].Column.Type)
		}
	}
	for _, f := range keyspace.Functions {
		types = append(types, f.Types()...)
	}
	var budget value.TypeBudget
	for _, t := range types {
		if err := budget.Spend(t); err != nil {
			return err
		}
	}
	return nil
}

func usesType(columns []*schema.Column, t *value.Type) bool {
	return slices.ContainsFunc(columns, func(c *schema.Column) bool { return c.Type.References(t.Keyspace, t.Name) })
}

// masksWithType finds a user type among the arguments of a mask. Only a user's function takes one that its column lacks.
func masksWithType(table *schema.Table, t *value.Type) bool {
	references := func(argument *value.Type) bool { return argument.References(t.Keyspace, t.Name) }
	return slices.ContainsFunc(table.Columns, func(c *schema.Column) bool {
		return c.Mask != nil && slices.ContainsFunc(c.Mask.ArgumentTypes, references)
	})
}

// tablesUsingType names the tables and views that have the statement's type in some of their columns.
func (e *edit) tablesUsingType(columns func(*schema.Table) []*schema.Column) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(e.keyspace.Tables)), func(name string) bool {
		return !usesType(columns(e.keyspace.Tables[name]), e.userType())
	})
}

func (e *edit) dropType(s *syntax.DropType) error {
	if err := e.protectAllTables("DROP"); err != nil {
		return err
	}
	if e.userType() == nil {
		return unless(s.IfExists, failure.Invalidf("Type '%s' doesn't exist", e.name))
	}
	keyspace := e.keyspace.Clone()
	delete(keyspace.Types, e.name.Name)
	const stillUsed = "Cannot drop user type '%s' as it is still used by %s %s"
	if users := e.functionNames(func(f *schema.Function) bool { return f.References(e.userType()) }); users != "" {
		return failure.Invalidf(stillUsed, e.name, "functions", users)
	}
	types := slices.DeleteFunc(slices.Sorted(maps.Keys(keyspace.Types)), func(name string) bool {
		return !keyspace.Types[name].References(e.name.Keyspace, e.name.Name)
	})
	if len(types) > 0 {
		return failure.Invalidf(stillUsed, e.name, "user types", strings.Join(types, ", "))
	}
	if tables := e.tablesUsingType(func(t *schema.Table) []*schema.Column { return t.Columns }); len(tables) > 0 {
		return failure.Invalidf(stillUsed, e.name, "tables", strings.Join(tables, ", "))
	}
	e.commit(keyspace, protocol.Dropped, protocol.TargetType, e.name.Name)
	return nil
}
