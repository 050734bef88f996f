// Package bulk is the shell's COPY: a table to CSV, and CSV to a table. It is a part of the server, not a supported API.
package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// Statement is a parsed COPY.
type Statement struct {
	Keyspace, Table string
	Columns         []string // nil for all
	From            bool
	Path            string            // "" for STDIN or STDOUT
	Options         map[string]string // by lower-case name
}

// Job is a COPY and the shell that it runs in. It calls Print, Warn and Fail from one goroutine at a time.
type Job struct {
	Statement
	Session         *driver.Session
	Consistency     protocol.Consistency
	Settings        textfile.Settings
	TimestampFormat string

	// Input has the rows of STDIN, after InputLines lines of something else.
	Input      textfile.Lines
	InputLines int
	// InputIsTyped says that a terminal has made text of the rows, so that no ENCODING applies to them.
	InputIsTyped bool
	// Output takes the rows of STDOUT, in OutputEncoding unless the statement names another.
	Output         io.Writer
	OutputEncoding textfile.Encoding
	Print          func(text string) error
	// Warn and Fail print a line among the errors. Only Fail makes a script fail.
	Warn, Fail func(line string)

	options
	schema  []schema.Column // the table's
	columns []schema.Column // the file's
}

// Run copies. An error is one that stopped it, and that it has not printed.
func (j *Job) Run(ctx context.Context) (err error) {
	j.schema, err = j.Session.Columns(ctx, j.Keyspace, j.Table)
	if err != nil {
		return err
	}
	if len(j.schema) == 0 {
		if !slices.Contains(j.Session.Names(ctx, "keyspace", ""), j.Keyspace) {
			return fmt.Errorf("Keyspace '%s' not found.", j.Keyspace)
		}
		return fmt.Errorf("Column family %s not found", j.Table)
	}
	if err := j.readOptions(); err != nil {
		return err
	}
	if j.Columns == nil {
		j.Columns = namesOf(j.schema)
	}
	for _, name := range j.Columns {
		at := slices.IndexFunc(j.schema, func(c schema.Column) bool { return c.Name == name })
		switch {
		case at >= 0:
			j.columns = append(j.columns, j.schema[at])
		case j.From && slices.Contains(j.skipColumns, name):
			j.columns = append(j.columns, schema.Column{Name: name, Kind: schema.Regular})
		default:
			return errors.New("Invalid column name " + name)
		}
	}
	if j.From {
		return j.copyFrom(ctx)
	}
	return j.copyTo(ctx)
}

func (j *Job) direction() string {
	if j.From {
		return "FROM"
	}
	return "TO"
}

func (j *Job) tableName() string {
	return value.QuoteIdentifier(j.Keyspace) + "." + value.QuoteIdentifier(j.Table)
}

func (j *Job) announce(columns []string) error {
	return j.Print(fmt.Sprintf("\nStarting copy of %s.%s with columns [%s].\n", j.Keyspace, j.Table, strings.Join(columns, ", ")))
}

func namesOf(columns []schema.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}

func quotedList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = value.QuoteIdentifier(name)
	}
	return strings.Join(quoted, ", ")
}

func (j *Job) call(ctx context.Context, call *wire.Call, timeout time.Duration) (*wire.Response, error) {
	call.Options.Consistency = j.Consistency
	return j.Session.CallWithin(ctx, timeout, call, false)
}

func (j *Job) retry(ctx context.Context, mayRetry func(error) bool, attempt func() error) error {
	backoff := func(failures int) time.Duration { return 50 * time.Millisecond << min(failures-1, 6) }
	return client.RetryPolicy{MaxAttempts: j.attempts, MayRetry: mayRetry, Backoff: backoff}.Run(ctx, attempt)
}
