# cassd needs no configuration, and this file changes nothing until it is edited. It has each setting that cassd honours, laid
# out as set-ups for the official image expect to find it. Any other cassandra.yaml can be mounted in its place.
#
# A line that ends in the comment "placeholder" has Cassandra's value where cassd's default is to leave the setting out. Such a
# line counts as soon as you change its value or take that comment off.

# The node and its ring.

cluster_name: 'Test Cluster'
partitioner: org.apache.cassandra.dht.Murmur3Partitioner

# Tokens are chosen when the store is made. There are 16 unless these say otherwise.
num_tokens: 16 # placeholder
# initial_token:

# With no snitch, variables name the datacenter and the rack. Most snitches also read cassandra-rackdc.properties.
endpoint_snitch: SimpleSnitch # placeholder

# The image's variables for addresses and seeds come before these.
listen_address: localhost # placeholder
# broadcast_address: 1.2.3.4
rpc_address: localhost # placeholder
# rpc_interface: eth1
# rpc_interface_prefer_ipv6: false
# broadcast_rpc_address: 1.2.3.4
seed_provider:
  - class_name: org.apache.cassandra.locator.SimpleSeedProvider
    parameters:
      - seeds: "127.0.0.1:7000" # placeholder

start_native_transport: true
native_transport_port: 9042
storage_port: 7000 # placeholder

# With no window, a node that is down gets hints for as long as it is a member.
hinted_handoff_enabled: true
max_hint_window: 3h # placeholder

# Storage. Only the first folder is used.

# data_file_directories:
#     - /var/lib/cassandra/data

# Any other mode, or a period of less than a second, makes each write wait for the disk.
commitlog_sync: periodic
commitlog_sync_period: 10000ms

# Logins. The alternatives check passwords, permissions and datacenters, in that order.

authenticator: AllowAllAuthenticator
authorizer: AllowAllAuthorizer
network_authorizer: AllowAllNetworkAuthorizer
role_manager: CassandraRoleManager

# TLS for clients. A store of keys may be JKS, PKCS #12 or PEM. The second port, if there is one, is for TLS alone.

# native_transport_port_ssl: 9142
client_encryption_options:
  enabled: false
  # optional: true
  keystore: conf/.keystore
  keystore_password: cassandra
  require_client_auth: false
  # require_endpoint_verification: false
  # truststore: conf/.truststore
  # truststore_password: cassandra
  # protocol: TLS
  # accepted_protocols: [TLSv1.2, TLSv1.3]
  # cipher_suites: []
  # store_type: JKS
  # ssl_context_factory: DefaultSslContextFactory

# Nodes always talk over TLS. If these ask them to prove who they are, they need a ring secret or certificates of their own.
server_encryption_options:
  internode_encryption: none # placeholder
  # require_client_auth: false
# internode_authenticator: org.apache.cassandra.auth.AllowAllInternodeAuthenticator

# Requests. The longest of these times is the limit for every statement.

native_transport_timeout: 12s
request_timeout: 10000ms
read_request_timeout: 5000ms
range_request_timeout: 10000ms
write_request_timeout: 2000ms
counter_write_request_timeout: 5000ms

native_transport_throw_on_overload: false
native_transport_allow_older_protocols: true
# native_transport_max_concurrent_connections: -1
# native_transport_max_concurrent_connections_per_ip: -1
# native_transport_max_frame_size: 16MiB
# native_transport_max_message_size: 16MiB

# One partition's part of a write may have half of a segment's size, unless it has a limit of its own.
commitlog_segment_size: 32MiB
# max_mutation_size: 16MiB

batch_size_warn_threshold: 5KiB
batch_size_fail_threshold: 50KiB
unlogged_batch_across_partitions_warn_threshold: 10
tombstone_warn_threshold: 1000
tombstone_failure_threshold: 100000
read_thresholds_enabled: false
# coordinator_read_size_warn_threshold:
# coordinator_read_size_fail_threshold:

# Features. Until they are set, views and masks work, with a warning that Cassandra ships without them.

materialized_views_enabled: false # placeholder
# dynamic_data_masking_enabled: false
sasi_indexes_enabled: false
user_defined_functions_enabled: false
# scripted_user_defined_functions_enabled: false
cdc_enabled: false
# use_statements_enabled: true
# use_deterministic_table_id: false

# Cassandra's own default, which ends every TTL by January 2038, is CASSANDRA_4.
storage_compatibility_mode: NONE

# What a statement gets if it names nothing else.

# default_keyspace_rf: 1
# default_secondary_index: legacy_local_table
# default_secondary_index_enabled: true
# default_compaction:
#   class_name: SizeTieredCompactionStrategy
# memtable:
#   configurations:
#     default: {}

# Guardrails. They bind only roles that are not superusers, unless the server has the flag --guardrails-for-all.

# allow_filtering_enabled: true
# alter_table_enabled: true
# collection_size_fail_threshold:
# collection_size_warn_threshold:
# column_value_size_fail_threshold:
# column_value_size_warn_threshold:
# columns_per_table_fail_threshold: -1
# columns_per_table_warn_threshold: -1
# compact_tables_enabled: true
# data_disk_usage_max_disk_size:
# data_disk_usage_percentage_fail_threshold: -1
# data_disk_usage_percentage_warn_threshold: -1
# drop_keyspace_enabled: true
# drop_truncate_table_enabled: true
# fields_per_udt_fail_threshold: -1
# fields_per_udt_warn_threshold: -1
# group_by_enabled: true
# in_select_cartesian_product_fail_threshold: -1
# in_select_cartesian_product_warn_threshold: -1
# intersect_filtering_query_enabled: true
# intersect_filtering_query_warned: true
# items_per_collection_fail_threshold: -1
# items_per_collection_warn_threshold: -1
# keyspaces_fail_threshold: -1
# keyspaces_warn_threshold: -1
# materialized_views_per_table_fail_threshold: -1
# materialized_views_per_table_warn_threshold: -1
# maximum_replication_factor_fail_threshold: -1
# maximum_replication_factor_warn_threshold: -1
# maximum_timestamp_fail_threshold:
# maximum_timestamp_warn_threshold:
# minimum_replication_factor_fail_threshold: -1
# minimum_replication_factor_warn_threshold: -1
# minimum_timestamp_fail_threshold:
# minimum_timestamp_warn_threshold:
# non_partition_restricted_index_query_enabled: true
# page_size_fail_threshold: -1
# page_size_warn_threshold: -1
# partition_keys_in_select_fail_threshold: -1
# partition_keys_in_select_warn_threshold: -1
# partition_size_fail_threshold:
# partition_size_warn_threshold:
# partition_tombstones_fail_threshold: -1
# partition_tombstones_warn_threshold: -1
# read_before_write_list_operations_enabled: true
# read_consistency_levels_disallowed: []
# read_consistency_levels_warned: []
# sai_frozen_term_size_fail_threshold: 8KiB
# sai_frozen_term_size_warn_threshold: 1KiB
# sai_sstable_indexes_per_query_fail_threshold: -1
# sai_sstable_indexes_per_query_warn_threshold: 32
# sai_string_term_size_fail_threshold: 8KiB
# sai_string_term_size_warn_threshold: 1KiB
# sai_vector_term_size_fail_threshold: 32KiB
# sai_vector_term_size_warn_threshold: 16KiB
# secondary_indexes_enabled: true
# secondary_indexes_per_table_fail_threshold: -1
# secondary_indexes_per_table_warn_threshold: -1
# simplestrategy_enabled: true
# table_properties_disallowed: []
# table_properties_ignored: []
# table_properties_warned: []
# tables_fail_threshold: -1
# tables_warn_threshold: -1
# uncompressed_tables_enabled: true
# user_timestamps_enabled: true
# vector_dimensions_fail_threshold: -1
# vector_dimensions_warn_threshold: -1
# vector_type_enabled: true
# write_consistency_levels_disallowed: []
# write_consistency_levels_warned: []
# zero_ttl_on_twcs_enabled: true
# zero_ttl_on_twcs_warned: true
# keyspace_count_warn_threshold: -1
# table_count_warn_threshold: -1

# The names from before Cassandra 4.1. One that you change comes before its newer name above.

enable_materialized_views: false # placeholder
enable_sasi_indexes: false # placeholder
enable_user_defined_functions: false # placeholder
enable_scripted_user_defined_functions: false # placeholder
batch_size_warn_threshold_in_kb: 5 # placeholder
batch_size_fail_threshold_in_kb: 50 # placeholder
commitlog_segment_size_in_mb: 32 # placeholder
commitlog_sync_period_in_ms: 10000 # placeholder
max_hint_window_in_ms: 10800000 # placeholder
request_timeout_in_ms: 10000 # placeholder
read_request_timeout_in_ms: 5000 # placeholder
range_request_timeout_in_ms: 10000 # placeholder
write_request_timeout_in_ms: 2000 # placeholder
counter_write_request_timeout_in_ms: 5000 # placeholder
