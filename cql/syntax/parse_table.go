package syntax

import "github.com/cassd/cassd/internal/failure"

func (p *parser) createTable() *CreateTable {
	s := &CreateTable{IfNotExists: p.ifNotExists(), Table: p.tableName()}
	table := p.echo(s.Table.String())
	setKey := func(key PrimaryKey) {
		if s.PrimaryKey.Partition != nil {
			p.stop(failure.Invalidf("Multiple PRIMARY KEY specified for table '%s' (exactly one required)", table))
		}
		s.PrimaryKey = key
	}
	declared := map[string]bool{}
	p.definitions(func() {
		if p.at("primary") {
			setKey(p.primaryKey())
			return
		}
		column := p.columnDefinition()
		if declared[column.Name] {
			p.stop(failure.Invalidf("Duplicate column '%s' declaration for table '%s'", p.echo(column.Name), table))
		}
		declared[column.Name] = true
		s.Columns = append(s.Columns, column)
		if p.acceptPhrase("primary", "key") {
			setKey(PrimaryKey{Partition: []string{column.Name}})
		}
	})
	s.TableOptions = p.tableOptions("table '" + table + "'")
	return s
}

func (p *parser) createView() *CreateView {
	s := &CreateView{IfNotExists: p.ifNotExists(), View: p.tableName()}
	p.expect("as", "select")
	s.Selectors = p.selectors()
	p.expect("from")
	s.Table = p.tableName()
	if p.accept("where") {
		s.Where = p.where()
	}
	s.PrimaryKey = p.primaryKey()
	s.TableOptions = p.tableOptions("view '" + p.echo(s.View.String()) + "'")
	if s.CompactStorage {
		p.refusef("COMPACT STORAGE tables are not allowed starting with version 4.0")
	}
	return s
}

func (p *parser) columnDefinition() ColumnDefinition {
	column := ColumnDefinition{Name: p.identifier(), Type: p.dataType(), Static: p.accept("static")}
	if p.at("masked") {
		column.Mask = p.mask()
	}
	return column
}

func (p *parser) mask() *Call {
	p.expect("masked", "with")
	p.offer("default")
	if p.isColumn(p.token) {
		if p.accept("default") {
			return &Call{Function: Name{"system", "mask_default"}}
		}
		p.advance()
		p.unexpected()
	}
	return p.call(p.term)
}

func (p *parser) primaryKey() PrimaryKey {
	p.expect("primary", "key", "(")
	key := PrimaryKey{Partition: oneOrBracketed(p, p.existingColumn)}
	for p.accept(",") {
		key.Clustering = append(key.Clustering, p.existingColumn())
	}
	p.expect(")")
	return key
}

func oneOrBracketed[T any](p *parser, item func() T) []T {
	if p.at("(") {
		return bracketed(p, "(", item, ")")
	}
	return []T{item()}
}

// tableOptions reads an optional WITH clause. owner names the table or view in a message.
func (p *parser) tableOptions(owner string) TableOptions {
	var options TableOptions
	properties, ordered := map[string]bool{}, map[string]bool{}
	ordering := func() Ordering {
		ordering := Ordering{Column: p.existingColumn(), Descending: p.accept("desc")}
		if !ordering.Descending && !p.accept("asc") {
			p.unexpected()
		}
		if ordered[ordering.Column] {
			column := p.echo(ordering.Column)
			p.stop(failure.Invalidf("Duplicate column '%s' in CLUSTERING ORDER BY clause for %s", column, owner))
		}
		ordered[ordering.Column] = true
		return ordering
	}
	for more := p.accept("with"); more; more = p.accept("and") {
		switch {
		case p.acceptPair("compact", "storage"):
			options.CompactStorage = true
		case p.acceptPair("clustering", "order"):
			p.expect("by")
			options.ClusteringOrder = append(options.ClusteringOrder, bracketed(p, "(", ordering, ")")...)
		default:
			options.Properties = append(options.Properties, p.property(properties))
		}
	}
	return options
}

func (p *parser) alterTable() *AlterTable {
	s := &AlterTable{IfExists: p.ifExists(), Table: p.tableName()}
	switch {
	case p.accept("add"):
		s.Kind, s.IfColumnNotExists, s.Columns = AddColumns, p.ifNotExists(), oneOrBracketed(p, p.columnDefinition)
	case p.accept("drop"):
		if p.acceptPair("compact", "storage") {
			s.Kind = DropCompactStorage
			break
		}
		s.Kind, s.IfColumnExists, s.Dropped = DropColumns, p.ifExists(), oneOrBracketed(p, p.existingColumn)
		if p.acceptPhrase("using", "timestamp") {
			s.Timestamp = new(p.integer(64))
		}
	case p.accept("rename"):
		s.Kind, s.IfColumnExists, s.Renames = RenameColumns, p.ifExists(), p.renames()
	case p.accept("alter"):
		p.alterColumn(s)
	case p.at("with"):
		s.Kind, s.Properties = AlterOptions, p.with()
	default:
		p.unexpected()
	}
	return s
}

func (p *parser) alterColumn(s *AlterTable) {
	s.Kind, s.IfColumnExists = MaskColumn, p.ifExists()
	column := ColumnDefinition{Name: p.columnName()}
	switch {
	case !s.IfColumnExists && p.accept("type"):
		s.Kind, column.Type = AlterColumnType, p.dataType()
	case p.at("masked"):
		column.Mask = p.mask()
	case !p.acceptPhrase("drop", "masked"):
		p.unexpected()
	}
	s.Columns = []ColumnDefinition{column}
}
