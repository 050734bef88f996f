package differential

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/engine/value/valuetest"
)

// The bugs of SASI. The generator marks the statements that meet their conditions.
const (
	sasiFilter     = "sasi-filter"
	sasiStaticRow  = "sasi-static-row"
	sasiWords      = "sasi-several-words"
	sasiEmptyRange = "sasi-empty-range"
)

var sasiBugs = []Bug{
	{sasiFilter, wrongRows(sasiFilter)},
	{sasiStaticRow, func(d *Difference) bool { return wrongRows(sasiStaticRow)(d) && len(d.Want) <= len(d.Got) }},
	{sasiWords, func(d *Difference) bool {
		isOursAlone := func(row string) bool { return !slices.Contains(d.Want, row) }
		return wrongRows(sasiWords)(d) && (d.says(`LIMIT|count`) || !slices.ContainsFunc(d.Got.rows(), isOursAlone))
	}},
	{sasiEmptyRange, func(d *Difference) bool { return d.risks(sasiEmptyRange) && d.readFailed() && !d.Got.failed() }},
}

var oneWord = regexp.MustCompile(`^%?\w+%?$`)

// The words share prefixes, suffixes and stems, and differ in case, in composition and in how they break.
var (
	asciiWords = []string{"run", "Run", "runs", "running", "RUNNER", "rerun", "ran", "dog", "Dogs", "dog's", "hotdog", "a", "ab", "b",
		"generously", "ponies", "3.14", "1,000", "x_1", "a.b", "a:b", "e-mail", "50%", "k=v", "\x01"}
	wideWords = []string{"café", "cafe\u0301", "CAFÉ", "straße", "STRASSE", "ΟΔΟΣ", "οδος", "İz", "東京", "すし", "カタカナ", "한국어",
		"ภาษาไทย", "Привет", "😀", "²"}
	separators = []string{" ", " ", " ", ",", ", ", "/", "░"}
)

// sasiColumn is a column of the table that a SASI case searches.
type sasiColumn struct {
	name   string
	t      *value.Type
	pool   [][]byte
	static bool
	// mode is that of its SASI index, or "" if it has none.
	mode      string
	tokenized bool
}

// sasiCase makes a case about one table with SASI indexes. They come before any row, since Cassandra reports one as built
// when it is not.
type sasiCase struct {
	*generator
	partition, clustering, others []*sasiColumn
	// maySparse says that the table has so few partitions that a SPARSE index survives a flush.
	maySparse bool
}

func (g *generator) sasiSteps() {
	s := &sasiCase{generator: g, maySparse: g.chance(40)}
	s.createSearched()
	for _, c := range slices.Concat(s.clustering, s.others) {
		s.createIndexOn(c)
	}
	g.emit("describe", "DESCRIBE TABLE t")
	g.emit(kindSelect, "SELECT index_name, kind, options FROM system_schema.indexes WHERE keyspace_name = '"+ownKeyspace+"'")
	for len(g.steps) < g.Statements {
		g.flawed = g.chance(8)
		switch n := g.IntN(100); {
		case n < 25:
			s.insertRow()
		case n < 35:
			s.changeRows()
		default:
			s.search()
		}
	}
}

func (s *sasiCase) newColumn(name string, t *value.Type, values int) *sasiColumn {
	c := &sasiColumn{name: name, t: t}
	for len(c.pool) < values {
		v := valuetest.Value(s.Rand, t)
		if t.IsString() {
			v = []byte(s.phrase(t))
		}
		if len(v) > 0 {
			c.pool = append(c.pool, v)
		}
	}
	return c
}

func (s *sasiCase) phrase(t *value.Type) string {
	words, between := asciiWords, separators[:len(separators)-1]
	if t == value.Text {
		words, between = slices.Concat(asciiWords, wideWords), separators
	}
	return s.several(1, 3, pick(s.generator, between...), func() string { return pick(s.generator, words...) })
}

func (s *sasiCase) createSearched() {
	g := s.generator
	ordered := func() *value.Type {
		return pick(g, value.Int, value.Bigint, value.Bigint, value.Timestamp, value.Double, value.Float, value.Smallint, value.Varint,
			value.Decimal, value.Date, value.Time, value.UUID, value.TimeUUID, value.Boolean, value.Blob, value.Inet)
	}
	s.partition = []*sasiColumn{s.newColumn("k", value.Int, 8)}
	if s.maySparse {
		s.partition[0].pool = s.partition[0].pool[:5]
	} else if g.chance(40) {
		s.partition = append(s.partition, s.newColumn("j", value.Int, 2))
	}
	var orders []string
	for i := range g.IntN(3) {
		c := s.newColumn(fmt.Sprint("c", i), pick(g, value.Text, value.Int), 3)
		s.clustering, orders = append(s.clustering, c), append(orders, c.name+pick(g, " ASC", " ASC", " DESC"))
	}
	for i, t := range []*value.Type{value.Text, value.Text, pick(g, value.Text, value.ASCII), ordered(), ordered()} {
		c := s.newColumn(fmt.Sprint("v", i), t, 8)
		c.static = len(orders) > 0 && g.chance(12)
		s.others = append(s.others, c)
	}
	var definitions []string
	for _, c := range slices.Concat(s.partition, s.clustering, s.others) {
		definition := c.name + " " + c.t.String()
		if c.static {
			definition += " STATIC"
		}
		definitions = append(definitions, definition)
	}
	key := slices.Concat([]string{"(" + commas(sasiNames(s.partition)) + ")"}, sasiNames(s.clustering))
	text := "CREATE TABLE t (" + commas(definitions) + ", PRIMARY KEY (" + commas(key) + "))"
	if len(orders) > 0 {
		text += " WITH CLUSTERING ORDER BY (" + commas(orders) + ")"
	}
	g.emit("create table", text)
}

func sasiNames(columns []*sasiColumn) (all []string) {
	for _, c := range columns {
		all = append(all, c.name)
	}
	return all
}

func (s *sasiCase) createIndexOn(c *sasiColumn) {
	g, isKey := s.generator, slices.Contains(s.clustering, c)
	if g.chance(12) || isKey && g.chance(40) {
		return
	}
	c.mode = pick(g, "PREFIX", "PREFIX", "PREFIX", "CONTAINS")
	if s.maySparse && g.chance(75) {
		c.mode = "SPARSE"
	}
	var options []string
	if c.t.IsString() {
		c.mode, options = pick(g, "PREFIX", "CONTAINS"), s.analyzerOptions(c.t)
		c.tokenized = regexp.MustCompile(`Delimiter|Standard|'analyzed': 'true'`).MatchString(commas(options))
	}
	if c.mode != "PREFIX" || g.chance(50) {
		options = append(options, "'mode': '"+pick(g, c.mode, strings.ToLower(c.mode))+"'")
	}
	text := fmt.Sprintf("CREATE CUSTOM INDEX ON t (%s) USING '%s'", c.name, schema.SASIClass)
	if len(options) > 0 {
		text += " WITH OPTIONS = {" + commas(options) + "}"
	}
	g.tag(c.mode)
	g.emit("create index", text)
}

func (s *sasiCase) analyzerOptions(t *value.Type) []string {
	g := s.generator
	class := func(name string) string {
		g.tag(name)
		return "'analyzer_class': 'org.apache.cassandra.index.sasi.analyzer." + name + "'"
	}
	var options []string
	switch g.IntN(7) {
	case 0:
		options = []string{pick(g, "", "'case_sensitive': 'false'", "'is_literal': 'false'", class("NoOpAnalyzer"))}
	case 1, 2:
		options = []string{class("NonTokenizingAnalyzer"), g.maybe(10, "'analyzed': 'false'"),
			pick(g, "", "'case_sensitive': 'false'", "'normalize_lowercase': 'true'", "'normalize_uppercase': 'TRUE'")}
	case 3:
		options = []string{class("DelimiterAnalyzer"), pick(g, "", "'delimiter': ' '", "'delimiter': '░'")}
	default:
		options = []string{pick(g, class("StandardAnalyzer"), "'analyzed': 'true'"), g.maybe(70, "'tokenization_locale': 'en'"),
			pick(g, "", "'tokenization_normalize_lowercase': 'true'", "'tokenization_normalize_uppercase': 'true'"),
			g.maybe(50, "'tokenization_enable_stemming': 'true'")}
	}
	g.tag(t.String())
	return slices.DeleteFunc(options, func(option string) bool { return option == "" })
}

func (s *sasiCase) pooled(c *sasiColumn) string { return s.term(c.t, pick(s.generator, c.pool...)) }

func (s *sasiCase) equalities(columns []*sasiColumn) (relations []string) {
	for _, c := range columns {
		relations = append(relations, c.name+" = "+s.pooled(c))
	}
	return relations
}

// stamp makes write times that mostly advance, and that collide and run backwards too.
func (s *sasiCase) stamp() string { return fmt.Sprint(" USING TIMESTAMP ", len(s.steps)/4+s.IntN(10)) }

func (s *sasiCase) insertRow() {
	columns := slices.Concat(s.partition, s.clustering)
	for _, c := range s.others {
		if s.chance(85) {
			columns = append(columns, c)
		}
	}
	var values []string
	for _, c := range columns {
		values = append(values, s.pooled(c))
	}
	s.emit("insert", "INSERT INTO t ("+commas(sasiNames(columns))+") VALUES ("+commas(values)+")"+s.stamp())
}

func (s *sasiCase) changeRows() {
	c, key := pick(s.generator, s.others...), slices.Concat(s.partition, s.clustering)
	if s.chance(25) {
		key = key[:len(s.partition)+s.IntN(len(s.clustering)+1)]
		s.emit("delete", "DELETE FROM t"+s.stamp()+" WHERE "+strings.Join(s.equalities(key), " AND "))
		return
	}
	if c.static {
		key = s.partition
	}
	assigned := pick(s.generator, s.pooled(c), s.pooled(c), "null")
	if c.t.IsString() && s.chance(20) {
		assigned = "''"
	}
	s.emit("update", "UPDATE t"+s.stamp()+" SET "+c.name+" = "+assigned+" WHERE "+strings.Join(s.equalities(key), " AND "))
}

func (s *sasiCase) search() {
	g, searchable := s.generator, slices.Concat(s.clustering, s.others)
	var relations []string
	count, isMishandled, onlyStatic := pick(g, 1, 1, 1, 2, 2, 3), false, true
	for _, i := range g.Perm(len(searchable))[:count] {
		c := searchable[i]
		relation, mishandled := s.relationOn(c)
		relations, isMishandled, onlyStatic = append(relations, relation), isMishandled || mishandled, onlyStatic && c.static
		if c.mode != "" {
			g.tag(tagDerived)
		}
	}
	switch n := g.IntN(100); {
	case n < 15:
		relations = append(relations, s.equalities(s.partition)...)
	case n < 18 && len(s.partition) > 1:
		relations = append(relations, s.equalities(s.partition[:1])...)
		g.hazard(sasiFilter, slices.Contains(g.tags, tagDerived))
	case n < 25:
		relations = append(relations, fmt.Sprintf("token(%s) %s 0", commas(sasiNames(s.partition)), pick(g, ">", "<=")))
	}
	g.hazard(sasiFilter, isMishandled && count > 1)
	g.hazard(sasiStaticRow, onlyStatic)
	text := "SELECT " + pick(g, "*", "*", "*", "k, v0", "count(*)") + " FROM t WHERE " + strings.Join(relations, " AND ") +
		g.maybe(8, " PER PARTITION LIMIT 1") + g.maybe(20, fmt.Sprint(" LIMIT ", 1+g.IntN(5)))
	g.emit(kindSelect, text+g.maybe(min(90, 45*count-20), " ALLOW FILTERING"))
}

// relationOn also reports whether Cassandra mishandles the relation beside one that a SASI index serves.
func (s *sasiCase) relationOn(c *sasiColumn) (relation string, mishandled bool) {
	switch n := s.IntN(100); {
	case n < 3:
		return c.name + " IN (" + s.pooled(c) + ", " + s.pooled(c) + ")", true
	case n < 5 && c.t.IsString():
		return c.name + " = ''", false
	case n < 25:
		return c.name + " = " + s.pooled(c), false
	case n < 95 && c.t.IsString():
		pattern := s.pattern(c)
		s.tag("LIKE")
		s.hazard(sasiWords, c.tokenized && !oneWord.MatchString(pattern))
		return c.name + " LIKE " + s.term(c.t, []byte(pattern)), !strings.ContainsFunc(pattern, isWordLetter)
	case n < 50:
		return s.between(c), false
	default:
		return c.name + pick(s.generator, " > ", " >= ", " < ", " <= ") + s.pooled(c), c.t.IsString()
	}
}

func (s *sasiCase) between(c *sasiColumn) string {
	g := s.generator
	low, high := pick(g, c.pool...), pick(g, c.pool...)
	if c.t.Compare(low, high) > 0 && g.chance(90) {
		low, high = high, low
	}
	g.hazard(sasiEmptyRange, c.t.Compare(low, high) > 0 || g.flawed)
	return c.name + pick(g, " > ", " >= ") + g.term(c.t, low) + " AND " + c.name + pick(g, " < ", " <= ") + g.term(c.t, high)
}

func isWordLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// pattern cuts a piece from a value that rows may have.
func (s *sasiCase) pattern(c *sasiColumn) string {
	text := []rune(string(pick(s.generator, c.pool...)))
	if s.chance(15) {
		text = []rune(s.phrase(c.t))
	}
	start := s.IntN(len(text))
	end := start + 1 + s.IntN(len(text)-start)
	forms := []string{string(text), string(text[:end]) + "%", string(text[:end]) + "%"}
	if c.mode == "CONTAINS" || s.chance(10) {
		forms = append(forms, "%"+string(text[start:]), "%"+string(text[start:end])+"%", "%"+string(text[start:end])+"%")
	}
	form := pick(s.generator, forms...)
	return pick(s.generator, form, form, form, strings.ToLower(form), strings.ToUpper(form))
}
