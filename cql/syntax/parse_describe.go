package syntax

func (p *parser) describe() *Describe {
	p.advance()
	s := p.describeSubject()
	s.Internals = p.acceptPhrase("with", "internals")
	return &s
}

// describedWholes are the subjects of DESCRIBE that are one word.
var describedWholes = map[string]DescribeKind{
	"cluster": DescribeCluster, "schema": DescribeSchema, "keyspaces": DescribeKeyspaces, "tables": DescribeTables,
	"types": DescribeTypes, "functions": DescribeFunctions, "aggregates": DescribeAggregates,
}

func (p *parser) describeSubject() Describe {
	for word := range describedWholes {
		p.offer(word)
	}
	switch kind, isWhole := describedWholes[p.token.spelling]; {
	case isWhole:
		p.advance()
		return Describe{Kind: kind}
	case p.acceptPhrase("full", "schema"):
		return Describe{Kind: DescribeSchema, Full: true}
	case p.accept("keyspace"):
		return Describe{Kind: DescribeKeyspace, Name: p.optionalKeyspace()}
	case p.acceptPair("only", "keyspace"):
		return Describe{Kind: DescribeKeyspace, Name: p.optionalKeyspace(), Only: true}
	case p.accept("table"):
		return Describe{Kind: DescribeTable, Name: p.tableName()}
	case p.accept("index"):
		return Describe{Kind: DescribeIndex, Name: p.tableName()}
	case p.acceptPhrase("materialized", "view"):
		return Describe{Kind: DescribeView, Name: p.tableName()}
	case p.acceptBeforeName("type"):
		return Describe{Kind: DescribeType, Name: p.userTypeName()}
	case p.acceptBeforeName("function"):
		return Describe{Kind: DescribeFunction, Name: p.functionName()}
	case p.acceptBeforeName("aggregate"):
		return Describe{Kind: DescribeAggregate, Name: p.functionName()}
	}
	keyspace := p.qualifier()
	p.want(TableSlot)
	return Describe{Kind: DescribeAny, Name: Name{keyspace, p.identifier()}}
}

func (p *parser) optionalKeyspace() Name {
	p.want(KeyspaceSlot)
	if p.token.isName() || p.at("?") {
		return Name{Keyspace: p.keyspaceName()}
	}
	return Name{}
}

// acceptBeforeName takes an unreserved keyword only if some kind of name follows. Otherwise it is a name itself.
func (p *parser) acceptBeforeName(word string) bool {
	if !p.at(word) {
		return false
	}
	next := p.peek()
	isName := next.isName() || next.kind == stringToken || p.isOrMayBe(next, "?") || next.spelling == "token"
	return isName && p.accept(word)
}
