package proxy

import (
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/protocol"
)

// row is one of the cluster's answer to the proxy's own query, by column name. Its values are valid for their types.
type row map[string][]byte

// ownQuery is not paged: the proxy asks only for what a node holds in memory.
func ownQuery(text string) *wire.Call {
	return client.Query(text, protocol.Options{Consistency: protocol.One})
}

func rowsOf(response *wire.Response, err error) ([]row, error) {
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(response.Rows))
	for i, values := range response.Rows {
		rows[i] = make(row, len(values))
		for j, column := range response.Columns {
			if values[j] == nil {
				continue
			}
			if err := column.Type.Validate(values[j]); err != nil {
				return nil, err
			}
			rows[i][column.Name] = values[j]
		}
	}
	return rows, nil
}

var (
	textSet = value.SetOf(value.Text)
	textMap = value.MapOf(value.Text, value.Text)
)

// texts returns the elements of a set, or a map's keys and values in turn. A column of another type has none.
func (r row) texts(column string, t *value.Type) []string {
	parts, _ := t.Split(r[column])
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = string(part)
	}
	return texts
}
