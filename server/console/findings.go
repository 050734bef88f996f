package console

import (
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/internal/failure"
)

type finding struct {
	tableName
	Rule         string `json:"rule"`
	Statement    string `json:"statement"`
	IsAboutTable bool   `json:"isAboutTable"`
	Problem      string `json:"problem"`
	Remedy       string `json:"remedy"`
	Hits         int64  `json:"hits"`
}

func errFindingsReserved() error {
	return failure.Unauthorizedf("Only superusers may see or clear the findings, since they come from every role's statements")
}

func (k *call) findings(nothing) ([]finding, error) {
	if !k.seesAll() {
		return nil, errFindingsReserved()
	}
	return listOf(k.Advisor.Findings(), func(f advisor.Finding) finding {
		return finding{
			tableName: tableName{f.Keyspace, f.Table}, Rule: f.Rule.String(), Statement: f.Statement,
			IsAboutTable: f.IsAboutTable(), Problem: f.Problem, Remedy: f.Remedy, Hits: f.Hits,
		}
	}), nil
}

func (k *call) clearFindings(nothing) (nothing, error) {
	if !k.seesAll() {
		return nothing{}, errFindingsReserved()
	}
	k.Advisor.Clear()
	return nothing{}, nil
}
