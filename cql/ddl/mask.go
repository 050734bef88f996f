package ddl

import (
	"cmp"
	"strings"

	"github.com/cassd/cassd/cql/expr"
	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

func (e *edit) alterMask(table *schema.Table, s *syntax.AlterTable) error {
	name := s.Columns[0].Name
	if table.Column(name) == nil {
		return unless(s.IfColumnExists,
			failure.Invalidf("Column with name '%s' doesn't exist on table '%s'", name, table.Name))
	}
	return e.setMask(table, table.Column(name), s.Columns[0].Mask)
}

// setMask gives a column that is not yet in force its mask, or none if call is nil.
func (e *edit) setMask(table *schema.Table, column *schema.Column, call *syntax.Call) (err error) {
	column.Mask = nil
	if call != nil {
		if e.request.Settings.Masking == request.Disabled {
			return failure.Invalidf("Cannot mask columns because dynamic data masking is not enabled. " +
				"You can enable it with the dynamic_data_masking_enabled property on cassandra.yaml")
		}
		e.warnSwitchedOff(e.request.Settings.Masking, "data masking", "dynamic_data_masking_enabled")
		column.Mask, err = e.defineMask(table, column, call)
	}
	return err
}

func (e *edit) defineMask(table *schema.Table, column *schema.Column, call *syntax.Call) (*schema.Mask, error) {
	f, err := e.maskingFunction(table, column, call)
	if err != nil {
		return nil, err
	}
	mask := &schema.Mask{Function: f.Name, ArgumentTypes: f.Params[1:]}
	if f.User != nil {
		mask.Keyspace, mask.Signature = f.User.Keyspace, f.User.Signature()
	}
	scope, receiver := e.scope(), expr.Receiver(table, column)
	for i, argument := range call.Arguments {
		receiver.Type = mask.ArgumentTypes[i].Freeze()
		if !expr.Assignable(scope, argument, receiver) {
			return nil, failure.Invalidf("Type error: %s cannot be passed as argument %d of function %s.%s of type %s",
				syntax.TermString(argument), i+1, f.Keyspace(), f.Name, receiver.Type)
		}
		term, err := expr.Bind(scope, argument, receiver)
		if err != nil {
			return nil, err
		}
		v, err := term.Evaluate(e.request)
		if err != nil {
			return nil, err
		}
		mask.Arguments = append(mask.Arguments, v)
	}
	if !f.Result.Equal(column.Type) {
		return nil, failure.Invalidf("Masking function %s return type is %s. This is different to the type of the masked "+
			"column %s of type %s. Masking functions can only be attached to table columns if they return the same data "+
			"type as the masked column.", callText(call), f.Result, column.Name, column.Type)
	}
	return mask, nil
}

// maskingFunction resolves a call whose first argument, the column, is implied.
func (e *edit) maskingFunction(table *schema.Table, column *schema.Column, call *syntax.Call) (*function.Function, error) {
	if e.state.Schema[cmp.Or(call.Function.Keyspace, table.Keyspace)].Overloads(call.Function.Name) == nil {
		return nativeMaskingFunction(column, call)
	}
	switch f, err := expr.ResolveMask(e.scope(), table, column, call); {
	case err != nil:
		return nil, err
	case f.User == nil:
		return nativeMaskingFunction(column, call)
	case f.User.Aggregate != nil:
		return nil, failure.Invalidf("Aggregate function %s cannot be used for masking table columns", callText(call))
	case f.User.Keyspace != table.Keyspace:
		return nil, failure.Invalidf("Masking function %s doesn't belong to the same keyspace as the table %s.%s",
			callText(call), table.Keyspace, table.Name)
	default:
		return f, nil
	}
}

func nativeMaskingFunction(column *schema.Column, call *syntax.Call) (*function.Function, error) {
	site := function.Site{Arguments: []function.Argument{{Type: column.Type, Text: column.Type.ClassName()}}}
	for _, argument := range call.Arguments {
		site.Arguments = append(site.Arguments, function.Argument{Text: syntax.TermString(argument)})
	}
	candidates, err := function.Lookup(call.Function.Name, site)
	switch keyspace := call.Function.Keyspace; {
	case err != nil:
		return nil, err
	case len(candidates) == 0 || keyspace != "" && keyspace != function.Keyspace:
		return nil, failure.Invalidf("Unable to find masking function for %s, no declared function matches the signature %s",
			column.Name, callText(call))
	case !candidates[0].Masks:
		return nil, failure.Invalidf("Not-masking function %s cannot be used for masking table columns", callText(call))
	default:
		return candidates[0], nil
	}
}

func callText(call *syntax.Call) string {
	arguments := make([]string, len(call.Arguments))
	for i, argument := range call.Arguments {
		arguments[i] = syntax.TermString(argument)
	}
	return call.Function.String() + "(" + strings.Join(arguments, ", ") + ")"
}
