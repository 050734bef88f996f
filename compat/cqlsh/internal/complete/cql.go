package complete

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
)

// The native functions, by the names that Cassandra 5.0 prefers.
const (
	maskFunctions   = "mask_default mask_hash mask_inner mask_null mask_outer mask_replace"
	scalarFunctions = "abs collection_avg collection_count collection_max collection_min collection_sum current_date current_time " +
		"current_timestamp current_timeuuid exp floor from_json log log10 map_keys map_values max_timeuuid min_timeuuid now round " +
		"similarity_cosine similarity_dot_product similarity_euclidean to_date to_json to_timestamp to_unix_timestamp uuid " + maskFunctions
	aggregateFunctions = "avg max min sum"
)

func (p *place) addForCQL(ctx context.Context, e syntax.Expected) {
	p.addWords(e)
	for _, slot := range e.Slots {
		switch {
		case isNew(e.Statement, slot):
			if slot != syntax.KeyspaceSlot && slot != syntax.RoleSlot {
				p.addObjects(ctx, e.Qualifier)
			}
			p.hint("new " + string(slot))
		case slot == syntax.KeyspaceSlot:
			p.addKeyspaces(ctx, "")
		case slot == syntax.RoleSlot:
			p.addRoles(ctx)
		case slot == syntax.TableSlot:
			p.addObjects(ctx, e.Qualifier, tableKinds(e.Statement)...)
			if describe, ok := e.Statement.(*syntax.Describe); ok && describe.Kind == syntax.DescribeAny && e.Qualifier == "" {
				p.choices = slices.DeleteFunc(p.choices, func(choice string) bool { return strings.HasSuffix(choice, ".") })
				p.addKeyspaces(ctx, "")
			}
		case slot == syntax.TypeSlot && slices.Contains(e.Words, "frozen"): // A column may have only its own keyspace's types.
			p.addNames("", p.Session.Names(ctx, "type", p.keyspaceOf(ownerOf(e))))
		case slot == syntax.TypeSlot, slot == syntax.IndexSlot:
			p.addObjects(ctx, e.Qualifier, string(slot))
		case slot == syntax.FunctionSlot:
			p.addFunctions(ctx, e)
		case slot == syntax.ColumnSlot:
			p.addColumns(ctx, e)
		case slot == syntax.PropertySlot:
			p.addProperties()
		case slot == syntax.ValueSlot:
			p.hintAtValue(e)
		default:
			p.hint(string(slot))
		}
	}
}

// addWords leaves out what the parser takes but nobody needs to be shown: markers, arithmetic and the brackets of literals.
func (p *place) addWords(e syntax.Expected) {
	isOperand := slices.Contains(e.Words, "null") && slices.Contains(e.Words, "{")
	_, isType := e.Statement.(*syntax.CreateType)
	for _, word := range e.Words {
		isAmong := func(words string) bool { return slices.Contains(strings.Fields(words), word) }
		switch {
		case word == "*" && slices.Contains(e.Words, "/") && p.word(-1) != "json" && p.word(-1) != "distinct":
		case word == "=" && (p.word(-1) == "clustering" || p.word(-1) == "compact") && p.word(0) == "create":
		case word == "(" && isOperand, word == "primary" && isType:
		case isAmong("true false"):
			p.add(word)
		case isOperand && isAmong("cast count maxwritetime token ttl writetime"):
			p.addKeywords(word + "(")
		case strings.TrimFunc(word, isWordPart) == "", isAmong("( ) , ; = < > <= >= != * += -="):
			p.addKeywords(word)
		case isAmong("{ : } ]") && !slices.Contains(e.Words, "?"):
			p.add(word)
		}
	}
}

// isNew reports whether a slot is for the name of what a statement creates.
func isNew(statement syntax.Statement, slot syntax.Slot) bool {
	switch s := statement.(type) {
	case *syntax.CreateKeyspace:
		return slot == syntax.KeyspaceSlot
	case *syntax.CreateRole:
		return slot == syntax.RoleSlot
	case *syntax.CreateTable:
		return slot == syntax.TableSlot
	case *syntax.CreateView:
		return slot == syntax.TableSlot && s.View.Name == ""
	case *syntax.CreateType:
		return slot == syntax.TypeSlot && s.Type.Name == ""
	case *syntax.CreateFunction:
		return slot == syntax.FunctionSlot && s.Function.Name == ""
	case *syntax.CreateAggregate:
		return slot == syntax.FunctionSlot && s.Aggregate.Name == ""
	}
	return false
}

// tableKinds says what a statement's TableSlot may name.
func tableKinds(statement syntax.Statement) []string {
	switch s := statement.(type) {
	case *syntax.Select, *syntax.GrantPermission, *syntax.RevokePermission, *syntax.ListPermissions:
		return []string{"table", "view"}
	case *syntax.AlterView, *syntax.DropView:
		return []string{"view"}
	case *syntax.Describe:
		return map[syntax.DescribeKind][]string{
			syntax.DescribeAny: {"table", "view", "index"}, syntax.DescribeTable: {"table"},
			syntax.DescribeView: {"view"}, syntax.DescribeIndex: {"index"},
		}[s.Kind]
	}
	return []string{"table"}
}

// ownerOf returns the table or the type that a statement is about.
func ownerOf(e syntax.Expected) syntax.Name {
	switch s := e.Statement.(type) {
	case *syntax.CreateType:
		return s.Type
	case *syntax.AlterType:
		return s.Type
	case *syntax.CreateFunction:
		return s.Function
	case *syntax.CreateAggregate:
		return s.Aggregate
	}
	return e.Table
}

func (p *place) keyspaceOf(name syntax.Name) string {
	return cmp.Or(name.Keyspace, p.Session.Keyspace())
}

// addKeyspaces leaves out the system's own where a statement would change their schema.
func (p *place) addKeyspaces(ctx context.Context, suffix string) {
	fixed := []string{"system", "system_schema", "system_views", "system_virtual_schema", "system_cassd"}
	if p.word(0) != "alter" || p.word(1) != "keyspace" { // The replication of these may change.
		fixed = append(fixed, "system_auth", "system_distributed", "system_traces")
	}
	changes := p.word(0) == "create" || p.word(0) == "alter" || p.word(0) == "drop"
	p.addNames(suffix, slices.DeleteFunc(p.Session.Names(ctx, "keyspace", ""), func(name string) bool {
		return changes && slices.Contains(fixed, name)
	}))
}

// addObjects adds the objects of a keyspace. Without one, it adds the current keyspace's, and the way into each other.
func (p *place) addObjects(ctx context.Context, qualifier string, kinds ...string) {
	if qualifier == "" {
		p.addKeyspaces(ctx, ".")
	}
	if keyspace := cmp.Or(qualifier, p.Session.Keyspace()); keyspace != "" {
		for _, kind := range kinds {
			p.addNames("", p.Session.Names(ctx, kind, keyspace))
		}
	}
}

func (p *place) addRoles(ctx context.Context) {
	roles := p.Session.Names(ctx, "role", "")
	if len(roles) == 0 {
		p.hint("role")
	}
	for _, role := range roles {
		// A string serves for a user and for a role, and a quoted name only for a role.
		if strings.HasPrefix(p.partial, "'") || role != strings.ToLower(role) || strings.TrimFunc(role, isWordPart) != "" {
			p.addStrings([]string{role})
		} else {
			p.addNames("", []string{role})
		}
	}
}

func (p *place) addFunctions(ctx context.Context, e syntax.Expected) {
	isSelector := slices.Contains(e.Slots, syntax.ColumnSlot)
	switch {
	case p.word(-2) == "masked":
		p.addNames("(", strings.Fields(maskFunctions))
	case p.word(-1) == "sfunc" || p.word(-1) == "finalfunc":
		p.addNames("", p.Session.Names(ctx, "function", p.keyspaceOf(ownerOf(e))))
	case !isSelector && !slices.Contains(e.Slots, syntax.ValueSlot):
		_, kind := p.lastOf("function", "aggregate")
		p.addObjects(ctx, e.Qualifier, cmp.Or(kind, "function"))
	case p.partial == "": // So many would bury the columns and the hints.
	case isSelector:
		p.addNames("(", strings.Fields(scalarFunctions+" "+aggregateFunctions))
	default:
		p.addNames("(", strings.Fields(scalarFunctions))
	}
}

func (p *place) addColumns(ctx context.Context, e syntax.Expected) {
	switch s := e.Statement.(type) {
	case *syntax.AlterType:
		p.addNames("", p.Session.Fields(ctx, p.keyspaceOf(s.Type), s.Type.Name))
	case *syntax.CreateTable:
		var declared []string
		for _, column := range s.Columns {
			declared = append(declared, column.Name)
		}
		if _, clause := p.lastOf("key", "by"); clause == "by" {
			declared = s.PrimaryKey.Clustering
		}
		p.addUnlisted(declared, "key", "by")
	default:
		p.addColumnsOf(ctx, e.Table)
	}
}

func (p *place) addColumnsOf(ctx context.Context, table syntax.Name) {
	var columns []schema.Column
	if keyspace := p.keyspaceOf(table); keyspace != "" && table.Name != "" {
		columns, _ = p.Session.Columns(ctx, keyspace, table.Name) // Without them there is less to offer.
	}
	if len(columns) == 0 {
		p.hint("column")
	}
	_, verb := p.lastOf("select", "insert", "update", "delete", "copy", "alter", "index")
	_, clause := p.lastOf("set", "where", "if", "order", "group", "drop", "rename")
	var names []string
	for _, column := range columns {
		fits := true
		switch {
		case clause == "order" && verb == "select":
			fits = column.Kind == schema.Clustering || column.Type == nil // which may be a vector
		case clause == "group", clause == "rename", clause == "where" && verb != "select":
			fits = column.IsKey()
		case verb == "update" || verb == "delete", clause == "drop":
			fits = !column.IsKey()
		}
		if fits {
			names = append(names, column.Name)
		}
	}
	if verb == "insert" || verb == "copy" {
		p.addUnlisted(names, "(")
	} else {
		p.addNames("", names)
	}
}

// addUnlisted adds the names that the list after the last of some words does not have yet.
func (p *place) addUnlisted(names []string, openings ...string) {
	start, _ := p.lastOf(openings...)
	p.addNames("", slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return slices.ContainsFunc(p.words[start+1:], func(word string) bool { return nameOf(word) == name })
	}))
}

// hintAtValue names the column whose turn it is among an INSERT's values.
func (p *place) hintAtValue(e syntax.Expected) {
	if insert, ok := e.Statement.(*syntax.Insert); ok && slices.Contains(e.Words, "null") {
		if turn := len(insert.Values) - 1; 0 <= turn && turn < len(insert.Columns) {
			p.hint("value for " + insert.Columns[turn])
			return
		}
	}
	if !slices.Contains(e.Words, "true") || slices.Contains(e.Words, "null") {
		p.hint("value")
	}
}
