package config

import (
	"bytes"
	"slices"
)

// placeholders are the lines of the image's cassandra.yaml that are there only to be edited. Set-ups look for them with sed
// by Cassandra's values, but cassd's default is to have no such setting, so each counts only once it has been changed.
var placeholders = []string{
	"num_tokens: 16",
	"endpoint_snitch: SimpleSnitch",
	"listen_address: localhost",
	"rpc_address: localhost",
	"storage_port: 7000",
	`- seeds: "127.0.0.1:7000"`,
	"max_hint_window: 3h",
	"internode_encryption: none",
	"materialized_views_enabled: false",

	"enable_materialized_views: false",
	"enable_sasi_indexes: false",
	"enable_user_defined_functions: false",
	"enable_scripted_user_defined_functions: false",
	"batch_size_warn_threshold_in_kb: 5",
	"batch_size_fail_threshold_in_kb: 50",
	"commitlog_segment_size_in_mb: 32",
	"commitlog_sync_period_in_ms: 10000",
	"max_hint_window_in_ms: 10800000",
	"request_timeout_in_ms: 10000",
	"read_request_timeout_in_ms: 5000",
	"range_request_timeout_in_ms: 10000",
	"write_request_timeout_in_ms: 2000",
	"counter_write_request_timeout_in_ms: 5000",
}

const placeholderComment = " # placeholder"

// withoutPlaceholders empties the lines of a cassandra.yaml that are placeholders still.
func withoutPlaceholders(content []byte) []byte {
	kept := make([]byte, 0, len(content))
	for line := range bytes.Lines(content) {
		setting, isMarked := bytes.CutSuffix(bytes.TrimSpace(line), []byte(placeholderComment))
		if isMarked && slices.Contains(placeholders, string(setting)) {
			line = []byte("\n")
		}
		kept = append(kept, line...)
	}
	return kept
}

// SharedLogin returns the user and the password that Bitnami's variables give, even to a node that asks for no logins of
// its own accord. Load reports a variable that cannot be read.
func SharedLogin(environment []string) (string, string) {
	r := &reader{settings: map[string]setting{}}
	r.addVariables(assignments(environment))
	return r.text(user), r.text(password)
}
