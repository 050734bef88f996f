package operations

import (
	"fmt"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/measure"
)

const nanosPerMicro = 1e3

var percentiles = []struct {
	label    string
	quantile float64
}{{"50%", 0.5}, {"75%", 0.75}, {"95%", 0.95}, {"98%", 0.98}, {"99%", 0.99}, {"Min", 0}, {"Max", 1}}

func (r *run) tableHistograms() error {
	tables := storedTables(r.userKeyspaces()...)
	if len(r.Args) > 0 {
		keyspace, name, hasTable := strings.Cut(strings.Join(r.Args, "."), ".")
		table := r.state.Schema.Table(keyspace, name)
		switch {
		case !hasTable:
			return nodetool.Usagef("tablehistograms requires keyspace and table name arguments")
		case table == nil:
			return nodetool.Usagef("Unknown table %s.%s", keyspace, name)
		case table.Computed:
			return refuseComputed(keyspace)
		}
		tables = []*schema.Table{table}
	}
	for _, table := range tables {
		if err := r.printHistograms(table); err != nil {
			return fmt.Errorf("%s.%s: %w", table.Keyspace, table.Name, err)
		}
	}
	return nil
}

func (r *run) printHistograms(table *schema.Table) error {
	census, err := r.Ring.Store().Census(r.ctx, table)
	if err != nil {
		return err
	}
	usage := r.usage(table)
	reads, writes := usage.ReadNanos.Read(), usage.WriteNanos.Read()
	sizes, cells := census.PartitionBytes.Read(), census.PartitionCells.Read()
	if sizes.Count == 0 {
		r.printf("No SSTables exists, unable to calculate 'Partition Size' and 'Cell Count' percentiles\n")
	}
	const line = "%-10s%18v%18v%18v%18v%18v\n"
	r.printf("%s/%s histograms\n", table.Keyspace, table.Name)
	r.printf(line, "Percentile", "Read Latency", "Write Latency", "SSTables", "Partition Size", "Cell Count")
	r.printf(line, "", "(micros)", "(micros)", "", "(bytes)", "")
	for _, p := range percentiles {
		count := func(d *measure.Distribution) any {
			if d.Count == 0 {
				return unknown
			}
			return d.Quantile(p.quantile)
		}
		r.printf(line, p.label, micros(reads, p.quantile), micros(writes, p.quantile), unknown, count(sizes), count(cells))
	}
	r.printf("\n")
	return nil
}

func (r *run) proxyHistograms() error {
	const line = "%-10s%19v%19v%19v%19v%19v%19v\n"
	r.printf("proxy histograms\n")
	r.printf(line, "Percentile", "Read Latency", "Write Latency", "Range Latency", "CAS Read Latency", "CAS Write Latency",
		"View Write Latency")
	r.printf(line, "", "(micros)", "(micros)", "(micros)", "(micros)", "(micros)", "(micros)")
	var columns []*measure.Distribution
	for _, access := range []measure.Access{
		measure.KeyRead, measure.PlainWrite, measure.RangeRead, measure.SerialRead, measure.ConditionalWrite,
	} {
		columns = append(columns, r.Requests.Nanos[access].Read())
	}
	columns = append(columns, new(measure.Distribution)) // a view's rows are a part of the base table's write
	for _, p := range percentiles {
		cells := []any{p.label}
		for _, column := range columns {
			cells = append(cells, micros(column, p.quantile))
		}
		r.printf(line, cells...)
	}
	r.printf("\n")
	return nil
}

func micros(nanos *measure.Distribution, quantile float64) string {
	return fmt.Sprintf("%.2f", float64(nanos.Quantile(quantile))/nanosPerMicro)
}
