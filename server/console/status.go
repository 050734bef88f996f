package console

import (
	"cmp"

	"github.com/cassd/cassd/cql/advisor"
)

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
	now := status{
		Cluster: k.ClusterName, Address: k.Address.String(), IsServing: k.Serving(),
		Role: k.role, SeesAll: k.seesAll(), Advise: k.Advisor.Mode(),
	}
	now.IsProxy = k.Cluster != nil
	if now.IsProxy {
		now.Cluster = "Proxy for " + cmp.Or(k.Cluster.Name(), "a cluster")
		if err := k.Cluster.Trouble(); err != nil {
			now.Trouble = err.Error()
		}
	}
	if now.SeesAll {
		now.Findings = len(k.Advisor.Findings())
	}
	return now, nil
}
