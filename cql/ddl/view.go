package ddl

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

const viewsExpireWithBase = "Data in a materialized view always expire at the same time than the corresponding data " +
	"in the parent table."

func checkViewSyntax(s *syntax.CreateView, keyspace string, markers int) error {
	if s.Table.Keyspace != "" && s.Table.Keyspace != keyspace {
		return failure.Invalidf("Cannot create a materialized view on a table in a different keyspace")
	}
	if markers > 0 {
		return failure.Invalidf("Bind variables are not allowed in CREATE MATERIALIZED VIEW statements")
	}
	return nil
}

func (e *edit) createView(s *syntax.CreateView) error {
	if err := e.protect("ALTER", "table", syntax.Name{Keyspace: e.name.Keyspace, Name: s.Table.Name}); err != nil {
		return err
	}
	if e.request.Settings.Views == request.Disabled {
		return failure.Invalidf("Materialized views are disabled. Enable in cassandra.yaml to use.")
	}
	base, existing := e.state.Schema.Table(e.name.Keyspace, s.Table.Name), e.table()
	switch {
	case e.keyspace == nil:
		return e.missingKeyspace()
	case base == nil || base.View != nil:
		return failure.Invalidf("Base table '%s' doesn't exist", s.Table.Name)
	case existing != nil && existing.View == nil:
		return failure.Invalidf(
			"Cannot create materialized view '%s' - a table with the same name already exists", e.name.Name)
	case existing != nil:
		return unless(s.IfNotExists, e.tableExists())
	case base.HasCounters():
		return failure.Invalidf("Materialized views are not supported on counter tables")
	}
	s, err := e.guardNewView(s, base)
	if err != nil {
		return err
	}
	if base.Options.GCGraceSeconds == 0 {
		return failure.Invalidf("Cannot create materialized view '%s' for base table '%s' with gc_grace_seconds of 0, "+
			graceForHints, e.name.Name, base.Name)
	}
	view, err := e.defineView(base, s)
	if err != nil {
		return err
	}
	e.warnf("Materialized views are experimental and are not recommended for production use.")
	e.warnSwitchedOff(e.request.Settings.Views, "materialized views", "materialized_views_enabled")
	return e.addTable(view)
}

func (e *edit) defineView(base *schema.Table, s *syntax.CreateView) (*schema.Table, error) {
	view := &schema.Table{Keyspace: base.Keyspace, Name: e.name.Name,
		View: &schema.View{Base: base.Name, AllColumns: s.Selectors == nil, Where: s.Where.String()}}
	if err := selectColumns(view, base, s.Selectors); err != nil {
		return nil, err
	}
	if err := setPrimaryKey(view, s.PrimaryKey, "materialized view"); err != nil {
		return nil, err
	}
	if err := cmp.Or(setViewOrder(view.Seal(), base, s.ClusteringOrder), checkViewKey(view, base)); err != nil {
		return nil, err
	}
	var err error
	view.View.Filter, err = e.compileFilter(view, base, s.Where)
	if err != nil {
		return nil, err
	}
	view.Options, view.ID, err = newOptions(s.Properties, &e.request.Settings)
	if err != nil {
		return nil, err
	}
	if view.Options.DefaultTTL > 0 {
		return nil, failure.Invalidf("Cannot set default_time_to_live for a materialized view. " + viewsExpireWithBase)
	}
	return view, nil
}

func viewColumn(base *schema.Column) *schema.Column {
	return &schema.Column{ID: base.ID, Name: base.Name, Type: base.Type, Kind: schema.Regular, Mask: base.Mask}
}

func selectColumns(view, base *schema.Table, selectors []syntax.Selector) error {
	selected := map[string]bool{}
	for _, selector := range selectors {
		column, isColumn := selector.Expr.(*syntax.Column)
		switch {
		case selector.Alias != "":
			return failure.Invalidf("Cannot use aliases when defining a materialized view (got %s)", selector.Alias)
		case !isColumn:
			return failure.Invalidf("Can only select columns by name when defining a materialized view (got %s)", selector.Expr)
		case base.Column(column.Name) == nil:
			return expr.UndefinedColumn(base, column.Name)
		}
		selected[column.Name] = true
	}
	for _, column := range base.Columns {
		if !view.View.AllColumns && !selected[column.Name] {
			continue
		}
		// Cassandra keeps the columns of a compact table without clustering as static ones.
		if column.Kind == schema.Static || base.IsStaticCompact() && !column.IsKey() {
			return failure.Invalidf("Cannot include static column '%s' in materialized view '%s'", column.Name, view.Name)
		}
		view.Columns = append(view.Columns, viewColumn(column))
	}
	return nil
}

// setViewOrder takes the order from the base table, unless the statement gives it for every clustering column.
func setViewOrder(view, base *schema.Table, order []syntax.Ordering) error {
	names := func(c *schema.Column, o syntax.Ordering) bool { return c.Name == o.Column }
	if len(order) > 0 && !slices.EqualFunc(view.Clustering, order, names) {
		return failure.Invalidf("Clustering key columns must exactly match columns in CLUSTERING ORDER BY directive")
	}
	// A descending column that moves to the partition key stays so, which shows in the order of an IN.
	for _, column := range view.PartitionKey {
		column.Descending = base.ColumnByID(column.ID).Descending
	}
	for i, column := range view.Clustering {
		column.Descending = base.ColumnByID(column.ID).Descending
		if len(order) > 0 {
			column.Descending = order[i].Descending
		}
	}
	return nil
}

// keyColumnsOutside returns the key columns of one table that are not in the other's key.
func keyColumnsOutside(table, other *schema.Table) []*schema.Column {
	return slices.DeleteFunc(slices.Concat(table.PartitionKey, table.Clustering), func(column *schema.Column) bool {
		twin := other.ColumnByID(column.ID)
		return twin != nil && twin.IsKey()
	})
}

func checkViewKey(view, base *schema.Table) error {
	missing := keyColumnsOutside(base, view)
	if isHiddenColumn(base, hiddenClustering) {
		missing = append(missing, &schema.Column{Name: hiddenClustering})
	}
	if len(missing) > 0 {
		return failure.Invalidf("Cannot create materialized view '%s' without primary key columns %s from base table '%s'",
			view.Name, columnNames(missing), base.Name)
	}
	if added := keyColumnsOutside(view, base); len(added) > 1 {
		return failure.Invalidf("Cannot include more than one non-primary key column in materialized view primary key "+
			"(got %s)", columnNames(added))
	}
	return nil
}

func (e *edit) compileFilter(view, base *schema.Table, clause syntax.Where) ([]schema.Predicate, error) {
	var outsideKey []string
	for _, relation := range clause {
		switch column := base.Column(relation.Column); {
		case relation.Kind == syntax.TokenRelation:
			return nil, failure.Invalidf("Cannot use token relation when defining a materialized view")
		case relation.Kind == syntax.CustomRelation:
			return nil, failure.Invalidf(
				"WHERE clause for materialized view '%s' cannot contain custom index expressions", view.Name)
		case column != nil && !column.IsKey() && relation.Operator != syntax.IsNot:
			outsideKey = append(outsideKey, column.Name)
		}
	}
	restrictions, err := where.Plan(e.scope(), base, clause, where.Options{Statement: where.View, AllowFiltering: true})
	if err != nil {
		return nil, err
	}
	free := slices.DeleteFunc(slices.Concat(view.PartitionKey, view.Clustering), func(column *schema.Column) bool {
		return restrictions.IsRestricted(base.ColumnByID(column.ID))
	})
	if len(free) > 0 {
		return nil, failure.Invalidf("Primary key columns %s must be restricted with 'IS NOT NULL' or otherwise",
			columnNames(free))
	}
	if len(outsideKey) > 0 {
		return nil, failure.Invalidf("Non-primary key columns can only be restricted with 'IS NOT NULL' "+
			"(got: %s restricted illegally)", strings.Join(slices.Compact(outsideKey), ","))
	}
	return restrictions.Predicates(e.request, nil)
}

// followBase returns a view as it must be once its base table has been altered.
func followBase(view, before, after *schema.Table) (*schema.Table, error) {
	followed := view.Clone()
	for _, column := range after.Columns {
		if twin := followed.ColumnByID(column.ID); twin != nil {
			twin.Name, twin.Mask = column.Name, column.Mask
		} else if view.View.AllColumns && column.Kind == schema.Regular {
			followed.Columns = append(followed.Columns, viewColumn(column))
		}
	}
	clause, err := syntax.ParseWhere(view.View.Where)
	if err != nil {
		return nil, err
	}
	rename := func(name *string) {
		if column := before.Column(*name); column != nil {
			*name = after.ColumnByID(column.ID).Name
		}
	}
	for i := range clause {
		rename(&clause[i].Column)
		for j := range clause[i].Columns {
			rename(&clause[i].Columns[j])
		}
	}
	followed.View = new(*view.View)
	followed.View.Where = clause.String()
	return followed, nil
}

// view returns the view that the statement names. It is nil if there is an error, or if ifExists excuses one.
func (e *edit) view(ifExists bool) (*schema.Table, error) {
	if view := e.table(); view != nil && view.View != nil {
		return view, nil
	}
	missing := failure.Invalidf("Materialized view '%s' doesn't exist", e.name)
	return nil, cmp.Or(e.protectNodeLocal(), unless(ifExists, missing))
}

func (e *edit) alterView(s *syntax.AlterView) error {
	before, err := e.view(s.IfExists)
	if before == nil {
		return err
	}
	list, err := e.guardProperties(s.Properties)
	if err != nil {
		return err
	}
	view := before.Clone()
	view.Options, err = alteredOptions(list, view.Options, &e.request.Settings)
	switch {
	case err != nil:
		return err
	case view.Options.GCGraceSeconds == 0:
		return failure.Invalidf("Cannot alter gc_grace_seconds of a materialized view to 0, " + graceForHints)
	case view.Options.DefaultTTL > 0:
		return failure.Invalidf("Forbidden default_time_to_live detected for a materialized view. " + viewsExpireWithBase +
			" default_time_to_live must be set to zero, see CASSANDRA-12868 for more information")
	case !reflect.DeepEqual(view.Options, before.Options):
		e.commitTables(protocol.Updated, view)
	}
	return nil
}

func (e *edit) dropView(s *syntax.DropView) error {
	view, err := e.view(s.IfExists)
	if view != nil {
		e.removeTable()
	}
	return err
}
