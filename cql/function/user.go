package function

import (
	"errors"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

const notRun = "cassd runs no user-defined functions or aggregates"

// IsNotRun recognises the refusal of a call that Cassandra would have made.
func IsNotRun(err error) bool {
	refusal, ok := errors.AsType[*failure.Error](err)
	return ok && strings.Contains(refusal.Message, notRun)
}

// OfUser returns a user's function as a candidate for calls. A statement that calls it can be prepared, so that an
// application starts, and is refused when it runs. Call gives that refusal, for an aggregate too.
func OfUser(keyspace *schema.Keyspace, defined *schema.Function) *Function {
	f := &Function{Name: defined.Name, Params: defined.ArgumentTypes, Result: defined.ReturnType, User: defined}
	needed := []*schema.Function{defined}
	for _, signature := range defined.Uses() {
		needed = append(needed, keyspace.Functions[signature])
	}
	f.Call = func(r *request.Request, _ [][]byte) ([]byte, error) {
		for i := 0; i < len(needed) && r.Rights != nil; i++ {
			if err := r.Rights.CheckExecute(needed[i]); err != nil {
				return nil, err
			}
		}
		return nil, failure.Invalidf("Cannot call %s.%s: %s, and only keeps their definitions",
			defined.Keyspace, defined.Signature(), notRun)
	}
	return f
}

// userMask refuses each value, so that nothing shows in the clear for want of its mask.
func userMask(column *schema.Column) func([]byte) ([]byte, error) {
	return func([]byte) ([]byte, error) {
		return nil, failure.Invalidf("Cannot mask the column %s with %s.%s: %s, so only a role with UNMASK can read it",
			column.Name, column.Mask.Keyspace, column.Mask.Function, notRun)
	}
}
