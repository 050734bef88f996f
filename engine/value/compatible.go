package value

import "slices"

// IsValueCompatibleWith reports whether every value of other is also a value of t, which is what lets an expression
// of type other be assigned to a receiver of type t. The two may order their values differently.
func (t *Type) IsValueCompatibleWith(other *Type) bool {
	switch t.Kind {
	case KindBlob:
		return true
	case KindVarint:
		return other.Kind == KindVarint || other.Kind == KindInt || other.isPlainInt64()
	case KindUUID:
		return other.Kind == KindUUID || other.Kind == KindTimeUUID
	case KindDate:
		return other.Kind == KindDate || other.Kind == KindInt
	case KindTime:
		return other.Kind == KindTime || other.Kind == KindBigint
	case KindList, KindSet, KindMap:
		if t.Frozen {
			return other.Frozen && t.Kind == other.Kind && t.hasCompatibleCells(other)
		}
	case KindCustom:
		if t.IsComposite() {
			return t.extendsComposite(other, (*Type).IsValueCompatibleWith)
		}
	case KindTuple:
		return other.hasFields() && t.extends(other, (*Type).IsValueCompatibleWith)
	case KindUser:
		return other.Kind == KindUser && t.Frozen == other.Frozen && t.Keyspace == other.Keyspace &&
			t.extends(other, (*Type).IsOrderCompatibleWith)
	default:
		if t.isPlainInt64() {
			return other.isPlainInt64()
		}
	}
	return t.IsOrderCompatibleWith(other)
}

// IsOrderCompatibleWith reports whether t can read every value of previous and keeps those values in their order.
func (t *Type) IsOrderCompatibleWith(previous *Type) bool {
	switch t.Kind {
	case KindBlob:
		return previous.Kind == KindBlob || previous.IsString()
	case KindText:
		return previous.IsString()
	case KindList, KindSet, KindMap:
		if t.Kind != previous.Kind || t.Frozen != previous.Frozen {
			return false
		}
		if t.Frozen {
			return t.extends(previous, (*Type).IsOrderCompatibleWith)
		}
		return t.hasCompatibleCells(previous) && t.Elem().IsSerializationCompatibleWith(previous.Elem())
	case KindTuple, KindUser:
		return previous.hasFields() && t.extends(previous, (*Type).IsOrderCompatibleWith)
	case KindCustom:
		return t.Equal(previous) || t.IsComposite() && t.extendsComposite(previous, (*Type).IsOrderCompatibleWith)
	default:
		return t.Equal(previous)
	}
}

// IsSerializationCompatibleWith reports whether a column dropped with type previous may be added again with type t.
func (t *Type) IsSerializationCompatibleWith(previous *Type) bool {
	if !t.IsValueCompatibleWith(previous) || t.IsCollection() != previous.IsCollection() {
		return false
	}
	if t.IsCollection() {
		return t.Elem().IsSerializationCompatibleWith(previous.Elem())
	}
	return t.fixedSize() == previous.fixedSize() && t.IsMultiCell() == previous.IsMultiCell()
}

func (t *Type) isPlainInt64() bool {
	return t.Kind == KindBigint || t.Kind == KindTimestamp
}

// hasCompatibleCells compares collections of one kind: keys must keep their order, and elements must stay readable.
func (t *Type) hasCompatibleCells(previous *Type) bool {
	if t.Kind != KindList && !t.Key().IsOrderCompatibleWith(previous.Key()) {
		return false
	}
	return t.Kind == KindSet || t.Elem().IsValueCompatibleWith(previous.Elem())
}

// extends reports whether t's parameters begin with ones that are compatible with all those of previous.
func (t *Type) extends(previous *Type, compatible func(a, b *Type) bool) bool {
	count := len(previous.Params)
	return len(t.Params) >= count && slices.EqualFunc(t.Params[:count], previous.Params, compatible)
}

// fixedSize returns the size of each value of a type that a vector packs without lengths, and 0 for other types.
// Tinyint, smallint, date and time are among the others: Cassandra never declared their sizes.
func (t *Type) fixedSize() int {
	switch kind := t.representation(); kind {
	case KindBoolean, KindInt, KindFloat, KindBigint, KindDouble, KindTimestamp, KindUUID, KindTimeUUID:
		return sizes[kind].size
	case KindVector:
		// No value is as long as the cap, which keeps the product of nested dimensions from overflowing.
		return int(min(int64(t.Elem().fixedSize())*int64(t.Dimension), 1<<31-1))
	default:
		return 0
	}
}
