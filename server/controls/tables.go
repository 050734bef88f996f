package controls

import (
	"context"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// The tables, which compat/system defines.
const (
	checkpointsTable = "checkpoints"
	controlTable     = "control"
	faultsTable      = "faults"
	findingsTable    = "findings"
)

// The rows of the control table.
const (
	restoreRow = "restore"
	clockRow   = "advance_clock"
)

// row is some values by column name. In a write, nil is a null and a column that is left out is unchanged.
type row map[string][]byte

func (c *Controls) admit(r *request.Request, table *schema.Table) error {
	switch {
	case r.Rights != nil && !r.Rights.IsSuperuser():
		return failure.Unauthorizedf("Only superusers are allowed to use %s.%s", table.Keyspace, table.Name)
	case c.Ring == nil && (table.Name == checkpointsTable || table.Name == controlTable):
		return failure.Invalidf("%s.%s is not supported by cassd proxy, which holds no data and cannot move a cluster's clock",
			table.Keyspace, table.Name)
	case !c.Enabled && table.Name != findingsTable:
		return failure.Invalidf("%s.%s is a test control, and those are off: start cassd with --test-controls "+
			"(or CASSD_TEST_CONTROLS=true)", table.Keyspace, table.Name)
	}
	return nil
}

// Rows implements request.Controls.
func (c *Controls) Rows(r *request.Request, table *schema.Table, _ []mutation.PartitionKey, emit func(...[]byte)) error {
	if err := c.admit(r, table); err != nil {
		return err
	}
	for _, named := range c.rowsOf(table) {
		values := make([][]byte, len(table.Columns))
		for i, column := range table.Columns {
			values[i] = named[column.Name]
		}
		emit(values...)
	}
	return nil
}

func (c *Controls) rowsOf(table *schema.Table) (rows []row) {
	switch table.Name {
	case checkpointsTable:
		for name, saved := range c.Ring.State().Checkpoints {
			rows = append(rows, row{"name": []byte(name), "saved_at": value.FromInt64(saved.Saved.UnixMilli())})
		}
	case controlTable:
		c.mutex.Lock()
		defer c.mutex.Unlock()
		return []row{
			{"name": []byte(restoreRow), "value": textOrNull(c.lastRestored)},
			{"name": []byte(clockRow), "value": []byte(c.Clock.Offset().String())},
		}
	case faultsTable:
		for _, armed := range c.Faults.All() {
			rows = append(rows, faultRow(armed))
		}
	case findingsTable:
		for _, found := range c.Advisor.Findings() {
			rows = append(rows, row{
				"rule": []byte(found.Rule.String()), "keyspace_name": []byte(found.Keyspace), "table_name": []byte(found.Table),
				"statement": []byte(found.Statement), "advice": []byte(found.Advice()), "remedy": textOrNull(found.Remedy),
				"hits": value.FromInt64(found.Hits),
			})
		}
	}
	return rows
}

func textOrNull(text string) []byte {
	if text == "" {
		return nil
	}
	return []byte(text)
}

// Truncate implements request.Controls.
func (c *Controls) Truncate(r *request.Request, table *schema.Table) error {
	if err := c.admit(r, table); err != nil {
		return err
	}
	switch table.Name {
	case checkpointsTable:
		for name := range c.Ring.State().Checkpoints {
			if err := c.Ring.DropCheckpoint(name); err != nil {
				return err
			}
		}
	case controlTable:
		return failure.Invalidf("Truncation is not supported by table %s.%s", table.Keyspace, table.Name)
	case faultsTable:
		c.Faults.Clear()
	case findingsTable:
		c.Advisor.Clear()
	}
	return nil
}

// Write implements request.Controls.
func (c *Controls) Write(r *request.Request, updates []mutation.Update) error {
	if err := c.admit(r, updates[0].Table); err != nil {
		return err
	}
	for i := range updates {
		if err := c.write(r.Context, &updates[i]); err != nil {
			return err
		}
	}
	return nil
}

func (c *Controls) write(ctx context.Context, update *mutation.Update) error {
	table, name := update.Table, string(update.Key.Bytes)
	deleted, inserted, written := update.Deletion.Present, false, row{}
	for i := range update.Rows {
		deleted, inserted = deleted || update.Rows[i].Deletion.Present, inserted || update.Rows[i].Marker.Present
		for _, cell := range update.Rows[i].Cells {
			column := table.ColumnByID(cell.Column).Name
			written[column] = nil
			if !cell.IsTombstone() {
				written[column] = append([]byte{}, cell.Value...)
			}
		}
	}
	switch {
	case table.Name == findingsTable:
		return failure.Invalidf("Modification is not supported by table %s.%s: TRUNCATE clears it", table.Keyspace, table.Name)
	case table.Name == controlTable:
		return c.command(ctx, name, string(written["value"]))
	case written["saved_at"] != nil || written["hits"] != nil:
		return failure.Invalidf("The columns saved_at and hits are kept by the server, and cannot be written")
	case table.Name == checkpointsTable && deleted:
		return c.Ring.DropCheckpoint(name)
	case table.Name == checkpointsTable && !inserted:
		return failure.Invalidf("A checkpoint is saved by INSERT, and dropped by a DELETE that names no column")
	case table.Name == checkpointsTable:
		return c.Save(ctx, name)
	case deleted:
		c.Faults.Remove(name)
		return nil
	default:
		if err := checkName("fault", name); err != nil {
			return err
		}
		_, err := c.Faults.Put(name, written.editFault)
		return err
	}
}

func (c *Controls) command(ctx context.Context, name, argument string) error {
	switch {
	case name != restoreRow && name != clockRow:
		return failure.Invalidf("Unknown control '%s': expected '%s' or '%s'", name, restoreRow, clockRow)
	case argument == "":
		return failure.Invalidf("Control '%s' needs a value", name)
	case name == restoreRow:
		return c.Restore(ctx, argument)
	}
	step, err := parseSpan(argument)
	if err != nil {
		return err
	}
	return c.AdvanceClock(ctx, step)
}
