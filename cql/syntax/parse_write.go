package syntax

// modification returns nil, and consumes nothing, if no INSERT, UPDATE or DELETE begins here.
func (p *parser) modification() Statement {
	switch {
	case p.acceptPhrase("insert", "into"):
		return p.insert()
	case p.accept("update"):
		return p.update()
	case p.accept("delete"):
		return p.delete()
	}
	return nil
}

func (p *parser) insert() *Insert {
	s := &Insert{Table: p.tableName()}
	switch {
	case p.at("("):
		s.Columns = p.columnNames()
		p.expect("values")
		s.Values = bracketed(p, "(", p.term, ")")
	case p.accept("json"):
		s.JSON = p.constantOrMarker(stringToken)
		if p.accept("default") && !p.accept("null") {
			s.DefaultUnset = p.accept("unset")
			if !s.DefaultUnset {
				p.unexpected()
			}
		}
	default:
		p.unexpected()
	}
	s.IfNotExists = p.ifNotExists()
	s.Using = p.using()
	return s
}

// using lets a repeated part replace the earlier one, as Cassandra does.
func (p *parser) using() Using {
	var using Using
	for more := p.accept("using"); more; more = p.accept("and") {
		switch {
		case p.accept("timestamp"):
			using.Timestamp = p.constantOrMarker(integerToken)
		case p.accept("ttl"):
			using.TTL = p.constantOrMarker(integerToken)
		default:
			p.unexpected()
		}
	}
	return using
}

func (p *parser) update() *Update {
	s := &Update{Table: p.tableName(), Using: p.using()}
	p.expect("set")
	s.Assignments = separated(p, ",", p.assignment)
	p.checkAssignments(s.Assignments)
	p.expect("where")
	s.Where = p.where()
	s.IfExists, s.Conditions = p.conditions()
	return s
}

// checkAssignments refuses to combine the replacement of a column with any other change to it.
func (p *parser) checkAssignments(assignments []Assignment) {
	replaced := map[string]bool{}
	for _, a := range assignments {
		replaces := a.Kind == Assign && a.isWholeColumn()
		if earlier, seen := replaced[a.Column]; seen && (earlier || replaces) {
			p.refusef("Multiple incompatible setting of column %s", p.echo(a.Column))
			return
		}
		replaced[a.Column] = replaces
	}
}

func (p *parser) assignment() Assignment {
	a := Assignment{Target: p.target()}
	switch {
	case !a.isWholeColumn():
		p.expect("=")
		a.Value = p.term()
	case p.accept("+="):
		a.Kind, a.Value = Add, p.term()
	case p.accept("-="):
		a.Kind, a.Value = Subtract, p.term()
	case !p.accept("="):
		p.unexpected()
	case p.isColumn(p.token):
		a.Kind, a.Value = p.adjustment(a.Column)
	default:
		a.Value = p.expression(inAssignment)
		if p.accept("+") {
			a.Kind = Prepend
			p.requireSameColumn(a.Column, p.columnName(), "<value> + X")
		}
	}
	return a
}

// adjustment reads the right side of c = c + v and c = c - v.
func (p *parser) adjustment(column string) (AssignmentKind, Expr) {
	operand := p.columnName()
	kind, form := Add, "X +<value>"
	switch {
	case p.token.kind == integerToken:
		// In c = c -1 the sign belongs to the number. Cassandra takes c = c 1 too.
		value := p.constant()
		if form = "X + <value>"; value.Text[0] == '-' {
			form = "X - <value>"
		}
		p.requireSameColumn(column, operand, form)
		return Add, value
	case p.accept("-"):
		kind, form = Subtract, "X -<value>"
	case !p.accept("+"):
		p.unexpected()
	}
	value := p.term()
	p.requireSameColumn(column, operand, form)
	return kind, value
}

func (p *parser) requireSameColumn(column, operand, form string) {
	if column != operand {
		p.refusef("Only expressions of the form X = %s are supported.", form)
	}
}

func (p *parser) delete() *Delete {
	s := &Delete{}
	p.want(ColumnSlot)
	if p.token.isName() || p.at(`""`) {
		s.Targets = separated(p, ",", p.target)
	}
	p.expect("from")
	s.Table = p.tableName()
	if p.acceptPhrase("using", "timestamp") {
		s.Using.Timestamp = p.constantOrMarker(integerToken)
	}
	p.expect("where")
	s.Where = p.where()
	s.IfExists, s.Conditions = p.conditions()
	return s
}

func (p *parser) batch() *Batch {
	p.expect("begin")
	s := &Batch{}
	if p.accept("unlogged") {
		s.Kind = UnloggedBatch
	} else if p.accept("counter") {
		s.Kind = CounterBatch
	}
	p.expect("batch")
	s.Using = p.using()
	for member := p.modification(); member != nil; member = p.modification() {
		s.Statements = append(s.Statements, member)
		p.accept(";")
	}
	p.expect("apply", "batch")
	return s
}
