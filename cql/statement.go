package cql

import (
	"crypto/md5"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/cql/read"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/cql/write"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

// Statement is a text, planned against one schema. Its exported fields never change.
type Statement struct {
	ID       []byte // set if it was prepared
	Text     string
	Keyspace string // the one that its unqualified names belong to
	// PreparedBy is the ID of the role that last prepared it, if there are logins.
	PreparedBy string
	// Variables describes the bind markers, and RoutingKey lists those that make the partition key.
	Variables  []resultset.Column
	RoutingKey []uint16
	// Columns describes the result, and ResultID, set if it was prepared, changes when Columns does.
	Columns  []resultset.Column
	ResultID []byte

	parsed     *syntax.Parsed
	plan       request.Plan
	quick      bool
	callsToken bool
	dependsOn  []*schema.Keyspace
	needs      atomic.Pointer[auth.Needs] // worked out when a role first runs it
	subject    atomic.Pointer[advisor.Subject]
}

// IsQuick reports whether a connection can run the statement in line without holding up its other requests.
func (s *Statement) IsQuick() bool { return s.quick }

// Tree is nil for a studied statement that does not parse.
func (s *Statement) Tree() syntax.Statement { return s.parsed.Statement }

// PublicText is the text to show anywhere. It leaves out what may hold a password or its hash.
func (s *Statement) PublicText() string {
	switch statement := s.parsed.Statement.(type) {
	case *syntax.CreateRole:
		return fmt.Sprintf("CREATE ROLE %s ***", statement.Role)
	case *syntax.AlterRole:
		return fmt.Sprintf("ALTER ROLE %s ***", statement.Role)
	case nil: // nothing knows where a password might be in a text that does not parse
		return ""
	case *syntax.Insert, *syntax.Update, *syntax.Delete, *syntax.Batch:
		if s.SystemKeyspace() == authKeyspace || slices.ContainsFunc(s.dependsOn, isAuthKeyspace) {
			return strings.ToUpper(syntax.FirstWord(s.Text)) + " *** system_auth ***"
		}
	}
	return s.Text
}

const authKeyspace = "system_auth"

func isAuthKeyspace(keyspace *schema.Keyspace) bool { return keyspace.Name == authKeyspace }

func (s *Statement) isCurrent(now schema.Schema) bool {
	for _, keyspace := range s.dependsOn {
		if now[keyspace.Name] != keyspace {
			return false
		}
	}
	return true
}

func newStatement(text, keyspace string, current schema.Schema) (*Statement, error) {
	parsed, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	if len(parsed.Markers) > math.MaxUint16 {
		return nil, failure.Invalidf("Too many markers(?). %d markers exceed the allowed maximum of %d",
			len(parsed.Markers), math.MaxUint16)
	}
	return (&Statement{Text: text, Keyspace: keyspace, parsed: parsed}).plannedFor(current)
}

// plannedFor returns the statement as it is under another schema.
func (s *Statement) plannedFor(current schema.Schema) (*Statement, error) {
	scope := &request.Scope{Schema: current, DefaultKeyspace: s.Keyspace, Variables: make([]resultset.Column, len(s.parsed.Markers))}
	plan, err := planOf(scope, s.parsed.Statement)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(scope.Variables, func(variable resultset.Column) bool { return variable.Type == nil }) {
		return nil, failure.Invalidf("Bind variables are not allowed here: the statement has a marker that stands for nothing")
	}
	planned := &Statement{
		Text: s.Text, Keyspace: s.Keyspace, Variables: scope.Variables, parsed: s.parsed, plan: plan, dependsOn: scope.Used,
		callsToken: scope.CallsToken,
	}
	// Cassandra prepares nothing else with result metadata: not DESCRIBE, nor a conditional write, whose columns depend on its outcome.
	if query, ok := plan.(*read.Select); ok {
		planned.Columns = query.Columns()
	}
	if err := planned.checkTypeSizes(); err != nil {
		return nil, err
	}
	if keyed, ok := plan.(request.Keyed); ok {
		planned.RoutingKey, planned.quick = keyed.RoutingKey(), keyed.IsQuick()
	}
	if s.ID != nil {
		planned.PreparedBy = s.PreparedBy
		planned.identify()
	}
	return planned, nil
}

// checkTypeSizes bounds the metadata, which repeats a type for each marker and each selector that has it.
func (s *Statement) checkTypeSizes() error {
	var budget value.TypeBudget
	for _, columns := range [...][]resultset.Column{s.Variables, s.Columns} {
		for _, column := range columns {
			if err := budget.Spend(column.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

func planOf(scope *request.Scope, statement syntax.Statement) (request.Plan, error) {
	switch statement := statement.(type) {
	case *syntax.Select:
		return read.Plan(scope, statement)
	case *syntax.Insert, *syntax.Update, *syntax.Delete:
		return write.Plan(scope, statement)
	case *syntax.Batch:
		return write.PlanBatch(scope, statement)
	case *syntax.Describe:
		return describe.Plan(scope, statement)
	case *syntax.Use:
		return use(statement.Keyspace), nil
	case *syntax.CreateRole, *syntax.AlterRole, *syntax.DropRole, *syntax.GrantRole, *syntax.RevokeRole,
		*syntax.GrantPermission, *syntax.RevokePermission, *syntax.ListRoles, *syntax.ListUsers, *syntax.ListPermissions,
		*syntax.AddIdentity, *syntax.DropIdentity:
		return auth.Plan(scope, statement)
	default:
		return planAlteration(scope, statement)
	}
}

// identify sets the IDs. They depend on nothing but the statement, since drivers insist on getting the same ID when they
// prepare it again after a restart. As in Cassandra, they are MD5 digests.
func (s *Statement) identify() {
	keyspace := s.Keyspace
	if isQualified(s.parsed.Statement) { // a driver may prepare it again after a USE
		keyspace = ""
	}
	id := md5.Sum([]byte(keyspace + s.Text))
	digest := md5.New()
	for _, column := range s.Columns {
		_, _ = fmt.Fprintf(digest, "%q %s ", column.Name, column.Type.ClassName())
	}
	s.ID, s.ResultID = id[:], digest.Sum(nil)
}

// isQualified reports whether a statement on rows names the keyspace of each of its tables.
func isQualified(statement syntax.Statement) bool {
	if batch, ok := statement.(*syntax.Batch); ok {
		return !slices.ContainsFunc(batch.Statements, func(part syntax.Statement) bool { return !isQualified(part) })
	}
	return syntax.TableOf(statement).Keyspace != ""
}

// readsLike reports whether a driver that holds other's metadata would encode and decode this statement's values rightly.
func (s *Statement) readsLike(other *Statement) bool {
	return resultset.ReadAlike(s.Variables, other.Variables) && resultset.ReadAlike(s.Columns, other.Columns)
}

// bind puts named values in the order of the markers, and checks their number. Of a repeated name, the first counts.
func (s *Statement) bind(options *protocol.Options) error {
	if options.Names != nil {
		byName := make(map[string][]byte, len(options.Names))
		for i, name := range slices.Backward(options.Names) {
			byName[name] = options.Values[i]
		}
		ordered := make([][]byte, 0, len(s.Variables))
		for _, variable := range s.Variables {
			if v, named := byName[variable.Name]; named {
				ordered = append(ordered, v)
			}
		}
		options.Values, options.Names = ordered, nil
	}
	if len(options.Values) != len(s.Variables) {
		return failure.Invalidf("Invalid amount of bind variables: there were %d markers(?) in CQL but %d bound variables",
			len(s.Variables), len(options.Values))
	}
	return nil
}

// checkSettings refuses, both at PREPARE and when it runs, a statement that the settings rule out.
func (s *Statement) checkSettings(settings *request.Settings) error {
	if s.callsToken && settings.Lacks.Partitioner != "" {
		return request.LackError("the tokens of "+settings.Lacks.Partitioner, "partitioner")
	}
	if _, isUse := s.plan.(use); isUse && settings.UseIsProhibited {
		return failure.Invalidf("USE statements prohibited. (see use_statements_enabled in cassandra.yaml)")
	}
	return nil
}

// use is the plan of USE.
type use string

func (keyspace use) Run(r *request.Request) error {
	if r.Backend.State().Schema[string(keyspace)] == nil {
		return errNoKeyspace(string(keyspace))
	}
	r.Result.Keyspace = string(keyspace)
	return nil
}
