package function

import (
	"strings"

	"github.com/cassd/cassd/engine/value"
)

// Lookup returns the candidates for a call, or none if the name is unknown. A function with fixed overloads gives them
// all. A generic one gives the one that suits the site, or an error; the caller still has to check that each argument
// can be assigned to its parameter.
func Lookup(name string, site Site) ([]*Function, error) {
	if name == "token" {
		return token(site.Table), nil
	}
	template, ok := genericNamed(name)
	if !ok {
		return overloads(name), nil
	}
	f, err := template.instantiate(name, site)
	if err != nil {
		return nil, err
	}
	f.Generic = true
	return []*Function{f}, nil
}

// overloads builds the functions of a name that is not generic. The names without underscores date from before 5.0.
func overloads(name string) []*Function {
	switch name {
	case Add, Subtract, Multiply, Divide, Modulo:
		return operators(name)
	case Negate, "abs", "round", "exp", "log", "log10":
		return forEachNumber(func(t *value.Type) *Function { return mathFunction(name, t) })
	case "sum", "avg":
		return forEachNumber(func(t *value.Type) *Function { return aggregate(name, t, t, summation(name, t)) })
	case "count":
		return []*Function{aggregate(name, value.Bigint, value.Blob, func() Aggregate { return &counter{} })}
	case CountRows, "countRows":
		start := func() Aggregate { return &counter{countsNulls: true} }
		return []*Function{{Name: CountRows, Result: value.Bigint, Pure: true, NewAggregate: start}}
	case "floor":
		return floors()
	}
	if to, ok := typeBetween(name, CastPrefix, ""); ok && name == CastPrefix+to.String() { // there is no cast to varchar
		return casts(to)
	}
	if rest, ok := strings.CutPrefix(name, "castAs"); ok && rest != "" && rest[0] < 'a' {
		return overloads(CastPrefix + strings.ToLower(rest[:1]) + rest[1:])
	}
	if f := blobConversion(name); f != nil {
		return []*Function{f}
	}
	return timeFunctions(name)
}

func forEachNumber(build func(*value.Type) *Function) []*Function {
	var functions []*Function
	for _, t := range numberTypes() {
		functions = append(functions, build(t))
	}
	return functions
}

// typeBetween returns the native type that a function's name has between a prefix and a suffix.
func typeBetween(name, prefix, suffix string) (*value.Type, bool) {
	name, hasPrefix := strings.CutPrefix(name, prefix)
	name, hasSuffix := strings.CutSuffix(name, suffix)
	switch {
	case !hasPrefix || !hasSuffix:
		return nil, false
	case name == "empty":
		return value.Empty, true
	}
	return value.Native(name)
}
