package operations

import (
	"encoding/json"
	"math"

	"go.yaml.in/yaml/v3"

	"github.com/cassd/cassd/compat/nodetool"
)

// document is a report for -F.
type document map[string]any

// javaDouble is a number that may be NaN, which Cassandra's JSON gives as a string.
type javaDouble float64

func (d javaDouble) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(d)) {
		return json.Marshal(unknown)
	}
	return []byte(decimal(float64(d))), nil
}

func (r *run) printDocument(report document) error {
	switch r.Options[nodetool.FormatOption] {
	case "json":
		encoder := json.NewEncoder(&r.out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(report)
	case "yaml":
		encoder := yaml.NewEncoder(&r.out)
		encoder.SetIndent(2)
		if err := encoder.Encode(report); err != nil {
			return err
		}
		return encoder.Close()
	}
	return nodetool.Usagef("arguments for -F are json,yaml only.")
}
