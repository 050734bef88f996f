package syntax

import "slices"

func (p *parser) dataType() *Type {
	p.descend()
	defer p.ascend()
	p.offer(nativeTypes)
	next := p.peek().spelling
	switch {
	case p.token.kind == stringToken:
		return &Type{Kind: CustomType, Name: p.take()}
	case p.token.kind == nativeTypeWord && next != ".":
		native := &Type{Kind: NativeType, Name: p.identifier()}
		p.rejectStray()
		return native
	case p.acceptPhrase("set", "<"):
		return p.closeType(&Type{Kind: SetType, Parameters: []*Type{p.dataType()}})
	case p.acceptPair("list", "<"):
		return p.closeType(&Type{Kind: ListType, Parameters: []*Type{p.dataType()}})
	case p.acceptPair("map", "<"):
		key := p.dataType()
		p.expect(",")
		return p.closeType(&Type{Kind: MapType, Parameters: []*Type{key, p.dataType()}})
	case p.acceptPair("tuple", "<"):
		return p.closeType(&Type{Kind: TupleType, Parameters: separated(p, ",", p.dataType)})
	case p.acceptPair("vector", "<"):
		element := p.dataType()
		p.expect(",")
		return p.closeType(&Type{Kind: VectorType, Parameters: []*Type{element}, Dimension: int(p.integer(32))})
	case p.acceptPair("frozen", "<"):
		return p.freeze(p.closeType(p.dataType()))
	}
	name := p.userTypeName()
	return &Type{Kind: UserType, Keyspace: name.Keyspace, Name: name.Name}
}

func (p *parser) closeType(t *Type) *Type {
	p.expect(">")
	return t
}

func (p *parser) freeze(t *Type) *Type {
	if t.Kind == NativeType || t.Kind == CustomType {
		p.refusef("frozen<> is only allowed on collections, tuples, and user-defined types (got %s)", p.echo(t.String()))
	}
	t.Frozen = true
	return t
}

func isUserTypeName(t token) bool {
	return t.kind == plainWord || t.kind == quotedName || t.kind == unreservedWord || t.spelling == "key"
}

// isHeldBack reports a word that Cassandra keeps for future types. The match is exact: BYTE and "byte" are allowed.
func isHeldBack(written string) bool {
	return slices.Contains([]string{"byte", "complex", "enum", "interval", "macaddr", "bitstring"}, written)
}

func (p *parser) userTypeName() Name {
	keyspace := p.qualifier()
	if keyspace == "" && p.token.isName() && !isUserTypeName(p.token) {
		p.advance()
		p.mismatched(".")
	}
	if !isUserTypeName(p.token) {
		p.want(TypeSlot)
		p.unexpected()
	}
	if written := string(p.text[p.token.start:p.token.end]); isHeldBack(written) {
		p.refusef("Invalid (reserved) user type name %s", written)
	}
	return Name{keyspace, p.identifier()}
}

func (p *parser) typedName() TypedName { return TypedName{Name: p.identifier(), Type: p.dataType()} }

func (p *parser) parameterTypes() []*Type { return bracketedOrEmpty(p, "(", p.dataType, ")") }
