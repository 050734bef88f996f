package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// The nouns that begin the errors about a function and an aggregate.
const (
	functionNoun  = "Function"
	aggregateNoun = "Aggregate"
)

// maxFunctionBytes bounds a keyspace's functions, which are stored again with each change to it.
const maxFunctionBytes = 16 << 20

// scriptLanguages are the names of the one script engine that came with the Java of Cassandra 3 and 4.
var scriptLanguages = []string{"javascript", "js", "ecmascript", "nashorn"}

func (e *edit) createFunction(s *syntax.CreateFunction) error {
	if err := cmp.Or(e.protectNodeLocal(), checkDirectives(s.OrReplace, s.IfNotExists), e.checkLanguage(s.Language),
		e.checkFunctionName(functionNoun)); err != nil {
		return err
	}
	if len(slices.Compact(slices.Sorted(slices.Values(s.ParameterNames)))) < len(s.ParameterNames) {
		return failure.Invalidf("Duplicate argument names for given function %s with argument names [%s]",
			e.name.Name, strings.Join(s.ParameterNames, ", "))
	}
	if err := cmp.Or(checkUnfrozen("Argument", s.Parameters...), checkUnfrozen("Return type", s.ReturnType)); err != nil {
		return err
	}
	if e.keyspace == nil {
		return e.missingKeyspace()
	}
	types, err := expr.ResolveSignature(e.keyspace, append(slices.Clone(s.Parameters), s.ReturnType))
	if err != nil {
		return err
	}
	count := len(s.Parameters)
	return e.putFunction(&schema.Function{
		Keyspace: e.name.Keyspace, Name: e.name.Name, ArgumentTypes: types[:count:count], ReturnType: types[count],
		Code: &schema.Code{ArgumentNames: s.ParameterNames, CalledOnNull: s.CalledOnNull, Language: s.Language, Body: s.Body},
	}, s.OrReplace, s.IfNotExists)
}

func checkDirectives(orReplace, ifNotExists bool) error {
	if orReplace && ifNotExists {
		return failure.Invalidf("Cannot use both 'OR REPLACE' and 'IF NOT EXISTS' directives")
	}
	return nil
}

// checkLanguage takes scripts if the settings, which then come from an older release, switch them on.
func (e *edit) checkLanguage(language string) error {
	switch settings := &e.request.Settings; {
	case !settings.Functions:
		return failure.Invalidf("User-defined functions are disabled in cassandra.yaml - set user_defined_functions_enabled=true to enable")
	case language == "java":
		return nil
	case !settings.ScriptedFunctions:
		return failure.Invalidf("Currently only Java UDFs are available in Cassandra. " +
			"To load a schema from before 5.0, set scripted_user_defined_functions_enabled=true")
	case !slices.Contains(scriptLanguages, language):
		return failure.Invalidf("Invalid language '%s' for function '%s'", language, e.name)
	}
	e.warnf("Cassandra 5.0 and later refuse functions in %s: only Java remains.", language)
	return nil
}

// checkFunctionName keeps out the characters that mark the parts of a permission's resource.
func (e *edit) checkFunctionName(noun string) error {
	if strings.ContainsAny(e.name.Name, "/[]") {
		return failure.Invalidf("%s name '%s' is invalid", noun, e.name.Name)
	}
	return nil
}

func checkUnfrozen(noun string, types ...*syntax.Type) error {
	for _, t := range types {
		if t.Frozen && t.Kind != syntax.TupleType && t.Kind != syntax.VectorType {
			return failure.Invalidf("%s '%s' cannot be frozen; remove frozen<> modifier from '%[2]s'", noun, t)
		}
	}
	return nil
}

func nounOf(f *schema.Function) string {
	if f.Aggregate != nil {
		return aggregateNoun
	}
	return functionNoun
}

// putFunction adds or replaces a function or an aggregate.
func (e *edit) putFunction(f *schema.Function, orReplace, ifNotExists bool) error {
	kind := protocol.Created
	switch old := e.keyspace.Functions[f.Signature()]; {
	case old == nil:
	case old.Aggregate != nil && f.Aggregate == nil:
		return failure.Invalidf("Function '%s' cannot replace an aggregate", f.Name)
	case old.Aggregate == nil && f.Aggregate != nil:
		return failure.Invalidf("Aggregate '%s' cannot replace a function", f.Name)
	case !orReplace:
		return unless(ifNotExists, failure.Invalidf("%s '%s' already exists", nounOf(f), f.Name))
	case schema.SameFunction(old, f):
		return nil
	default:
		if err := checkReplacement(old, f); err != nil {
			return err
		}
		kind = protocol.Updated
	}
	keyspace := e.keyspace.Clone()
	keyspace.Functions[f.Signature()] = f
	e.commitFunction(keyspace, kind, f)
	return checkFunctionSizes(keyspace)
}

func checkReplacement(old, f *schema.Function) error {
	isCompatible := f.ReturnType.IsOrderCompatibleWith(old.ReturnType)
	switch {
	case f.Code != nil && f.Code.CalledOnNull != old.Code.CalledOnNull:
		// Cassandra names the directive that was written, and not the one that is needed.
		directive := "RETURNS NULL ON NULL INPUT"
		if f.Code.CalledOnNull {
			directive = "CALLED ON NULL INPUT"
		}
		return failure.Invalidf("Function '%s' must have %s directive", f.Name, directive)
	case isCompatible:
		return nil
	case f.Code != nil:
		return failure.Invalidf("Cannot replace function '%s', the new return type %s is not compatible with the return type %s "+
			"of existing function", f.Name, f.ReturnType, old.ReturnType)
	default:
		return failure.Invalidf("Cannot replace aggregate '%s', the new return type %s isn't compatible with the return type %s "+
			"of existing function", f.Name, f.ReturnType, old.ReturnType)
	}
}

func checkFunctionSizes(keyspace *schema.Keyspace) error {
	size := 0
	for signature, f := range keyspace.Functions {
		size += len(signature)
		if f.Code != nil {
			size += len(f.Code.Body) + len(strings.Join(f.Code.ArgumentNames, ","))
		} else {
			size += len(f.Aggregate.InitialState)
		}
	}
	if size > maxFunctionBytes {
		return failure.Invalidf("The functions and aggregates of a keyspace must not take more than %d MiB", maxFunctionBytes>>20)
	}
	return nil
}

func (e *edit) commitFunction(keyspace *schema.Keyspace, kind protocol.ChangeKind, f *schema.Function) {
	e.commit(keyspace, kind, protocol.TargetFunction, f.Name)
	e.event = new(FunctionChange(kind, f))
}

// FunctionChange is how clients hear of a change to a function or an aggregate.
func FunctionChange(kind protocol.ChangeKind, f *schema.Function) protocol.SchemaChange {
	target := protocol.TargetFunction
	if f.Aggregate != nil {
		target = protocol.TargetAggregate
	}
	return protocol.SchemaChange{Change: kind, Target: target, Keyspace: f.Keyspace, Name: f.Name, Arguments: f.ArgumentTypeNames()}
}

// dropFunction drops a function or an aggregate, as noun says. The parameters are nil if the statement gives none.
func (e *edit) dropFunction(noun string, parameters []*syntax.Type, ifExists bool) error {
	written := e.name.String() + signature(parameters)
	missing := unless(ifExists, failure.Invalidf("%s '%s' doesn't exist", noun, written))
	if e.keyspace == nil {
		return missing
	}
	if err := cmp.Or(e.protectNodeLocal(), checkUnfrozen("Argument", parameters...)); err != nil {
		return err
	}
	matches, err := expr.FindFunctions(e.keyspace, e.name.Name, parameters)
	switch {
	case err != nil:
		return err
	case len(matches) > 1:
		return failure.Invalidf("'DROP %[1]s %[2]s' matches multiple function definitions; specify the argument types by issuing a "+
			"statement like 'DROP %[1]s %[2]s (type, type, ...)'. You can use cqlsh 'DESCRIBE %[1]s %[2]s' command to find all overloads",
			strings.ToUpper(noun), e.name.Name)
	case len(matches) == 0 || nounOf(matches[0]) != noun:
		return missing
	}
	f := matches[0]
	key := f.Signature()
	if users := e.functionNames(func(a *schema.Function) bool { return slices.Contains(a.Uses(), key) }); users != "" {
		return failure.Invalidf("Function '%s' is still referenced by aggregates %s", written, users)
	}
	masked := slices.DeleteFunc(slices.Sorted(maps.Keys(e.keyspace.Tables)), func(name string) bool {
		return !e.keyspace.Tables[name].IsMaskedWith(f)
	})
	if len(masked) > 0 {
		return failure.Invalidf("Function '%s' is still referenced by column masks in tables %s", written, strings.Join(masked, ", "))
	}
	keyspace := e.keyspace.Clone()
	delete(keyspace.Functions, key)
	e.commitFunction(keyspace, protocol.Dropped, f)
	return nil
}

// functionNames lists the keyspace's functions and aggregates that pass a test.
func (e *edit) functionNames(passes func(*schema.Function) bool) string {
	var names []string
	for _, f := range e.keyspace.FunctionsWhere(passes) {
		names = append(names, f.QualifiedName())
	}
	return strings.Join(names, ", ")
}

// checkUnusedInInitialStates guards the names of a type's fields, which system_schema spells out in each INITCOND.
func (e *edit) checkUnusedInInitialStates(t *value.Type) error {
	users := e.functionNames(func(f *schema.Function) bool {
		return f.Aggregate != nil && f.Aggregate.InitialState != nil && f.Aggregate.StateType.References(t.Keyspace, t.Name)
	})
	if users != "" {
		return failure.Invalidf("Cannot alter user type %s as it is still used in INITCOND by aggregates %s", e.name, users)
	}
	return nil
}

func signature(parameters []*syntax.Type) string {
	if parameters == nil {
		return ""
	}
	names := make([]string, len(parameters))
	for i, parameter := range parameters {
		names[i] = parameter.String()
	}
	return "(" + strings.Join(names, ", ") + ")"
}
