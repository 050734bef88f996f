package differential

import (
	"fmt"
	"slices"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

// column has small pools of values, so that statements meet each other's data. No two values of a pool are equal with
// different bytes: which of those Cassandra returns depends on when it flushed.
type column struct {
	name       string
	t          *value.Type
	values     [][]byte
	keys       [][]byte // of a set or map
	elements   [][]byte // of a list, or a map's values
	descending bool
	indexes    []index
}

type index struct {
	target   string // "", KEYS, VALUES, ENTRIES or FULL
	attached bool
}

func (g *generator) newColumn(name string, t *value.Type, poolSize int) *column {
	c := &column{name: name, t: t}
	if t.Kind == value.KindCounter {
		c.values = g.pool(value.Bigint, poolSize)
		return c
	}
	if !t.IsCollection() {
		c.values = g.pool(t, poolSize)
		return c
	}
	if t.Kind != value.KindList {
		c.keys = g.pool(t.Key(), 4)
	}
	if t.Kind != value.KindSet {
		c.elements = g.pool(t.Elem(), 3)
	}
	for range poolSize {
		var parts [][]byte
		for range g.IntN(4) {
			for _, pool := range [][][]byte{c.keys, c.elements} {
				if pool != nil {
					parts = append(parts, pick(g, pool...))
				}
			}
		}
		c.values = append(c.values, t.Join(t.Sort(parts)))
	}
	return c
}

func (g *generator) pool(t *value.Type, size int) (pool [][]byte) {
	for range size {
		v := valuetest.Value(g.Rand, t)
		if !slices.ContainsFunc(pool, func(other []byte) bool { return t.Compare(v, other) == 0 }) {
			pool = append(pool, v)
		}
	}
	return pool
}

// valueType is the type in which a column's values are written.
func (c *column) valueType() *value.Type {
	if c.t.Kind == value.KindCounter {
		return value.Bigint
	}
	return c.t
}

func (g *generator) valueOf(c *column) string { return g.term(c.valueType(), pick(g, c.values...)) }
func (g *generator) keyOf(c *column) string   { return g.term(c.t.Key(), pick(g, c.keys...)) }

// memberOf returns what CONTAINS looks for.
func (g *generator) memberOf(c *column) string {
	if c.t.Kind == value.KindSet {
		return g.keyOf(c)
	}
	return g.term(c.t.Elem(), pick(g, c.elements...))
}

// subscriptOf returns a list's index or a map's key.
func (g *generator) subscriptOf(c *column) string {
	if c.t.Kind == value.KindList {
		return g.number(g.IntN(2))
	}
	return g.keyOf(c)
}

// fieldOf returns one field of a user type's column, and a value for it.
func (g *generator) fieldOf(c *column) (name, term string) {
	i := g.IntN(len(c.t.Fields))
	parts, _ := c.t.Split(pick(g, c.values...))
	return c.name + "." + value.QuoteIdentifier(c.t.Fields[i]), g.term(c.t.Params[i], parts[i])
}

// newType returns a type that CQL allows, and creates the user types in it.
func (g *generator) newType(forKey bool) *value.Type {
	for {
		t := valuetest.Type(g.Rand, pick(g, 0, 0, 1, 1, 1, 2))
		if forKey && g.chance(50) {
			t = pick(g, value.Int, value.Text, value.Timestamp)
		}
		if !isLegal(t) || forKey && t.HasDuration() {
			continue
		}
		g.createTypes(t)
		if !forKey && g.chance(75) {
			t = t.Unfreeze()
		}
		return t
	}
}

func isLegal(t *value.Type) bool {
	keyed := t.Kind == value.KindSet || t.Kind == value.KindMap
	return (!keyed || t.Key().Kind != value.KindDuration) && !slices.ContainsFunc(t.Params, func(p *value.Type) bool { return !isLegal(p) })
}

func (g *generator) createTypes(t *value.Type) {
	fields := make([]string, len(t.Fields))
	for i, param := range t.Params {
		g.createTypes(param)
		if t.Kind == value.KindUser {
			fields[i] = value.QuoteIdentifier(t.Fields[i]) + " " + param.String()
		}
	}
	if t.Kind == value.KindUser {
		g.emit("create type", fmt.Sprintf("CREATE TYPE %s (%s)", t.Name, commas(fields)))
	}
}

// tagType records that a value of this type was written.
func (g *generator) tagType(t *value.Type) {
	name, composite := map[value.Kind]string{
		value.KindList: "list", value.KindSet: "set", value.KindMap: "map", value.KindTuple: "tuple",
		value.KindUser: "user", value.KindVector: "vector",
	}[t.Kind]
	switch {
	case !composite:
		name = t.String()
	case t.Frozen && t.Unfreeze().IsMultiCell():
		name = "frozen " + name
	}
	g.tag("type " + name)
}
