package node

import (
	"sync/atomic"

	"github.com/cassd/cassd/cql/advisor"
)

// maxLoggedFindings keeps a client that never repeats a statement from filling the log.
const maxLoggedFindings = 1000

func newAdvisor(config Config) *advisor.Advisor {
	if config.advisor != nil {
		return config.advisor
	}
	var logged atomic.Int64
	return advisor.New(advisor.Config{Mode: config.Advise, OnHit: func(found advisor.Finding) {
		if found.Hits == 1 && logged.Add(1) <= maxLoggedFindings {
			config.Logger.Info("A modelling mistake; system_cassd.findings has the advice",
				"rule", found.Rule.String(), "statement", found.Statement)
		}
	}})
}

// Advisor returns the holder of the node's findings.
func (n *Node) Advisor() *advisor.Advisor { return n.controls.Advisor }
