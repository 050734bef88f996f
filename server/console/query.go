package console

import (
	"encoding/binary"
	"strings"
	"time"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/advisor"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/cql/resultset"
	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/activity"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/measure"
	"github.com/cassd/cassd/internal/protocol"
)

const (
	maxScriptStatements = 200
	pageRows            = 100
	maxCellBytes        = 16 << 10
)

type piece struct {
	Text string `json:"text"`
	Line int    `json:"line"`
}

// split cuts a script into statements, which the page then sends one by one.
func (*call) split(script string) ([]piece, error) {
	pieces := syntax.Split(script)
	if len(pieces) > maxScriptStatements {
		return nil, failure.Invalidf("The console runs at most %d statements at once, and this script has %d: use cassd cqlsh -f",
			maxScriptStatements, len(pieces))
	}
	return listOf(pieces, func(p syntax.Piece) piece { return piece(p) }), nil
}

type question struct {
	Text string `json:"text"`
	// Keyspace is the one in USE, which the page remembers.
	Keyspace    string `json:"keyspace"`
	PagingState []byte `json:"pagingState"`
}

type resultColumn struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

type answer struct {
	cost
	Columns     []resultColumn `json:"columns"`
	Rows        [][]*string    `json:"rows"`
	PagingState []byte         `json:"pagingState"`
	Warnings    []string       `json:"warnings"`
	// Keyspace is set by USE, and Change by a statement that changed the schema.
	Keyspace string `json:"keyspace"`
	Change   string `json:"change"`
}

func (k *call) query(q question) (answer, error) {
	if !k.Serving() {
		return answer{}, failure.Newf(failure.Overloaded, "The node has been drained, and runs no more statements")
	}
	session, r := k.newSession(), k.newRequest()
	r.PageSize, r.PagingState = pageRows, q.PagingState
	entry := activity.Entry{Role: k.role, RoleID: session.RoleID(), Ended: measure.Now()}
	statement, err := session.Plan([]byte(q.Text), q.Keyspace)
	if err != nil {
		entry.DescribeRefusal(q.Text, err)
	} else {
		began := measure.Now()
		err = session.Execute(statement, r)
		entry.Ended = measure.Now()
		entry.Took = time.Duration(entry.Ended - began)
		entry.Describe(statement, r)
	}
	if err == nil && r.Result.Wrote {
		err = k.Executor.Sync()
	}
	k.Activity.Add(&entry, err)
	if err != nil {
		return answer{}, err
	}
	result := &r.Result
	return answer{
		cost:    costOf(&entry),
		Columns: listOf(result.Columns, func(c resultset.Column) resultColumn { return resultColumn{c.Name, c.Type.String()} }),
		Rows:    rowsOf(result, display), PagingState: result.PagingState, Warnings: append([]string{}, result.Warnings...),
		Keyspace: result.Keyspace, Change: describeChange(result.SchemaChange),
	}, nil
}

func (k *call) newSession() *cql.Session {
	session := k.Executor.NewSessionAs(k.rights)
	session.SetSender(advisor.Person)
	return session
}

func (k *call) newRequest() *request.Request {
	return &request.Request{Context: k.ctx, Address: k.Address.Addr(), Options: protocol.Options{Consistency: protocol.One}}
}

// rowsOf shows each value of a result that is not null.
func rowsOf(result *resultset.Result, show func(*value.Type, []byte) string) [][]*string {
	rows, rest := make([][]*string, result.RowCount), result.Cells
	for i := range rows {
		rows[i] = listOf(result.Columns, func(column resultset.Column) *string {
			length := int32(binary.BigEndian.Uint32(rest))
			if rest = rest[4:]; length < 0 {
				return nil
			}
			cell := rest[:length]
			rest = rest[length:]
			return new(show(column.Type, cell))
		})
	}
	return rows
}

// display is a value as people read it: a scalar without quotes, and anything with parts as its literal.
func display(t *value.Type, v []byte) (text string) {
	switch {
	case t.Kind == value.KindBlob:
		text = t.Literal(v[:min(len(v), maxCellBytes)])
	case len(t.Params) > 0:
		text = t.Literal(v)
	default:
		text = t.Format(v)
	}
	if len(text) > maxCellBytes {
		return strings.ToValidUTF8(text[:maxCellBytes], "") + "…"
	}
	return text
}

func describeChange(change *protocol.SchemaChange) string {
	if change == nil {
		return ""
	}
	name := value.QuoteIdentifier(change.Keyspace)
	if change.Name != "" {
		name += "." + value.QuoteIdentifier(change.Name)
	}
	return string(change.Change[:1]) + strings.ToLower(string(change.Change[1:])+" "+string(change.Target)) + " " + name
}
