package syntax

func (p *parser) where() Where {
	return separated(p, "and", func() Relation {
		if !p.accept("expr(") {
			return p.relation()
		}
		relation := Relation{Kind: CustomRelation, Index: p.objectName(IndexSlot)}
		p.expect(",")
		relation.Value = p.term()
		p.expect(")")
		return relation
	})
}

func (p *parser) relation() Relation {
	switch {
	case p.accept("token"):
		return Relation{Kind: TokenRelation, Columns: p.columnNames(), Operator: p.comparison(), Value: p.term()}
	case !p.at("("):
		return p.columnRelation()
	}
	if after := p.after(p.peek()).spelling; after == "," || after == ")" {
		return p.tupleRelation()
	}
	p.descend()
	defer p.ascend()
	p.expect("(")
	defer p.expect(")")
	return p.relation()
}

func (p *parser) columnNames() []string { return bracketed(p, "(", p.columnName, ")") }

func (p *parser) columnRelation() Relation {
	r := Relation{Column: p.columnName()}
	switch {
	case p.accept("["):
		r.Kind, r.Key = ElementRelation, p.term()
		p.expect("]")
		r.Operator, r.Value = p.comparison(), p.term()
	case p.accept("like"):
		r.Operator, r.Value = Like, p.term()
	case p.acceptPhrase("is", "not", "null"):
		r.Operator, r.Value = IsNot, &Null{}
	default:
		r.Operator, r.Value, r.Values = p.predicate()
	}
	return r
}

// predicate reads what relations and conditions share: a comparison, IN or CONTAINS, and its right side.
func (p *parser) predicate() (operator Operator, value Expr, values []Expr) {
	switch {
	case p.accept("in"):
		if p.at("(") {
			return In, nil, bracketedOrEmpty(p, "(", p.term, ")")
		}
		return In, p.marker(), nil
	case !p.accept("contains"):
		return p.comparison(), p.term(), nil
	case p.peek().spelling != "." && p.accept("key"):
		return ContainsKey, p.term(), nil
	}
	return Contains, p.term(), nil
}

func (p *parser) tupleRelation() Relation {
	r := Relation{Kind: TupleRelation, Columns: p.columnNames(), Operator: In}
	if !p.accept("in") {
		r.Operator = p.comparison()
	}
	switch {
	case !p.at("("):
		r.Value = p.marker()
	case r.Operator != In:
		r.Value = p.tuple()
	case p.peek().spelling == "(":
		r.Values = bracketed(p, "(", p.tuple, ")")
	default:
		r.Values = bracketedOrEmpty(p, "(", p.marker, ")")
	}
	return r
}

func (p *parser) comparison() Operator {
	for operator := Equal; operator <= GreaterOrEqual; operator++ {
		if p.accept(operator.String()) {
			return operator
		}
	}
	p.unexpected()
	return Equal
}

// conditions reads IF EXISTS, or IF and its conditions, or nothing.
func (p *parser) conditions() (ifExists bool, conditions []Condition) {
	if !p.accept("if") {
		return false, nil
	}
	if p.at("exists") && !continuesCondition(p.peek()) {
		p.advance()
		return true, nil
	}
	return false, separated(p, "and", p.condition)
}

// continuesCondition reports a token that makes the word before it a column's name.
func continuesCondition(t token) bool {
	return t.kind == symbolToken && t.spelling != ";" || t.spelling == "in" || t.spelling == "contains" ||
		t.spelling == "and"
}

func (p *parser) condition() Condition {
	c := Condition{Target: p.target()}
	if !c.isWholeColumn() && p.at("contains") {
		p.unexpected()
	}
	c.Operator, c.Value, c.Values = p.predicate()
	return c
}

func (p *parser) target() Target {
	target := Target{Column: p.columnName()}
	if p.accept("[") {
		target.Key = p.term()
		p.expect("]")
	} else if p.accept(".") {
		target.Field = p.identifier()
	}
	return target
}

func (t Target) isWholeColumn() bool { return t.Key == nil && t.Field == "" }
