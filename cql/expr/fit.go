package expr

import (
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
)

// fitness says how well an expression suits a type. A whole fits as well as its worst part.
type fitness uint8

const (
	misfit fitness = iota
	weakFit
	exactFit
)

func weakIf(fits bool) fitness {
	if fits {
		return weakFit
	}
	return misfit
}

// fitType compares types as they are, so a frozen collection does not fit an unfrozen one.
func fitType(given, receiver *value.Type) fitness {
	if receiver.Equal(given) {
		return exactFit
	}
	return weakIf(receiver.IsValueCompatibleWith(given))
}

// fitValue lets a frozen value go to an unfrozen receiver.
func fitValue(given, receiver *value.Type) fitness {
	if given.Frozen {
		receiver = receiver.Freeze()
	}
	return fitType(given, receiver)
}

// fitResult lets a function's unfrozen result go to a frozen receiver.
func fitResult(given, receiver *value.Type) fitness {
	if receiver.Frozen {
		given = given.Freeze()
	}
	return fitType(given, receiver)
}

// fit says how well e would suit a receiver of type t. It binds nothing. An expression with a fault of its own fits
// weakly, so that binding it reports that fault and not a mismatch.
func (b *binder) fit(e syntax.Expr, t *value.Type) fitness {
	switch e := e.(type) {
	case *syntax.Constant:
		if !takesConstant(t, e.Kind) {
			return misfit
		}
		// No constant prefers float, and finding what one does prefer would be costly for each element of a vector.
		if t.Kind != value.KindFloat && constantType(e).Kind == t.Kind {
			return exactFit
		}
		return weakFit
	case *syntax.Null:
		return weakIf(t.Kind != value.KindCounter)
	case *syntax.Marker:
		return weakFit
	case *syntax.TypeHint:
		hinted, err := b.hintedType(e)
		if err != nil {
			return weakFit
		}
		return fitType(hinted, t)
	case *syntax.ListLiteral, *syntax.SetLiteral, *syntax.MapLiteral, *syntax.TupleLiteral, *syntax.UserTypeLiteral:
		return b.fitLiteral(e, t)
	}
	if !b.isSelecting() {
		return b.fitCall(e, t)
	}
	if given := b.exactType(e); given != nil {
		return fitValue(given, t)
	}
	_, isUnknownColumn := e.(*syntax.Column)
	return weakIf(isUnknownColumn)
}

func (b *binder) fitLiteral(e syntax.Expr, t *value.Type) fitness {
	switch e := e.(type) {
	case *syntax.ListLiteral:
		if t.Kind == value.KindList || t.Kind == value.KindVector {
			return b.fitParts(e.Elements, t)
		}
	case *syntax.SetLiteral:
		if takesSet(t, e) {
			return b.fitParts(e.Elements, t)
		}
	case *syntax.MapLiteral:
		if t.Kind == value.KindMap {
			return b.fitParts(keysAndValues(e), t)
		}
		if t.Kind == value.KindUser && b.isSelecting() {
			fields, _ := selectedFields(t, e) // binding reports the names that are wrong
			return min(weakFit, b.fitParts(fields, t))
		}
	case *syntax.TupleLiteral:
		if b.isParentheses(e, t) {
			return b.fit(e.Elements[0], t)
		}
		if b.takesTuple(t) && len(e.Elements) <= len(t.Params) {
			return min(weakFit, b.fitParts(e.Elements, t))
		}
	case *syntax.UserTypeLiteral:
		if t.Kind == value.KindUser {
			fields, _ := arrangeFields(t, e.Fields) // binding reports the names that are wrong
			return min(weakFit, b.fitParts(fields, t))
		}
	}
	return misfit
}

func (b *binder) fitParts(parts []syntax.Expr, t *value.Type) fitness {
	if len(parts) == 0 {
		return weakFit
	}
	return b.fitAll(parts, t.Part)
}

func (b *binder) fitAll(parts []syntax.Expr, receiver func(i int) *value.Type) fitness {
	worst := exactFit
	for i := 0; i < len(parts) && worst != misfit; i++ {
		worst = min(worst, b.fit(parts[i], receiver(i)))
	}
	return worst
}

// fitCall never finds a generic function an exact fit: from_json would be one for every overload.
func (b *binder) fitCall(e syntax.Expr, t *value.Type) fitness {
	f := b.probe(e, t)
	if f == nil || f.Generic {
		return weakFit
	}
	return fitType(f.Result, t)
}
