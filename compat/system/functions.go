package system

import (
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
)

// functions serves system_schema.functions and aggregates.
func (s *scan) functions(keyspace *schema.Keyspace) {
	for _, f := range keyspace.Functions {
		if (f.Aggregate != nil) != (s.table.Name == "aggregates") {
			continue
		}
		r := row{"keyspace_name": text(f.Keyspace), "argument_types": textList(f.ArgumentTypeNames())}
		r["return_type"] = text(f.ReturnType.String())
		if code := f.Code; code != nil {
			r["function_name"], r["argument_names"] = text(f.Name), textList(code.ArgumentNames)
			r["language"], r["body"], r["called_on_null_input"] = text(code.Language), text(code.Body), value.FromBool(code.CalledOnNull)
		}
		if a := f.Aggregate; a != nil {
			r["aggregate_name"], r["state_type"] = text(f.Name), text(a.StateType.String())
			r["state_func"], r["final_func"] = text(a.StateFunction), textOrNull(a.FinalFunction)
			if a.InitialState != nil {
				r["initcond"] = text(a.StateType.Literal(a.InitialState))
			}
		}
		s.add(r)
	}
}
