package lint

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// maxJoinTokens bounds the SELECTs that get a sketch, whose work grows with tables times columns.
const maxJoinTokens = 2000

// join is a SELECT of SQL from several tables. In the name of a column, Keyspace is its table's alias.
type join struct {
	sources   []*source
	selected  []syntax.Name // nil if it has a *
	links     [][2]syntax.Name
	tests     []test
	orderings []ordering
	hasLimit  bool
	isTooLong bool
}

type source struct {
	name  syntax.Name
	alias string
	table *schema.Table
	flat  map[string]string // the names of its columns in the flat table, once it has been joined
}

type test struct {
	column   syntax.Name
	operator syntax.Operator
}

type ordering struct {
	column     syntax.Name
	descending bool
}

var (
	clauseWords = []token{"where", "group", "having", "order", "limit", "union", "allow"}
	joinWords   = []token{",", "join", "inner", "left", "right", "full", "outer", "cross", "natural"}
	operators   = map[token]syntax.Operator{
		"=": syntax.Equal, "in": syntax.In, "<": syntax.Less, "<=": syntax.LessOrEqual, ">": syntax.Greater,
		">=": syntax.GreaterOrEqual, "between": syntax.GreaterOrEqual, "!=": syntax.NotEqual, "<>": syntax.NotEqual,
		"like": syntax.Like, "ilike": syntax.Like, "is": syntax.IsNot,
	}
)

// parseJoin returns nil unless the statement is a join.
func parseJoin(words tokens) *join {
	items := words.after("from", clauseWords...).split(joinWords...)
	if words.at(0) != "select" || len(items) < 2 {
		return nil
	}
	j := &join{hasLimit: words.has("limit"), isTooLong: len(words) > maxJoinTokens}
	for _, item := range items {
		j.addSource(item)
	}
	j.addConditions(words.after("where", clauseWords...))
	for _, item := range words.after("order", clauseWords...).skip("by").split(",") {
		column, rest := item.qualified()
		j.orderings = append(j.orderings, ordering{column, rest.has("desc")})
	}
	for _, item := range words.after("select", "from").skip("distinct").split(",") {
		if item[len(item)-1] == "*" {
			j.selected = nil
			break
		}
		if item.has("(") { // the client applies the function
			item = item.after("(", ")").skip("distinct")
		}
		column, _ := item.qualified()
		j.selected = append(j.selected, column)
	}
	return j
}

func (j *join) addSource(item tokens) {
	name, rest := item.qualified()
	added := &source{name: name, alias: name.Name}
	if rest = rest.skip("as"); !rest.at(0).is("", "on", "using") {
		added.alias = rest[0].name()
	}
	j.sources = append(j.sources, added)
	j.addConditions(rest.after("on"))
	for _, column := range rest.after("using").bracketedNames() {
		j.links = append(j.links, [2]syntax.Name{{Name: column}, {Keyspace: added.alias, Name: column}})
	}
}

func (j *join) addConditions(clause tokens) {
	clause = slices.DeleteFunc(slices.Clone(clause), func(t token) bool { return t.is("(", ")") })
	for _, condition := range clause[:clause.find("or")].split("and") {
		column, rest := condition.qualified()
		operator, isKnown := operators[rest.at(0)]
		other, _ := rest.from(1).qualified()
		switch {
		case !isKnown:
		case operator == syntax.Equal && other.Name != "" && (other.Keyspace != "" || !rest.at(1).is("true", "false", "null") &&
			column.Keyspace == "" && len(rest) == 2):
			j.links = append(j.links, [2]syntax.Name{column, other})
		default:
			j.tests = append(j.tests, test{column, operator})
		}
	}
}

// mentioned lists the columns that the join's outcome must have.
func (j *join) mentioned() []syntax.Name {
	columns := slices.Clone(j.selected)
	for _, t := range j.tests {
		columns = append(columns, t.column)
	}
	for _, o := range j.orderings {
		columns = append(columns, o.column)
	}
	return columns
}

// guess makes up a table that no file defines, from what the query says of it.
func (j *join) guess(of *source, keyspace string) *schema.Table {
	table := &schema.Table{Keyspace: keyspace, Name: of.name.Name}
	table.Columns = []*schema.Column{{Name: "id", Type: value.Text, Kind: schema.PartitionKey}}
	columns := j.mentioned()
	for _, link := range j.links {
		columns = append(columns, link[:]...)
	}
	for _, column := range columns {
		if cmp.Or(column.Keyspace, j.sources[0].alias) == of.alias && column.Name != "" && table.Seal().Column(column.Name) == nil {
			table.Columns = append(table.Columns, &schema.Column{Name: column.Name, Type: value.Text, Kind: schema.Regular})
		}
	}
	return table.Seal()
}

// flatName returns the name that a column has in the flat table so far, or "".
func (j *join) flatName(column syntax.Name) string {
	for _, s := range j.sources {
		if name := s.flat[column.Name]; name != "" && cmp.Or(column.Keyspace, s.alias) == s.alias {
			return name
		}
	}
	return ""
}

func (j *join) flatten() *flatTable {
	first := j.sources[0]
	flat := newFlatTable(first.table)
	first.flat = map[string]string{}
	for _, column := range first.table.Columns {
		first.flat[column.Name] = column.Name
	}
	for _, next := range j.sources[1:] {
		equal := map[string]string{}
		for _, link := range j.links {
			for side, own := range link {
				if other := j.flatName(link[1-side]); other != "" && cmp.Or(own.Keyspace, next.alias) == next.alias {
					equal[own.Name] = other
				}
			}
		}
		next.flat = flat.join(next.table, next.table.Name, equal)
	}
	if j.selected != nil {
		var names []string
		for _, column := range j.mentioned() {
			names = append(names, j.flatName(column))
		}
		flat.keepOnly(names)
	}
	return flat
}

// query is the same SELECT from the flat table.
func (j *join) query() *syntax.Select {
	query, marker := new(syntax.Select), new(syntax.Marker)
	for _, t := range j.tests {
		query.Where = append(query.Where, syntax.Relation{Column: j.flatName(t.column), Operator: t.operator, Value: marker})
	}
	for _, o := range j.orderings {
		query.OrderBy = append(query.OrderBy, syntax.Ordering{Column: j.flatName(o.column), Descending: o.descending})
	}
	if j.hasLimit {
		query.Limit = marker
	}
	return query
}

func (l *linter) joinFinding(j *join) Finding {
	found := Finding{Rule: NoJoins, Problem: "Cassandra has no joins: the rows would be on different nodes. Do the join when " +
		"you write, into a table with all that this query reads."}
	keyspace := l.keyspaceFor(j.sources[0].name, false)
	if j.isTooLong || slices.ContainsFunc(j.sources, func(s *source) bool { return s.name.Name == "" }) || l.imply(keyspace) != nil {
		return found
	}
	var guessed []string
	for _, s := range j.sources {
		s.table = l.schema().Table(l.keyspaceFor(s.name, false), s.name.Name)
		if s.table == nil {
			s.table, guessed = j.guess(s, keyspace), append(guessed, s.name.Name)
		}
	}
	if guessed != nil {
		found.Problem += " No file defines " + strings.Join(guessed, ", ") + ", so the types and the key are guesses."
	}
	proposal := j.flatten().propose(l.schema()[keyspace], j.query())
	found.Problem, found.Remedy = found.Problem+" "+proposal.Explanation, strings.Join(proposal.CQL, "\n")
	return found
}
