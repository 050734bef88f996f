package datacopy

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/frontend/client"
)

// parseReplication returns a map literal that it has spelt itself, so that nothing else gets into the statement.
func parseReplication(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	if factor, err := strconv.ParseUint(text, 10, 16); err == nil && factor > 0 {
		return fmt.Sprintf("{'class': 'NetworkTopologyStrategy', 'replication_factor': '%d'}", factor), nil
	}
	if parsed, err := syntax.Parse("CREATE KEYSPACE k WITH replication = " + text); err == nil {
		if properties := parsed.Statement.(*syntax.CreateKeyspace).Properties; len(properties) == 1 && properties[0].Map["class"] != "" {
			return describe.PrintMap(properties[0].Map), nil
		}
	}
	return "", fmt.Errorf("--replication is a factor, or a map like {'class': 'NetworkTopologyStrategy', 'dc1': 3}, not %q", text)
}

func checkShapes(chosen []*definition, present catalog) error {
	var all []error
	for _, d := range chosen {
		if theirs := present.find(d); theirs != nil {
			if difference := shapeDifference(d, theirs); difference != "" {
				all = append(all, fmt.Errorf("%s has another shape on the target: %s", d, difference))
			}
		}
	}
	return errors.Join(all...)
}

var (
	createVerb      = regexp.MustCompile(`^CREATE (KEYSPACE|TYPE|FUNCTION|AGGREGATE|TABLE|(CUSTOM )?INDEX|MATERIALIZED VIEW) `)
	replicationPart = regexp.MustCompile(`(?s)\{.*\}`)
)

var remedies = map[string]string{
	kindKeyspace: " (--replication gives it other replication)",
	kindIndex:    " (--skip-indexes copies without indexes)",
	kindView:     " (--skip-views copies without views)",
}

// createSchema makes indexes and views before any row is copied. So a target that refuses one does so early, and they
// are complete when the rows are.
func (j *job) createSchema(ctx context.Context, chosen []*definition, present catalog) error {
	changed := false
	for _, d := range chosen {
		if theirs := present.find(d); theirs != nil {
			if d.isFunction() && theirs.create != d.create {
				j.report.notef("The target has %s already, and it keeps its own definition.", d)
			}
			if d.kind == kindKeyspace && j.Replication != "" {
				j.report.notef("The target has %s already, and it keeps its replication.", d)
			}
			continue
		}
		// IF NOT EXISTS lets the statement be sent again after a timeout.
		text := createVerb.ReplaceAllString(d.create, "${0}IF NOT EXISTS ")
		if d.kind == kindKeyspace && j.Replication != "" {
			text = replicationPart.ReplaceAllLiteralString(text, j.Replication)
		}
		_, err := j.target.rows(ctx, text)
		// Servers ship with functions switched off, and no row needs one.
		if d.isFunction() && client.HasCode(err, primitive.ErrorCodeInvalid, primitive.ErrorCodeUnauthorized) {
			j.report.notef("Not copied: %s, which the target refuses: %v", d, err)
			continue
		}
		if err != nil {
			remedy := ""
			if client.HasCode(err, primitive.ErrorCodeInvalid, primitive.ErrorCodeConfigError, primitive.ErrorCodeSyntaxError) {
				remedy = remedies[d.kind]
			}
			return fmt.Errorf("cannot create %s: %w%s", d, err, remedy)
		}
		j.report.notef("Created %s.", d)
		changed = true
	}
	if !changed {
		return nil
	}
	// One node made all the changes, in order, so its peers need to catch up only once.
	return j.target.awaitSchema(ctx)
}
