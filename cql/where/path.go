package where

import (
	"slices"

	"github.com/cassd/cassd/internal/failure"
)

// ErrNeedsFiltering is the refusal that Cassandra words differently for a client whom a guardrail denies ALLOW FILTERING.
var ErrNeedsFiltering = needsAllowFiltering()

func needsAllowFiltering() error {
	return failure.Invalidf("Cannot execute this query as it might involve data filtering and thus may have " +
		"unpredictable performance. If you want to execute this query despite the performance unpredictability, " +
		"use ALLOW FILTERING")
}

// CheckFiltering refuses a SELECT that would discard rows without ALLOW FILTERING. Cassandra makes this check after
// those of ORDER BY and GROUP BY.
func (w *Restrictions) CheckFiltering() error {
	if w.needsFiltering && !w.options.AllowFiltering {
		return needsAllowFiltering()
	}
	return nil
}

// choosePath decides which restrictions locate rows and which only test them, and refuses what the statement may not do.
func (w *Restrictions) choosePath() error {
	indexed := w.options.ANN != nil && w.vectorIndex(w.options.ANN) != nil ||
		slices.ContainsFunc(slices.Concat(w.partition, w.clustering, w.others), w.isIndexed)
	if err := w.choosePartitions(indexed); err != nil {
		return err
	}
	if err := w.chooseRows(indexed); err != nil {
		return err
	}
	// Whether the clustering counts as filtered is settled before the other columns can call for an index.
	w.usesIndex = w.usesIndex || w.keyRange && slices.ContainsFunc(w.clustering, w.isIndexed)
	clusteringIsFiltered := w.usesIndex || w.SkipsClustering()
	if err := w.checkOthers(indexed); err != nil {
		return err
	}
	if w.usesIndex && w.KeyIsIn() {
		return failure.Invalidf("Select on indexed columns and with IN clause for the PRIMARY KEY are not supported")
	}
	w.chooseFilter(clusteringIsFiltered)
	return nil
}

// filtersPartitions reports whether the key's columns are restricted in a way that does not name partitions.
func (w *Restrictions) filtersPartitions() bool {
	return len(w.partition) > 0 && !w.partition.names(w.table.PartitionKey)
}

func (w *Restrictions) choosePartitions(indexed bool) error {
	statement, named := w.options.Statement, w.partition.names(w.table.PartitionKey)
	missing := w.partition.missing(w.table.PartitionKey)
	switch {
	case named:
		return nil
	case !statement.writes():
		if w.filtersPartitions() && !w.options.AllowFiltering && !indexed {
			return ErrNeedsFiltering
		}
		w.keyRange, w.usesIndex = true, indexed && (w.token == nil || w.filtersPartitions())
		return nil
	case w.token != nil:
		return failure.Invalidf("The token function cannot be used in WHERE clauses for %s statements", statement)
	case len(missing) > 0:
		return failure.Invalidf("Some partition key parts are missing: %s", joinNames(missing, ", "))
	}
	return failure.Invalidf("Only EQ and IN relation are supported on the partition key "+
		"(unless you use the token() function) for %s statements", statement)
}

// SkipsClustering reports whether some clustering restriction cannot be read as slices.
func (w *Restrictions) SkipsClustering() bool { return len(w.sliced) < len(w.clustering) }

func (w *Restrictions) chooseRows(indexed bool) error {
	position := 0
	for _, x := range w.clustering {
		if x.form == containment || x.form == likeness || x.first().Position != position {
			break
		}
		w.sliced = append(w.sliced, x)
		if x.form != interval {
			position += len(x.columns)
		}
	}
	statement := w.options.Statement
	if w.options.OnlyStatic && w.HasClustering() && statement != insert {
		if !statement.writes() {
			return failure.Invalidf("Cannot restrict clustering columns when selecting only static columns")
		}
		return failure.Invalidf(
			"Invalid restrictions on clustering columns since the %s statement modifies only static columns", statement)
	}
	if statement == Update || statement == insert {
		if w.clustering.has(interval) {
			return failure.Invalidf(
				"Slice restrictions are not supported on the clustering columns in %s statements", statement)
		}
		// A row of a compact table may leave its last clustering columns null.
		missing := w.clustering.missing(w.table.Clustering)
		if len(missing) > 0 && (!w.table.Compact || !w.HasClustering()) && (!w.options.OnlyStatic || w.HasClustering()) {
			return failure.Invalidf("Some clustering keys are missing: %s", joinNames(missing, ", "))
		}
	}
	return w.checkSkippedClustering(indexed)
}

func (w *Restrictions) checkSkippedClustering(indexed bool) error {
	switch {
	case !w.SkipsClustering():
		return nil
	case indexed || w.options.Statement == View:
		w.usesIndex = true
		return nil
	case w.options.AllowFiltering:
		return nil
	case w.clustering.has(containment):
		return failure.Invalidf("Clustering columns can only be restricted with CONTAINS with a secondary index or filtering")
	}
	for i, column := range w.clustering.columns() {
		if preceding := w.table.Clustering[i]; column != preceding {
			return failure.Invalidf(`PRIMARY KEY column "%s" cannot be restricted as preceding column "%s" is not restricted`,
				column.Name, preceding.Name)
		}
	}
	return needsAllowFiltering()
}

func (w *Restrictions) checkOthers(indexed bool) error {
	if len(w.others) == 0 && w.options.ANN == nil {
		return nil
	}
	if w.options.Statement.writes() {
		return failure.Invalidf("Non PRIMARY KEY columns found in where clause: %s ", joinNames(w.others.columns(), ", "))
	}
	if err := w.checkVectors(); err != nil {
		return err
	}
	if !indexed && !w.options.AllowFiltering {
		return ErrNeedsFiltering
	}
	w.usesIndex = w.usesIndex || indexed
	return nil
}

func (w *Restrictions) chooseFilter(clusteringIsFiltered bool) {
	if w.options.Statement == View {
		w.filtered = slices.Concat(w.partition, w.clustering, w.others)
		return
	}
	if w.filtersPartitions() {
		w.filtered = slices.Clone(w.partition)
	}
	// An index must serve all of these for the query to need no filtering, even those that slices can read.
	unlocated := slices.Concat(w.filtered, w.others)
	if clusteringIsFiltered {
		unlocated = append(unlocated, w.clustering...)
		firstTested := slices.IndexFunc(w.sliced, w.isIndexed)
		if firstTested < 0 {
			firstTested = len(w.sliced)
		}
		w.filtered = append(w.filtered, w.clustering[firstTested:]...)
	}
	w.filtered = append(w.filtered, w.others...)
	w.chooseIndexes()
	if len(unlocated) > 0 || w.options.ANN != nil {
		w.needsFiltering = (w.keyRange || w.usesIndex) && !w.indexesAnswer(unlocated)
	} else {
		w.needsFiltering = w.keyRange && w.HasClustering()
	}
}
