package lint

import (
	"maps"
	"slices"

	"github.com/cassd/cassd/cql/syntax"
)

// outline is what a script asks of the others. Tables and types go by their bare names, since a script need not say
// which keyspace it is for.
type outline struct {
	*script
	creates, needs map[syntax.Name]bool
	alters, drops  bool
}

func outlineOf(of *script) *outline {
	o := &outline{script: of, creates: map[syntax.Name]bool{}, needs: map[syntax.Name]bool{}}
	for _, s := range of.statements {
		for _, name := range s.names() {
			o.needs[syntax.Name{Keyspace: name.Keyspace}], o.needs[syntax.Name{Name: name.Name}] = true, true
		}
		if s.creates.Name != "" {
			o.creates[syntax.Name{Name: s.creates.Name}] = true
		} else {
			o.creates[s.creates] = true
		}
		change, isAlter := s.tree.(*syntax.AlterTable)
		o.drops = o.drops || s.startsWith("drop") || isAlter && (change.Dropped != nil || change.Renames != nil)
		o.alters = o.alters || s.altersSchema()
	}
	delete(o.needs, syntax.Name{})
	maps.DeleteFunc(o.needs, func(name syntax.Name, _ bool) bool { return o.creates[name] })
	return o
}

// inRunningOrder keeps the order given, but a script waits for another that creates what it needs. One that only reads
// and writes waits for the whole schema, indexes included, unless it is a step among migrations that remove things.
func inRunningOrder(scripts []*script) (ordered []*script) {
	var waiting []*outline
	missing := map[syntax.Name]bool{}
	for _, s := range scripts {
		o := outlineOf(s)
		waiting = append(waiting, o)
		maps.Copy(missing, o.creates)
	}
	for len(waiting) > 0 {
		schemaGrows := slices.ContainsFunc(waiting, func(o *outline) bool { return o.alters }) &&
			!slices.ContainsFunc(waiting, func(o *outline) bool { return o.drops })
		next := max(0, slices.IndexFunc(waiting, func(o *outline) bool {
			for name := range o.needs {
				if missing[name] {
					return false
				}
			}
			return o.alters || !schemaGrows
		}))
		for name := range waiting[next].creates {
			delete(missing, name)
		}
		ordered = append(ordered, waiting[next].script)
		waiting = slices.Delete(waiting, next, next+1)
	}
	return ordered
}
