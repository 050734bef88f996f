package node

import (
	"fmt"
	"strconv"

	"github.com/cassd/cassd/cql/request"
)

// settings are the rows of system_views.settings that depend on the Config.
func (c Config) settings() map[string]string {
	either := func(condition bool, yes, no string) string { return map[bool]string{true: yes, false: no}[condition] }
	kibibytes := func(bytes int) string { return fmt.Sprintf("%dKiB", bytes>>10) }
	s := c.Settings
	rows := map[string]string{
		"client_encryption_options.enabled": strconv.FormatBool(c.TLS.Certificate != "" || c.TLSConfig != nil),
		"authenticator.class_name":          either(c.Auth, "PasswordAuthenticator", "AllowAllAuthenticator"),
		"authorizer.class_name":             either(c.Auth && !c.Logins.AllowAll, "CassandraAuthorizer", "AllowAllAuthorizer"),
		"network_authorizer.class_name":     either(c.Auth && c.Logins.ChecksDatacenters, "Cassandra", "AllowAll") + "NetworkAuthorizer",
		"data_file_directories":             either(c.Memory, "", c.Dir),
		"start_native_transport":            strconv.FormatBool(!c.StartsSuspended),
		"native_transport_max_frame_size":   fmt.Sprintf("%dMiB", c.MaxRequestBytes>>20),

		"batch_size_fail_threshold":                       kibibytes(s.BatchFailBytes),
		"batch_size_warn_threshold":                       kibibytes(s.BatchWarnBytes),
		"max_mutation_size":                               kibibytes(s.MaxMutationBytes),
		"tombstone_failure_threshold":                     strconv.Itoa(s.TombstonesFail),
		"tombstone_warn_threshold":                        strconv.Itoa(s.TombstonesWarn),
		"unlogged_batch_across_partitions_warn_threshold": strconv.Itoa(s.UnloggedWarnPartitions),

		"default_keyspace_rf":          strconv.Itoa(s.DefaultFactor),
		"default_secondary_index":      either(s.DefaultIndexIsSAI, "sai", "legacy_local_table"),
		"dynamic_data_masking_enabled": strconv.FormatBool(s.Masking != request.Disabled),
		"materialized_views_enabled":   strconv.FormatBool(s.Views != request.Disabled),
		"sasi_indexes_enabled":         strconv.FormatBool(s.SASI),
		"storage_compatibility_mode":   either(s.ExpiryEndsIn2038, "CASSANDRA_4", "NONE"),
	}
	for name, value := range c.Given {
		if _, isKnown := rows[name]; !isKnown && rows[name+".class_name"] == "" {
			rows[name] = value
		}
	}
	return rows
}
