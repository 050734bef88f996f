package value

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/failure"
)

// maxClassDepth bounds the nesting of composites, each level of which repeats the names below it.
const maxClassDepth = 32

// FromClassName returns the type that CQL names by a quoted Java class, with or without its package. It knows the
// classes of the native types, DateType, LexicalUUIDType, EmptyType, CompositeType and DynamicCompositeType.
func FromClassName(name string) (*Type, error) {
	found, err := parseClass(name)
	if err == nil && found.Reversed {
		err = errors.New("cassd supports ReversedType only inside a composite; use CLUSTERING ORDER BY")
	}
	if err != nil {
		return nil, failure.Syntaxf("Error setting type %s: %v", clip(name), err)
	}
	return found.Type, nil
}

// parseClass ignores whatever follows a whole type, as Cassandra does.
func parseClass(text string) (Component, error) {
	if strings.TrimSpace(text) == "" {
		return Component{Type: Blob}, nil
	}
	return (&classParser{rest: text}).component(0)
}

type classParser struct{ rest string }

func (p *classParser) accept(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *classParser) word() string {
	const characters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-+._&"
	text := strings.TrimSpace(p.rest)
	p.rest = strings.TrimLeft(text, characters)
	return text[:len(text)-len(p.rest)]
}

// parameters reads what is in parentheses, if there are any. The commas are optional.
func (p *classParser) parameters(class string, read func() error) error {
	if !p.accept("(") {
		return nil
	}
	for !p.accept(")") {
		if err := read(); err != nil {
			return fmt.Errorf("%s: %w", "Invalid definition for comparator "+class, err)
		}
		p.accept(",")
	}
	return nil
}

func (p *classParser) component(depth int) (Component, error) {
	class := p.word()
	switch {
	case class == "":
		return Component{}, errors.New("the name of a class is missing")
	case depth > maxClassDepth:
		return Component{}, fmt.Errorf("classes must not be nested more than %d levels deep", maxClassDepth)
	case !strings.Contains(class, "."):
		class = marshalPackage + class
	}
	if class != compositeClass && class != dynamicClass && class != reversedClass {
		return p.scalar(class)
	}
	var components []Component
	size := 0
	err := p.parameters(class, func() error {
		next, err := p.parameter(class, depth+1)
		if err != nil {
			return err
		}
		// The protocol sends a class's name with a length of 16 bits.
		size += len(next.className()) + len("a=>,")
		if len(class)+len("()")+size > math.MaxUint16 {
			return fmt.Errorf("a class's full name must not be longer than %d bytes", math.MaxUint16)
		}
		components = append(components, next)
		return nil
	})
	switch {
	case err != nil:
		return Component{}, err
	case class != reversedClass:
		return Component{Type: compositeOf(class, components)}, nil
	case len(components) != 1 || components[0].Reversed:
		return Component{}, errors.New("ReversedType takes exactly one argument, which is not reversed itself")
	}
	return Component{Type: components[0].Type, Reversed: true}, nil
}

func (p *classParser) parameter(class string, depth int) (Component, error) {
	if class != dynamicClass {
		return p.component(depth)
	}
	alias := p.word()
	if len(alias) != 1 || !p.accept("=>") {
		return Component{}, errors.New("each parameter is an alias of one character, then => and a class")
	}
	aliased, err := p.component(depth)
	aliased.Alias = alias[0]
	return aliased, err
}

// scalar reads the options of a class that has no components. Only "reversed" means anything.
func (p *classParser) scalar(class string) (Component, error) {
	found := Component{Type: scalarOfClass(class)}
	if found.Type == nil {
		return found, fmt.Errorf("%s '%s' (cassd supports only the classes of native types, DateType, LexicalUUIDType, "+
			"EmptyType, CompositeType and DynamicCompositeType)", "Unable to find abstract-type class", clip(class))
	}
	err := p.parameters(class, func() error {
		option, setting := p.word(), ""
		if option == "" {
			return errors.New("the name of an option is missing")
		}
		if p.accept("=") {
			setting = p.word()
		}
		if option == "reversed" {
			found.Reversed = setting == "" || setting == "true"
		}
		return nil
	})
	return found, err
}

func scalarOfClass(class string) *Type {
	for _, native := range kinds[KindASCII : KindVarint+1] {
		if class == marshalPackage+native.class {
			return native.typ
		}
	}
	switch class {
	case dateClass:
		return &Type{Kind: KindTimestamp, Unsigned: true}
	case lexicalUUIDClass, emptyClass:
		return &Type{Kind: KindCustom, Name: class}
	default:
		return nil
	}
}

func compositeOf(class string, components []Component) *Type {
	if class == dynamicClass {
		components = inAliasOrder(components)
	}
	names := make([]string, len(components))
	for i, component := range components {
		names[i] = component.className()
		if class == dynamicClass {
			names[i] = string(rune(component.Alias)) + "=>" + names[i]
		}
	}
	return &Type{Kind: KindCustom, Name: class + "(" + strings.Join(names, ",") + ")", Components: components}
}

// inAliasOrder keeps the last meaning of each alias, in the order of the Java hash table from which Cassandra prints them.
func inAliasOrder(written []Component) (aliases []Component) {
	for _, component := range written {
		if i := aliasIndex(aliases, component.Alias); i >= 0 {
			aliases[i] = component
		} else {
			aliases = append(aliases, component)
		}
	}
	buckets := 16
	for len(aliases) > buckets*3/4 {
		buckets *= 2
	}
	slices.SortStableFunc(aliases, func(a, b Component) int { return cmp.Compare(int(a.Alias)%buckets, int(b.Alias)%buckets) })
	return aliases
}
