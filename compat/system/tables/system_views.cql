CREATE TABLE system_views.batch_metrics (
    name text PRIMARY KEY, max bigint, p50th double, p999th double, p99th double
) WITH comment = 'partitions in a batch, by its kind';

CREATE TABLE system_views.caches (
    name text PRIMARY KEY, capacity_bytes bigint, entry_count int, hit_count bigint, hit_ratio double,
    recent_hit_rate_per_second bigint, recent_request_rate_per_second bigint, request_count bigint, size_bytes bigint
) WITH comment = 'the size and the hits of each cache';

CREATE TABLE system_views.cidr_filtering_metrics_counts (
    name text PRIMARY KEY, value bigint
) WITH comment = 'logins let in or refused by their network';

CREATE TABLE system_views.cidr_filtering_metrics_latencies (
    name text PRIMARY KEY, max double, p50th double, p95th double, p999th double, p99th double
) WITH comment = 'the time taken to judge logins by their network';

CREATE TABLE system_views.clients (
    address inet, port int, client_options frozen<map<text, text>>, connection_stage text, driver_name text,
    driver_version text, hostname text, keyspace_name text, protocol_version int, request_count bigint,
    ssl_cipher_suite text, ssl_enabled boolean, ssl_protocol text, username text,
    PRIMARY KEY (address, port)
) WITH comment = 'currently connected clients';

CREATE TABLE system_views.coordinator_read_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.coordinator_scan_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.coordinator_write_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.cql_metrics (
    name text PRIMARY KEY, value double
) WITH comment = 'counts of statements';

CREATE TABLE system_views.credentials_cache_keys (
    role text PRIMARY KEY
) WITH comment = 'roles whose password is cached';

CREATE TABLE system_views.disk_usage (
    keyspace_name text, table_name text, mebibytes bigint,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.gossip_info (
    address inet, port int, dc text, dc_version int, disk_usage text, disk_usage_version int, generation int,
    heartbeat int, host_id text, host_id_version int, hostname text, index_status text, index_status_version int,
    internal_address_and_port text, internal_address_and_port_version int, internal_ip text, internal_ip_version int,
    load text, load_version int, native_address_and_port text, native_address_and_port_version int, net_version text,
    net_version_version int, rack text, rack_version int, release_version text, release_version_version int,
    removal_coordinator text, removal_coordinator_version int, rpc_address text, rpc_address_version int,
    rpc_ready text, rpc_ready_version int, "schema" text, schema_version int, severity text, severity_version int,
    sstable_versions text, sstable_versions_version int, status text, status_version int, status_with_port text,
    status_with_port_version int, tokens_version int, x1 text, x10 text, x10_version int, x1_version int, x2 text,
    x2_version int, x3 text, x3_version int, x4 text, x4_version int, x5 text, x5_version int, x6 text,
    x6_version int, x7 text, x7_version int, x8 text, x8_version int, x9 text, x9_version int, x_11_padding text,
    x_11_padding_version int,
    PRIMARY KEY (address, port)
) WITH comment = 'what this node knows of each member';

CREATE TABLE system_views.internode_inbound (
    address inet, port int, dc text, rack text, corrupt_frames_recovered bigint, corrupt_frames_unrecovered bigint,
    error_bytes bigint, error_count bigint, expired_bytes bigint, expired_count bigint, processed_bytes bigint,
    processed_count bigint, received_bytes bigint, received_count bigint, scheduled_bytes bigint,
    scheduled_count bigint, throttled_count bigint, throttled_nanos bigint, using_bytes bigint,
    using_reserve_bytes bigint,
    PRIMARY KEY ((address, port), dc, rack)
);

CREATE TABLE system_views.internode_outbound (
    address inet, port int, dc text, rack text, active_connections bigint, connection_attempts bigint,
    error_bytes bigint, error_count bigint, expired_bytes bigint, expired_count bigint, overload_bytes bigint,
    overload_count bigint, pending_bytes bigint, pending_count bigint, sent_bytes bigint, sent_count bigint,
    successful_connection_attempts bigint, using_bytes bigint, using_reserve_bytes bigint,
    PRIMARY KEY ((address, port), dc, rack)
);

CREATE TABLE system_views.jmx_permissions_cache_keys (
    role text PRIMARY KEY
) WITH comment = 'roles whose JMX permissions are cached';

CREATE TABLE system_views.local_read_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.local_scan_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.local_write_latency (
    keyspace_name text, table_name text, count bigint, max_ms double, p50th_ms double, p99th_ms double,
    per_second double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.max_partition_size (
    keyspace_name text, table_name text, mebibytes bigint,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.max_sstable_duration (
    keyspace_name text, table_name text, max_sstable_duration bigint,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.max_sstable_size (
    keyspace_name text, table_name text, mebibytes bigint,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.network_permissions_cache_keys (
    role text PRIMARY KEY
) WITH comment = 'roles whose datacenters are cached';

CREATE TABLE system_views.pending_hints (
    host_id uuid PRIMARY KEY, address inet, dc text, files int, newest timestamp, oldest timestamp, port int,
    rack text, status text
) WITH comment = 'members for which this node holds writes';

CREATE TABLE system_views.permissions_cache_keys (
    role text, resource text,
    PRIMARY KEY ((role, resource))
) WITH comment = 'roles and resources whose permissions are cached';

CREATE TABLE system_views.queries (
    thread_id text PRIMARY KEY, queued_micros bigint, running_micros bigint, task text
) WITH comment = 'statements that are running now';

CREATE TABLE system_views.repair_jobs (
    id uuid PRIMARY KEY, completed boolean, duration_millis bigint, failure_cause text, keyspace_name text,
    last_updated_at timestamp, participants frozen<list<text>>, ranges frozen<list<text>>, repair_id timeuuid,
    session_id timeuuid, state_failure_timestamp timestamp, state_init_timestamp timestamp,
    state_skipped_timestamp timestamp, state_snapshot_complete_timestamp timestamp,
    state_snapshot_start_timestamp timestamp, state_start_timestamp timestamp, state_stream_start_timestamp timestamp,
    state_success_timestamp timestamp, state_validation_complete_timestamp timestamp,
    state_validation_start_timestamp timestamp, status text, success_message text, table_name text
) WITH comment = 'the work of a repair on one table';

CREATE TABLE system_views.repair_participates (
    id timeuuid PRIMARY KEY, completed boolean, duration_millis bigint, failure_cause text, global boolean,
    incremental boolean, initiator text, last_updated_at timestamp, preview_kind text, ranges frozen<list<text>>,
    repaired_at timestamp, state_failure_timestamp timestamp, state_init_timestamp timestamp,
    state_skipped_timestamp timestamp, state_success_timestamp timestamp, success_message text,
    tables frozen<set<text>>, validations frozen<set<uuid>>
) WITH comment = 'repairs in which this node has a part';

CREATE TABLE system_views.repair_sessions (
    id timeuuid PRIMARY KEY, completed boolean, duration_millis bigint, failure_cause text, jobs frozen<set<uuid>>,
    keyspace_name text, last_updated_at timestamp, participants frozen<list<text>>, ranges frozen<list<text>>,
    repair_id timeuuid, state_failure_timestamp timestamp, state_init_timestamp timestamp,
    state_jobs_start_timestamp timestamp, state_skipped_timestamp timestamp, state_start_timestamp timestamp,
    state_success_timestamp timestamp, status text, success_message text, table_names frozen<list<text>>
) WITH comment = 'the work of a repair on some ranges';

CREATE TABLE system_views.repair_validations (
    id uuid PRIMARY KEY, bytes_read bigint, completed boolean, duration_millis bigint, estimated_partitions bigint,
    estimated_total_bytes bigint, failure_cause text, initiator text, keyspace_name text, last_updated_at timestamp,
    partitions_processed bigint, progress_percentage float, ranges frozen<list<text>>, repair_id timeuuid,
    session_id timeuuid, state_accept_timestamp timestamp, state_failure_timestamp timestamp,
    state_init_timestamp timestamp, state_sending_trees_timestamp timestamp, state_skipped_timestamp timestamp,
    state_start_timestamp timestamp, state_success_timestamp timestamp, status text, success_message text,
    table_name text
) WITH comment = 'comparisons made for repairs';

CREATE TABLE system_views.repairs (
    id timeuuid PRIMARY KEY, command_id int, completed boolean, duration_millis bigint, failure_cause text,
    keyspace_name text, last_updated_at timestamp, options_column_families frozen<set<text>>,
    options_data_centers frozen<set<text>>, options_force_repair boolean, options_hosts frozen<set<text>>,
    options_ignore_unreplicated_keyspaces boolean, options_incremental boolean, options_job_threads int,
    options_optimise_streams boolean, options_parallelism text, options_preview_kind text,
    options_primary_range boolean, options_pull_repair boolean, options_ranges frozen<set<text>>,
    options_subrange_repair boolean, options_trace boolean, participants frozen<list<text>>,
    ranges frozen<list<frozen<list<text>>>>, sessions frozen<set<timeuuid>>, state_failure_timestamp timestamp,
    state_init_timestamp timestamp, state_prepare_complete_timestamp timestamp,
    state_prepare_start_timestamp timestamp, state_repair_complete_timestamp timestamp,
    state_repair_start_timestamp timestamp, state_setup_timestamp timestamp, state_skipped_timestamp timestamp,
    state_start_timestamp timestamp, state_success_timestamp timestamp, status text, success_message text,
    table_names frozen<list<text>>, type text, unfiltered_ranges frozen<list<frozen<list<text>>>>
) WITH comment = 'repairs that this node leads';

CREATE TABLE system_views.roles_cache_keys (
    role text PRIMARY KEY
) WITH comment = 'roles that are cached';

CREATE TABLE system_views.rows_per_read (
    keyspace_name text, table_name text, count bigint, max double, p50th double, p99th double,
    PRIMARY KEY ((keyspace_name, table_name))
);

CREATE TABLE system_views.sai_column_indexes (
    keyspace_name text, index_name text, analyzer text, column_name text, is_building boolean, is_queryable boolean,
    is_string boolean, table_name text,
    PRIMARY KEY (keyspace_name, index_name)
) WITH comment = 'the state of each storage-attached index';

CREATE TABLE system_views.sai_sstable_index_segments (
    keyspace_name text, index_name text, sstable_name text, segment_row_id_offset bigint, cell_count bigint,
    column_name text, component_metadata frozen<map<text, frozen<map<text, text>>>>, end_token text,
    max_sstable_row_id bigint, max_term text, min_sstable_row_id bigint, min_term text, start_token text,
    table_name text,
    PRIMARY KEY (keyspace_name, index_name, sstable_name, segment_row_id_offset)
) WITH comment = 'parts of the files of storage-attached indexes';

CREATE TABLE system_views.sai_sstable_indexes (
    keyspace_name text, index_name text, sstable_name text, cell_count bigint, column_name text, end_token text,
    format_version text, max_row_id bigint, min_row_id bigint, per_column_disk_size bigint,
    per_table_disk_size bigint, start_token text, table_name text,
    PRIMARY KEY (keyspace_name, index_name, sstable_name)
) WITH comment = 'files of storage-attached indexes';

CREATE TABLE system_views.settings (
    name text PRIMARY KEY, value text
) WITH comment = 'current settings';

CREATE TABLE system_views.snapshots (
    name text, keyspace_name text, table_name text, created_at timestamp, ephemeral boolean, expires_at timestamp,
    size_on_disk bigint, true_size bigint,
    PRIMARY KEY (name, keyspace_name, table_name)
) WITH comment = 'the tables in each snapshot';

CREATE TABLE system_views.sstable_tasks (
    keyspace_name text, table_name text, task_id timeuuid, completion_ratio double, kind text, progress bigint,
    sstables int, target_directory text, total bigint, total_compressed bigint, unit text,
    PRIMARY KEY (keyspace_name, table_name, task_id)
) WITH comment = 'work under way on data files';

CREATE TABLE system_views.streaming (
    id timeuuid PRIMARY KEY, bytes_received bigint, bytes_sent bigint, bytes_to_receive bigint, bytes_to_send bigint,
    duration_millis bigint, failure_cause text, files_received bigint, files_sent bigint, files_to_receive bigint,
    files_to_send bigint, follower boolean, last_updated_at timestamp, operation text, peers frozen<list<text>>,
    progress_percentage float, status text, status_failure_timestamp timestamp, status_init_timestamp timestamp,
    status_start_timestamp timestamp, status_success_timestamp timestamp, success_message text
);

CREATE TABLE system_views.system_logs (
    timestamp timestamp, order_in_millisecond int, level text, logger text, message text,
    PRIMARY KEY (timestamp, order_in_millisecond)
) WITH comment = 'recent lines of the log';

CREATE TABLE system_views.system_properties (
    name text PRIMARY KEY, value text
) WITH comment = 'properties of the Java machine';

CREATE TABLE system_views.thread_pools (
    name text PRIMARY KEY, active_tasks int, active_tasks_limit int, blocked_tasks bigint,
    blocked_tasks_all_time bigint, completed_tasks bigint, pending_tasks int
);

CREATE TABLE system_views.tombstones_per_read (
    keyspace_name text, table_name text, count bigint, max double, p50th double, p99th double,
    PRIMARY KEY ((keyspace_name, table_name))
);
