package value

import "github.com/cassd/cassd/internal/failure"

// MaxBytes bounds a value that the server builds. Expressions and JSON can make one far larger than their input.
const MaxBytes = 128 << 20

// TotalSize returns the bytes of some values.
func TotalSize(values [][]byte) (size int) {
	for _, v := range values {
		size += len(v)
	}
	return size
}

// CheckSize refuses to go on building a value that has reached this many bytes, if that is too many.
func CheckSize(bytes int) error {
	if bytes > MaxBytes {
		return failure.Invalidf("A computed value is larger than the maximum of %d MiB", MaxBytes>>20)
	}
	return nil
}

// A type is stored, sent and compared with its user types written out, so a few short statements could otherwise
// make one of any size.
const (
	maxTypeDepth  = 1000   // well inside the nesting that the stored schema's decoder takes
	maxTypeParts  = 65_535 // as many fields as the protocol can count
	maxTypesBytes = 64 << 20
	bytesPerPart  = 32
)

// TypeBudget bounds the types that are stored or sent together. Its zero value is unspent.
type TypeBudget struct{ parts, bytes int }

// Spend refuses a type that is too large, by itself or with those before it. It stops at the first part too many.
func (b *TypeBudget) Spend(t *Type) error {
	b.parts = 0
	return b.spend(t, 1)
}

func (b *TypeBudget) spend(t *Type, depth int) error {
	b.parts++
	b.bytes += bytesPerPart + len(t.Keyspace) + len(t.Name)
	for _, field := range t.Fields {
		b.bytes += len(field)
	}
	const writtenOut = ", with user types written out"
	switch {
	case depth > maxTypeDepth:
		return failure.Invalidf("A type must not be nested more than %d levels deep"+writtenOut, maxTypeDepth)
	case b.parts > maxTypeParts:
		return failure.Invalidf("A type must not have more than %d parts"+writtenOut, maxTypeParts)
	case b.bytes > maxTypesBytes:
		return failure.Invalidf("The types of a keyspace or a statement must not take more than %d MiB"+writtenOut,
			maxTypesBytes>>20)
	}
	for _, component := range t.Components {
		if err := b.spend(component.Type, depth+1); err != nil {
			return err
		}
	}
	for _, param := range t.Params {
		if err := b.spend(param, depth+1); err != nil {
			return err
		}
	}
	return nil
}
