package dump

import (
	"fmt"
	"strconv"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

func (p *printer) row(kind string, row *mutation.Row) {
	if !p.beginEntry(kind) {
		return
	}
	const nextField = ",\n        "
	p.print(nextField, `"position" : `, strconv.Itoa(p.position))
	p.position += row.Size()
	p.clustering("        ", row.Clustering)
	if row.Marker.Present {
		p.print(nextField, `"liveness_info" : { "tstamp" : `, writeTime(row.Marker.Time))
		p.expiry(row.Marker.Stamp)
		p.print(" }")
	}
	if row.Deletion.Present {
		p.print(nextField, deletionInfo(row.Deletion))
	}
	p.print(nextField, `"cells" : `)
	printed, shared := 0, row.Marker
	if p.StampsEachCell {
		shared = mutation.Marker{}
	}
	for _, column := range p.columns {
		for _, cell := range row.CellsOf(column.ID) {
			// A cell can be newer than the dump's definition of its type.
			if column.Type.Kind == value.KindUser && len(cell.Path) > 0 && mutation.FieldOf(cell.Path) >= len(column.Type.Fields) {
				continue
			}
			p.nextItem(&printed, "          ")
			p.cell(column, &cell, shared)
		}
	}
	p.closeList(printed, "        ")
	p.endEntry()
}

// cell leaves out the write time and the TTL that it shares with its row's marker.
func (p *printer) cell(column *schema.Column, cell *mutation.Cell, marker mutation.Marker) {
	p.print(`{ "name" : `)
	p.text(value.QuoteIdentifier(column.Name))
	if cell.Kind == mutation.CollectionTombstone {
		p.print(", ", deletionInfo(mutation.Deletion{Time: cell.Time, At: cell.Expiry}), " }")
		return
	}
	valueType := column.Type
	if column.Type.IsMultiCell() {
		var path string
		path, valueType = partOf(column.Type, cell)
		p.print(`, "path" : [ `)
		p.text(path)
		p.print(" ]")
	}
	separator, closing := ", ", " }"
	switch {
	case cell.IsTombstone():
		p.print(`, "deletion_info" : { "local_delete_time" : `, moment(cell.Expiry-clock.Seconds(cell.TTL)), " }")
		separator, closing = ",\n            ", "\n          }"
	case cell.Kind == mutation.Counter:
		p.print(`, "value" : `)
		p.json(value.Bigint, mutation.SumShards(cell.Value))
	default:
		p.print(`, "value" : `)
		p.json(valueType, append([]byte{}, cell.Value...))
	}
	if !marker.Present || cell.Time != marker.Time {
		p.print(separator, `"tstamp" : `, writeTime(cell.Time))
	}
	if !cell.IsShed() && (!marker.Present || cell.TTL != marker.TTL) {
		p.expiry(cell.Stamp)
	}
	p.print(closing)
}

// partOf returns the path of an element or a field, and the type of its value.
func partOf(whole *value.Type, cell *mutation.Cell) (path string, part *value.Type) {
	switch whole.Kind {
	case value.KindList:
		return uuid.UUID(cell.Path).String(), whole.Elem()
	case value.KindUser:
		field := mutation.FieldOf(cell.Path)
		return whole.Fields[field], whole.Params[field]
	case value.KindSet:
		return whole.Key().Format(append([]byte{}, cell.Key...)), value.Text
	default:
		return whole.Key().Format(append([]byte{}, cell.Key...)), whole.Elem()
	}
}

func (p *printer) expiry(stamp mutation.Stamp) {
	if stamp.TTL != 0 {
		_, _ = fmt.Fprintf(p.out, `, "ttl" : %d, "expires_at" : %s, "expired" : %t`, stamp.TTL, moment(stamp.Expiry), stamp.Expiry <= p.now)
	}
}

func deletionInfo(deletion mutation.Deletion) string {
	return `"deletion_info" : { "marked_deleted" : ` + writeTime(deletion.Time) + `, "local_delete_time" : ` + moment(deletion.At) + " }"
}

func writeTime(at clock.Micros) string { return instant(time.UnixMicro(int64(at))) }

func moment(at clock.Seconds) string { return instant(time.Unix(int64(at), 0)) }

// instant is a JSON string in the form of Java's Instant: the fraction has 0, 3 or 6 digits, and a long year has a sign.
func instant(at time.Time) string {
	at = at.UTC()
	sign, fraction := "", ".000000"
	if at.Year() > 9999 {
		sign = "+"
	}
	if at.Nanosecond() == 0 {
		fraction = ""
	} else if at.Nanosecond()%int(time.Millisecond) == 0 {
		fraction = ".000"
	}
	return `"` + sign + at.Format("2006-01-02T15:04:05"+fraction) + `Z"`
}
