package differential

import (
	"slices"
	"strings"

	"github.com/cassd/cassd/integration/harness/probe"
)

// viewAudit is two queries that must give the same rows: all of a view, and its definition on the base table. The second
// cannot say IS NOT NULL, so it also gives rows with a null among the first keyColumns.
type viewAudit struct {
	view, definition string
	keyColumns       int
}

// hasDrifted reports whether the reference's view has parted from its own base table, while the subject's has not.
func (a *viewAudit) hasDrifted(reference, subject *session) (bool, error) {
	defined, err := a.rows(reference, a.definition)
	if err != nil {
		return false, err
	}
	theirs, err := a.rows(reference, a.view)
	if err != nil {
		return false, err
	}
	ours, err := a.rows(subject, a.view)
	return !slices.Equal(theirs, defined) && slices.Equal(ours, defined), err
}

func (a *viewAudit) rows(s *session, query string) (Answer, error) {
	answer, err := s.ask(&Step{Call: probe.Call{Text: query}}, 0)
	rows := slices.DeleteFunc(answer.rows(), func(row string) bool {
		return slices.Contains(strings.Fields(strings.TrimPrefix(row, rowPrefix))[:a.keyColumns], "null")
	})
	slices.Sort(rows)
	return rows, err
}
