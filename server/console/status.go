package console

import "github.com/cassd/cassd/cql/advisor"

// status is what the frame round every view shows.
type status struct {
	Cluster   string `json:"cluster"`
	Address   string `json:"address"`
	IsServing bool   `json:"isServing"`
	IsProxy   bool   `json:"isProxy"`
	// Trouble says why a proxy cannot reach its cluster.
	Trouble  string       `json:"trouble"`
	Role     string       `json:"role"`
	SeesAll  bool         `json:"seesAll"`
	Advise   advisor.Mode `json:"advise"`
	Findings int          `json:"findings"`
}

func (k *call) status(nothing) (status, error) {
	now := k.subject.status()
	now.Address, now.IsServing, now.Advise = k.Address.String(), k.Serving(), k.Advisor.Mode()
	now.Role, now.SeesAll = k.role, k.seesAll()
	if now.SeesAll {
		now.Findings = len(k.Advisor.Findings())
	}
	return now, nil
}
