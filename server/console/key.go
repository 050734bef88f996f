package console

import (
	"strings"

	"github.com/cassd/cassd/cql/function"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/failure"
)

// partitionName has a text for each column of the partition key: a scalar without quotes, or JSON for a value with parts.
type partitionName struct {
	tableName
	Key []string `json:"key"`
}

func parseKey(table *schema.Table, texts []string) (mutation.PartitionKey, error) {
	if len(texts) != len(table.PartitionKey) {
		return mutation.PartitionKey{}, failure.Invalidf("The partition key of %s has %d columns, and %d were given",
			table.QuotedName(), len(table.PartitionKey), len(texts))
	}
	parts := make([][]byte, len(texts))
	for i, column := range table.PartitionKey {
		var err error
		parts[i], err = parseKeyPart(column.Type, texts[i])
		if err != nil {
			return mutation.PartitionKey{}, failure.Invalidf("%s (%s): %v", column.Name, column.Type, err)
		}
	}
	return mutation.NewPartitionKey(parts)
}

func parseKeyPart(t *value.Type, text string) ([]byte, error) {
	if t.IsString() {
		return t.Parse(text)
	}
	if text = strings.TrimSpace(text); text == "" || text == "null" {
		return nil, failure.Invalidf("a value is needed")
	}
	if len(t.Params) == 0 {
		return t.Parse(text)
	}
	document, err := value.ParseJSON(text)
	if err != nil {
		return nil, err
	}
	part, err := t.FromJSON(document)
	if err == nil && part == nil {
		err = failure.Invalidf("a value is needed")
	}
	return part, err
}

// keyTexts is the reverse of parseKey, unless it is told to apply the columns' masks.
func keyTexts(table *schema.Table, key mutation.PartitionKey, masked bool) ([]string, error) {
	texts := make([]string, len(table.PartitionKey))
	for i, column := range table.PartitionKey {
		t, part := column.Type, key.Part(table, i)
		if masked && column.Mask != nil {
			mask, err := function.Mask(column)
			if err == nil {
				part, err = mask(part)
			}
			if err != nil {
				return nil, err
			}
		}
		switch {
		case len(t.Params) > 0:
			texts[i] = string(t.AppendJSON(nil, part))
		case t.Kind == value.KindBlob:
			texts[i] = t.Literal(part)
		default:
			texts[i] = t.Format(part)
		}
	}
	return texts, nil
}
