package cql

import (
	"errors"

	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/where"
	"github.com/cassd/cassd/internal/failure"
)

// guardFor returns the Guard of a client with those rights. As in Cassandra, guardrails bind only roles that are not
// superusers, and so nobody on a server without logins. No plan holds the outcome, for clients share their plans.
func (e *Executor) guardFor(rights request.Rights, warnings *[]string) guardrail.Guard {
	if !e.environment.Settings.GuardrailsForAll && (rights == nil || rights.IsSuperuser()) {
		return guardrail.Guard{}
	}
	return e.environment.Guardrails.Load().Guard(warnings)
}

// planningGuard returns the session's Guard for use outside a request, where warnings have nowhere to go.
func (s *Session) planningGuard() *guardrail.Guard {
	var rights request.Rights
	if known := s.rights.Load(); known != nil {
		rights = known.At(s.executor.base.State())
	}
	return new(s.executor.guardFor(rights, new([]string)))
}

// guarded is a plan that a guardrail may forbid whatever its values are. Its Run asks too.
type guarded interface {
	CheckFeatures(*guardrail.Guard) error
}

// guardPreparation refuses to prepare what the session could never run.
func (s *Session) guardPreparation(statement *Statement) error {
	if plan, ok := statement.plan.(guarded); ok {
		return plan.CheckFeatures(s.planningGuard())
	}
	return nil
}

// explainRefusal words the reason why a text could not be planned for the session that sent it.
func (s *Session) explainRefusal(err error) error {
	if grouped, ok := errors.AsType[read.GroupedError](err); ok {
		if forbidden := s.planningGuard().Allow(guardrail.GroupBy); forbidden != nil {
			return forbidden
		}
		return grouped.Unwrap()
	}
	if errors.Is(err, where.ErrNeedsFiltering) && s.planningGuard().Forbids(guardrail.AllowFiltering) {
		return failure.Invalidf("Cannot execute this query as it might involve data filtering and thus may have unpredictable " +
			"performance. Executing this query despite the performance unpredictability with ALLOW FILTERING has been disabled by " +
			"the allow_filtering_enabled property in cassandra.yaml")
	}
	return err
}

// Guardrails returns the guardrails' settings that are in force on this node.
func (e *Executor) Guardrails() *guardrail.Config { return e.environment.Guardrails.Load() }

// SetGuardrails changes some settings of guardrails, by their names in cassandra.yaml, until the node stops. It changes all or none.
func (e *Executor) SetGuardrails(settings map[string]string) error {
	for {
		before := e.Guardrails()
		after := before.Clone()
		for name, text := range settings {
			if err := after.Set(name, text); err != nil {
				return err
			}
		}
		if err := after.Check(e.Settings().DefaultFactor); err != nil {
			return err
		}
		if e.environment.Guardrails.CompareAndSwap(before, after) {
			return nil
		}
	}
}
