package syntax

import "strings"

func (p *parser) create() Statement {
	switch {
	case p.accept("keyspace"):
		return &CreateKeyspace{IfNotExists: p.ifNotExists(), Keyspace: p.keyspaceName(), Properties: p.with()}
	case p.accept("table"):
		return p.createTable()
	case p.accept("type"):
		return p.createType()
	case p.at("index"), p.at("custom"):
		return p.createIndex()
	case p.acceptPhrase("materialized", "view"):
		return p.createView()
	case p.accept("trigger"):
		s := &CreateTrigger{IfNotExists: p.ifNotExists(), Trigger: p.identifier(), Table: p.onTable()}
		p.expect("using")
		s.Class = p.stringLiteral()
		return s
	case p.accept("role"):
		return &CreateRole{IfNotExists: p.ifNotExists(), Role: p.roleName(), RoleOptions: p.roleOptions()}
	case p.accept("user"):
		s := &CreateRole{IfNotExists: p.ifNotExists(), Role: p.userName(), RoleOptions: p.userOptions()}
		s.Login = new(true)
		return s
	}
	orReplace := p.acceptPhrase("or", "replace")
	switch {
	case p.accept("function"):
		return p.createFunction(orReplace)
	case p.accept("aggregate"):
		return p.createAggregate(orReplace)
	}
	p.unexpected()
	return nil
}

func (p *parser) alter() Statement {
	switch {
	case p.accept("keyspace"):
		return &AlterKeyspace{IfExists: p.ifExists(), Keyspace: p.keyspaceName(), Properties: p.with()}
	case p.accept("table"):
		return p.alterTable()
	case p.accept("type"):
		return p.alterType()
	case p.acceptPhrase("materialized", "view"):
		return &AlterView{IfExists: p.ifExists(), View: p.tableName(), Properties: p.with()}
	case p.accept("role"):
		return &AlterRole{IfExists: p.ifExists(), Role: p.roleName(), RoleOptions: p.roleOptions()}
	case p.accept("user"):
		return &AlterRole{IfExists: p.ifExists(), Role: p.userName(), RoleOptions: p.userOptions()}
	}
	p.unexpected()
	return nil
}

func (p *parser) drop() Statement {
	switch {
	case p.accept("keyspace"):
		return &DropKeyspace{IfExists: p.ifExists(), Keyspace: p.keyspaceName()}
	case p.accept("table"):
		return &DropTable{IfExists: p.ifExists(), Table: p.tableName()}
	case p.accept("type"):
		return &DropType{IfExists: p.ifExists(), Type: p.userTypeName()}
	case p.accept("index"):
		return &DropIndex{IfExists: p.ifExists(), Index: Name{p.qualifier(), p.objectName(IndexSlot)}}
	case p.acceptPhrase("materialized", "view"):
		return &DropView{IfExists: p.ifExists(), View: p.tableName()}
	case p.accept("function"):
		return &DropFunction{IfExists: p.ifExists(), Function: p.functionName(), Parameters: p.optionalParameters()}
	case p.accept("aggregate"):
		return &DropAggregate{IfExists: p.ifExists(), Aggregate: p.functionName(), Parameters: p.optionalParameters()}
	case p.accept("trigger"):
		return &DropTrigger{IfExists: p.ifExists(), Trigger: p.identifier(), Table: p.onTable()}
	case p.accept("role"):
		return &DropRole{IfExists: p.ifExists(), Role: p.roleName()}
	case p.accept("user"):
		return &DropRole{IfExists: p.ifExists(), Role: p.userName()}
	case p.accept("identity"):
		return &DropIdentity{IfExists: p.ifExists(), Identity: p.identity()}
	}
	p.unexpected()
	return nil
}

func (p *parser) onTable() Name {
	p.expect("on")
	return p.tableName()
}

func (p *parser) with() Properties {
	p.expect("with")
	seen := map[string]bool{}
	return separated(p, "and", func() Property { return p.property(seen) })
}

func (p *parser) property(seen map[string]bool) Property {
	p.want(PropertySlot)
	property := Property{Name: p.identifier()}
	switch {
	case !p.accept("="):
		p.unexpected()
	case p.at("{"):
		property.Map = p.propertyMap()
	case p.token.isConstant():
		property.Value = p.constant().Text
	case p.token.kind == nativeTypeWord:
		property.Value = p.identifier()
	case p.token.kind == unreservedWord, p.token.kind == nonFunctionWord:
		property.Value = p.take()
	default:
		p.want(ValueSlot)
		p.unexpected()
	}
	if seen[property.Name] {
		p.refusef("Multiple definitions for property '%s'", p.echo(property.Name))
	}
	seen[property.Name] = true
	return property
}

func (p *parser) propertyMap() map[string]string {
	entries := bracketedOrEmpty(p, "{", func() MapEntry {
		key := p.term()
		p.expect(":")
		return MapEntry{key, p.term()}
	}, "}")
	texts := make(map[string]string, len(entries))
	for _, entry := range entries {
		if p.failed() {
			break
		}
		key, keyIsConstant := entry.Key.(*Constant)
		value, valueIsConstant := entry.Value.(*Constant)
		switch {
		case !keyIsConstant:
			p.refusef("Invalid property name: %s%s", p.echo(TermString(entry.Key)), markerHint(entry.Key))
		case !valueIsConstant:
			p.refusef("Invalid property value: %s for property: %s%s",
				p.echo(TermString(entry.Value)), p.echo(key.String()), markerHint(entry.Value))
		default:
			if _, repeated := texts[key.Text]; repeated {
				p.refusef("Multiple definition for property %s", p.echo(key.Text))
			}
			texts[key.Text] = value.Text
		}
	}
	return texts
}

func markerHint(e Expr) string {
	if _, ok := e.(*Marker); ok {
		return " (bind variables are not supported in DDL queries)"
	}
	return ""
}

// definitions reads the body of a table or a type, where any number of commas may follow an item.
func (p *parser) definitions(item func()) {
	p.expect("(")
	item()
	for p.accept(",") {
		p.want(NameSlot)
		if p.token.isName() || p.at("primary") {
			item()
		}
	}
	p.expect(")")
}

func (p *parser) createType() *CreateType {
	s := &CreateType{IfNotExists: p.ifNotExists(), Type: p.userTypeName()}
	p.definitions(func() { s.Fields = append(s.Fields, p.typedName()) })
	return s
}

func (p *parser) alterType() *AlterType {
	s := &AlterType{IfExists: p.ifExists(), Type: p.userTypeName()}
	switch {
	case p.accept("add"):
		s.Kind, s.IfFieldNotExists, s.Field = AddField, p.ifNotExists(), p.typedName()
	case p.accept("rename"):
		s.Kind, s.IfFieldExists, s.Renames = RenameFields, p.ifExists(), p.renames()
	case p.accept("alter"):
		s.Kind, s.Field.Name = AlterFieldType, p.existingColumn()
		p.expect("type")
		s.Field.Type = p.dataType()
	default:
		p.unexpected()
	}
	return s
}

func (p *parser) renames() []Rename {
	return separated(p, "and", func() Rename {
		from := p.existingColumn()
		p.expect("to")
		return Rename{From: from, To: p.identifier()}
	})
}

func (p *parser) createIndex() *CreateIndex {
	s := &CreateIndex{Custom: p.accept("custom")}
	p.expect("index")
	s.IfNotExists = p.ifNotExists()
	p.want(NameSlot)
	if p.token.isName() || p.at("?") {
		s.Index = p.objectName(IndexSlot)
	}
	s.Table = p.onTable()
	s.Targets = bracketedOrEmpty(p, "(", p.indexTarget, ")")
	if p.accept("using") {
		s.Class = new(p.stringLiteral())
	}
	if p.at("with") {
		s.Properties = p.with()
	}
	return s
}

func (p *parser) indexTarget() IndexTarget {
	var kind IndexTargetKind
	switch {
	case p.acceptPair("values", "("):
		kind = IndexValues
	case p.acceptPair("keys", "("):
		kind = IndexKeys
	case p.acceptPhrase("entries", "("):
		kind = IndexEntries
	case p.acceptPhrase("full", "("):
		kind = IndexFull
	default:
		return IndexTarget{Kind: IndexSimple, Column: p.columnName()}
	}
	defer p.expect(")")
	return IndexTarget{Kind: kind, Column: p.columnName()}
}

func (p *parser) createFunction(orReplace bool) *CreateFunction {
	s := &CreateFunction{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Function: p.functionName()}
	s.Parameters = []*Type{}
	for _, parameter := range bracketedOrEmpty(p, "(", p.typedName, ")") {
		s.ParameterNames, s.Parameters = append(s.ParameterNames, parameter.Name), append(s.Parameters, parameter.Type)
	}
	s.CalledOnNull = p.accept("called")
	if !s.CalledOnNull && !p.acceptPhrase("returns", "null") {
		p.unexpected()
	}
	p.expect("on", "null", "input", "returns")
	s.ReturnType = p.dataType()
	p.expect("language")
	s.Language = strings.ToLower(string(p.text[p.token.start:p.token.end]))
	p.expectKind(plainWord, "IDENT")
	p.expect("as")
	s.Body = p.stringLiteral()
	return s
}

func (p *parser) createAggregate(orReplace bool) *CreateAggregate {
	s := &CreateAggregate{OrReplace: orReplace, IfNotExists: p.ifNotExists(), Aggregate: p.functionName()}
	s.Parameters = p.parameterTypes()
	p.expect("sfunc")
	s.StateFunction = p.bareFunctionName()
	p.expect("stype")
	s.StateType = p.dataType()
	if p.accept("finalfunc") {
		s.FinalFunction = p.bareFunctionName()
	}
	if p.accept("initcond") {
		s.InitialState = p.term()
	}
	return s
}

func (p *parser) optionalParameters() []*Type {
	if !p.at("(") {
		return nil
	}
	return p.parameterTypes()
}
