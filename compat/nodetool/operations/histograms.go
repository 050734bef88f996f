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
		micros := func(d *measure.Distribution) string {
			return fmt.Sprintf("%.2f", float64(d.Quantile(p.quantile))/nanosPerMicro)
		}
		count := func(d *measure.Distribution) any {
			if d.Count == 0 {
				return unknown
			}
			return d.Quantile(p.quantile)
		}
		r.printf(line, p.label, micros(reads), micros(writes), unknown, count(sizes), count(cells))
	}
	r.printf("\n")
	return nil
}
