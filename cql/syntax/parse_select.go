package syntax

func (p *parser) selectStatement() *Select {
	p.expect("select")
	s := &Select{}
	s.JSON = p.modifier("json", func() {
		s.Distinct = p.modifier("distinct", func() { s.Selectors = p.selectors() })
	})
	p.expect("from")
	s.Table = p.tableName()
	if p.accept("where") {
		s.Where = p.where()
	}
	if p.acceptPhrase("group", "by") {
		s.GroupBy = separated(p, ",", p.selector)
	}
	if p.acceptPhrase("order", "by") {
		s.OrderBy = separated(p, ",", p.ordering)
	}
	if p.acceptPhrase("per", "partition", "limit") {
		s.PerPartitionLimit = p.constantOrMarker(integerToken)
	}
	if p.accept("limit") {
		s.Limit = p.constantOrMarker(integerToken)
	}
	s.AllowFiltering = p.acceptPhrase("allow", "filtering")
	return s
}

// modifier reads JSON or DISTINCT and the rest of the selection. Both are also column names, so the selection is
// read again if it made no sense without the word. When neither reading works, the one that got further is blamed.
func (p *parser) modifier(word string, rest func()) bool {
	if !p.at(word) {
		rest()
		return false
	}
	start := *p
	p.advance()
	isWildcard := p.at("*")
	rest()
	if isWildcard || p.at("from") {
		return true
	}
	p.mismatched("from")
	asKeyword := *p
	*p = start
	rest()
	if !p.at("from") {
		p.mismatched("from")
	}
	if p.failed() && p.stoppedAt.start < asKeyword.stoppedAt.start {
		*p = asKeyword
	}
	return false
}

func (p *parser) selectors() []Selector {
	if p.accept("*") {
		return nil
	}
	return separated(p, ",", func() Selector {
		selector := Selector{Expr: p.selector()}
		if p.accept("as") {
			selector.Alias = p.identifier()
		}
		return selector
	})
}

func (p *parser) ordering() Ordering {
	ordering := Ordering{Column: p.columnName()}
	if p.acceptPhrase("ann", "of") {
		ordering.ANN = p.term()
	}
	ordering.Descending = !p.accept("asc") && p.accept("desc")
	return ordering
}

// selectionChain reads an operand and the fields, elements and slices that are taken from it.
func (p *parser) selectionChain(first func() Expr) Expr {
	defer p.endChain(p.beginChain())
	operand := first()
	for {
		switch {
		case p.accept("."):
			p.addLink()
			operand = &Field{Operand: operand, Name: p.identifier()}
		case p.accept("["):
			p.addLink()
			operand = p.subscript(operand)
			p.expect("]")
		default:
			return operand
		}
	}
}

func (p *parser) subscript(operand Expr) Expr {
	if p.accept("..") {
		return &Slice{Operand: operand, To: p.term()}
	}
	key := p.term()
	switch {
	case !p.accept(".."):
		return &Element{Operand: operand, Key: key}
	case p.at("]"):
		return &Slice{Operand: operand, From: key}
	}
	return &Slice{Operand: operand, From: key, To: p.term()}
}

func (p *parser) simpleSelector() Expr {
	switch {
	case p.token.isConstant():
		return p.constant()
	case p.atSelectorCall():
		return p.selectorCall()
	case p.accept("null"):
		return &Null{}
	case p.atMarker():
		return p.marker()
	case p.at("["):
		return &ListLiteral{Elements: bracketedOrEmpty(p, "[", p.selector, "]")}
	case p.at("{"):
		return p.setOrMap(p.selector)
	case p.at("("):
		return p.parenthesizedSelector()
	}
	p.offer("cast count maxwritetime ttl writetime")
	p.want(FunctionSlot)
	return &Column{Name: p.existingColumn()}
}

// atSelectorCall tells f( and keyspace.f( from a column and its field.
func (p *parser) atSelectorCall() bool {
	if !p.token.isName() && !p.at("?") {
		return p.at("token")
	}
	next := p.peek()
	if next.spelling == "." {
		return p.after(p.after(next)).spelling == "("
	}
	return next.spelling == "(" && p.token.isName()
}

func (p *parser) selectorCall() Expr {
	for kind := WriteTime; kind <= TTL; kind++ {
		if p.acceptPair(kind.String(), "(") {
			return p.cellMetadata(kind)
		}
	}
	switch {
	case p.acceptPair("cast", "("):
		return p.cast(p.selector)
	case p.at("count") && p.after(p.peek()).spelling == "*":
		p.expect("count", "(", "*", ")")
		return &CountRows{}
	}
	return p.call(p.selector)
}

func (p *parser) cellMetadata(kind MetadataKind) Expr {
	p.descend()
	defer p.ascend()
	column := p.existingColumn()
	operand := p.selectionChain(func() Expr { return &Column{Name: column} })
	p.expect(")")
	return &CellMetadata{Kind: kind, Column: column, Operand: operand}
}

// parenthesizedSelector prefers a type hint: (a)[1] is a list of type a. Only a range shows that (a)[1..] is a slice.
// Each range causes at most one second reading, which keeps nested hints linear.
func (p *parser) parenthesizedSelector() Expr {
	if p.atTypeHint(inSelector) {
		start := *p
		hint := p.typeHint(p.simpleSelector)
		if p.stoppedAt.spelling != ".." || p.stoppedAt.start <= p.retriedAt {
			return hint
		}
		start.retriedAt = p.stoppedAt.start
		*p = start
	}
	return &TupleLiteral{Elements: bracketed(p, "(", p.selector, ")")}
}
