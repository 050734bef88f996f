package config

import (
	"slices"
	"strings"
	"testing"
)

func TestGuardrailsAreRead(t *testing.T) {
	file := yamlFile(t, "tables_fail_threshold: 500\ntable_count_warn_threshold: 150\ntable_properties_ignored: [COMMENT]\n"+
		"partition_size_warn_threshold: 1MiB\ngroup_by_enabled: true\nsai_string_term_size_warn_threshold: 1024B\n")
	guardrails := must(Load(Sources{File: file})).CQL.Guardrails
	values := guardrails.Values()
	if got := values["tables_warn_threshold"] + " " + values["table_properties_ignored"]; got != "102 [comment]" {
		t.Errorf("got %s", got)
	}
	want := []string{"tables_warn_threshold", "tables_fail_threshold", "table_properties_ignored"}
	if got := guardrails.ForRoles(); !slices.Equal(got, want) {
		t.Errorf("these need a role: %v, want %v", got, want)
	}
}

func TestBadGuardrailsAreRefused(t *testing.T) {
	for text, phrase := range map[string]string{
		"tables_fail_threshold: 0":                                   "0 is not allowed; if attempting to disable use -1",
		"tables_fail_threshold: -2":                                  "negative values are not allowed",
		"data_disk_usage_percentage_warn_threshold: 101":             "maximum allowed value is 100",
		"collection_size_warn_threshold: 0B":                         "0 is not allowed; if attempting to disable use an empty value",
		"collection_size_warn_threshold: 5KB":                        "written like 512B",
		"maximum_timestamp_fail_threshold: 99999999999999d":          "expected a time",
		"table_properties_warned: [comment, colour]":                 "'[colour]' do not parse as valid table properties",
		"read_consistency_levels_warned: [MOST]":                     "'[MOST]' do not parse as valid consistency levels",
		"group_by_enabled: perhaps":                                  "expected true or false",
		"{page_size_warn_threshold: 9, page_size_fail_threshold: 8}": "should be lower than the fail threshold 8",
		"minimum_replication_factor_fail_threshold: 2":               "cannot be greater than default_keyspace_rf (1)",

		"default_keyspace_rf: 3\nmaximum_replication_factor_fail_threshold: 2": "cannot be lesser than default_keyspace_rf (3)",
	} {
		if _, err := Load(Sources{File: yamlFile(t, text)}); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("%s: got %v, want %q", text, err, phrase)
		}
	}
}
