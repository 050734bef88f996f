package syntax

import (
	"math"
	"strconv"
	"strings"
)

// dialect tells the two uses of an expression apart. They share their operators and brackets.
type dialect uint8

const (
	inTerm dialect = iota
	inSelector
	inAssignment // a term, which stops before the "+ column" of a prepend
)

func (p *parser) term() Expr     { return p.expression(inTerm) }
func (p *parser) selector() Expr { return p.expression(inSelector) }

func (p *parser) expression(d dialect) Expr {
	p.descend()
	outer := p.beginChain()
	left := p.product(d)
	for p.at("+") && (d != inAssignment || !p.isColumn(p.peek())) || p.at("-") {
		left = p.operation(left, d, (*parser).product)
	}
	p.endChain(outer)
	p.ascend()
	p.rejectStray()
	return left
}

func (p *parser) product(d dialect) Expr {
	outer := p.beginChain()
	left := p.factor(d)
	for p.at("*") || p.at("/") || p.at("%") {
		left = p.operation(left, d, (*parser).factor)
	}
	p.endChain(outer)
	return left
}

func (p *parser) operation(left Expr, d dialect, operand func(*parser, dialect) Expr) Expr {
	operator := p.take()[0]
	p.addLink()
	p.descend()
	defer p.ascend()
	return &Arithmetic{Operator: operator, Left: left, Right: operand(p, d)}
}

// factor allows one minus sign in a term, and any number in a selector.
func (p *parser) factor(d dialect) Expr {
	negated := p.accept("-")
	switch {
	case !negated && d == inSelector:
		return p.selectionChain(p.simpleSelector)
	case !negated:
		return p.simpleTerm()
	}
	p.descend()
	defer p.ascend()
	if d == inSelector {
		return &Negation{Operand: p.factor(d)}
	}
	return &Negation{Operand: p.simpleTerm()}
}

// isColumn reports a name that does not begin a call.
func (p *parser) isColumn(t token) bool {
	if !t.isName() {
		return t.spelling == `""`
	}
	next := p.after(t).spelling
	return next != "(" && next != "."
}

func (p *parser) simpleTerm() Expr {
	p.want(ValueSlot)
	p.offer("true false token")
	switch {
	case p.token.isConstant():
		return p.constant()
	case p.accept("null"):
		return &Null{}
	case p.at(":"), p.at("?") && p.peek().spelling != ".":
		return p.marker()
	case p.at("["):
		return &ListLiteral{Elements: bracketedOrEmpty(p, "[", p.term, "]")}
	case p.at("{") && p.peek().isName() && p.after(p.peek()).spelling == ":":
		return &UserTypeLiteral{Fields: bracketed(p, "{", p.fieldValue, "}")}
	case p.at("{"):
		return p.setOrMap(p.term)
	case p.at("(") && p.atTypeHint(inTerm):
		return p.typeHint(p.simpleTerm)
	case p.at("("):
		return p.tuple()
	case p.acceptPair("cast", "("):
		return p.cast(p.simpleTerm)
	case p.token.isName() && p.isColumn(p.token):
		p.advance()
		p.unexpected()
	}
	return p.call(p.term)
}

func (p *parser) tuple() Expr { return &TupleLiteral{Elements: bracketed(p, "(", p.term, ")")} }

func (p *parser) call(argument func() Expr) *Call {
	call := &Call{Function: p.functionName()}
	if !p.failed() {
		call.Arguments = bracketedOrEmpty(p, "(", argument, ")")
	}
	return call
}

func (p *parser) constant() *Constant {
	kind := ConstantKind(p.token.kind)
	isNumeral := kind == FloatConstant && p.token.spelling == ""
	constant := &Constant{Kind: kind, Text: p.take()}
	if isNumeral && !fitsDouble(constant.Text) {
		p.refuseValue("NumberFormatException " + p.echo(constant.Text) + " is out of range")
	}
	return constant
}

// fitsDouble is asked of every float constant, even one that is meant for a decimal.
func fitsDouble(text string) bool {
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if _, err := strconv.ParseInt(text[i+1:], 10, 32); err != nil {
			return false
		}
	}
	number, _ := strconv.ParseFloat(text, 64) // the only error is overflow, which gives an infinity
	return !math.IsInf(number, 0)
}

// integer reads an integer that the parser itself has to convert.
func (p *parser) integer(bits int) int64 {
	text := p.expectKind(integerToken, "INTEGER")
	number, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		p.refuseValue(`NumberFormatException For input string: "` + p.echo(text) + `"`)
	}
	return number
}

func (p *parser) atMarker() bool { return p.at("?") || p.at(":") }

func (p *parser) marker() Expr {
	marker := &Marker{Index: len(p.markers)}
	if p.accept(":") {
		marker.Name = p.identifier()
	} else if !p.accept("?") {
		p.unexpected()
	}
	if p.markers == nil {
		p.markers = make([]*Marker, 0, 4)
	}
	p.markers = append(p.markers, marker)
	return marker
}

func (p *parser) constantOrMarker(kind tokenKind) Expr {
	if p.token.kind == kind {
		return p.constant()
	}
	p.want(ValueSlot)
	return p.marker()
}

func (p *parser) fieldValue() FieldValue {
	name := p.identifier()
	p.expect(":")
	return FieldValue{Name: name, Value: p.term()}
}

func (p *parser) setOrMap(item func() Expr) Expr {
	p.expect("{")
	if p.accept("}") {
		return &SetLiteral{}
	}
	defer p.expect("}")
	first := item()
	if !p.accept(":") {
		elements := []Expr{first}
		for p.accept(",") {
			elements = append(elements, item())
		}
		return &SetLiteral{Elements: elements}
	}
	entries := []MapEntry{{first, item()}}
	for p.accept(",") {
		key := item()
		p.expect(":")
		entries = append(entries, MapEntry{key, item()})
	}
	return &MapLiteral{Entries: entries}
}

// atTypeHint tells (type)operand from other parentheses by a fixed number of tokens. No expression has a "<".
func (p *parser) atTypeHint(d dialect) bool {
	last := p.peek()
	if !last.isName() && last.kind != stringToken && last.spelling != "set" {
		return false
	}
	isType := last.kind != nonFunctionWord || last.spelling == "key"
	next := p.after(last)
	if last.isName() && next.spelling == "." {
		last = p.after(next)
		isType, next = isUserTypeName(last), p.after(last)
	}
	switch {
	case next.spelling == "<":
		return true
	case next.spelling != ")" || !isType:
		return false
	case d != inSelector && last.isName():
		return true
	}
	return p.beginsOperand(p.after(next), d)
}

func (p *parser) beginsOperand(t token, d dialect) bool {
	switch t.spelling {
	case "(", "[", "{", "?", "null", "token":
		return true
	case ":":
		return p.after(t).isName()
	}
	if !t.isName() {
		return t.isConstant()
	}
	if d != inSelector {
		return !p.isColumn(t)
	}
	// Two names in a row are AS alias or PER PARTITION, unless the second begins an alias itself.
	second := p.after(t)
	return !second.isName() || second.spelling == "as" && p.after(second).isName()
}

func (p *parser) typeHint(operand func() Expr) Expr {
	p.descend()
	defer p.ascend()
	p.expect("(")
	hinted := p.dataType()
	p.expect(")")
	return &TypeHint{Type: hinted, Operand: operand()}
}

// cast reads on from "CAST(".
func (p *parser) cast(operand func() Expr) Expr {
	p.descend()
	defer p.ascend()
	cast := &Cast{Operand: operand()}
	p.expect("as")
	if p.token.kind != nativeTypeWord {
		p.offer(nativeTypes)
		p.unexpected()
	}
	cast.Type = &Type{Kind: NativeType, Name: p.identifier()}
	p.expect(")")
	return cast
}
