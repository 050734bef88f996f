CREATE TABLE system_distributed.parent_repair_history (
    parent_id timeuuid PRIMARY KEY, exception_message text, exception_stacktrace text, finished_at timestamp,
    keyspace_name text, started_at timestamp, columnfamily_names set<text>, options map<text, text>,
    requested_ranges set<text>, successful_ranges set<text>
) WITH comment = 'repairs that were asked for'
    AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': '1', 'compaction_window_unit': 'DAYS'}
    AND default_time_to_live = 2592000;

CREATE TABLE system_distributed.partition_denylist (
    ks_name text, table_name text, key blob,
    PRIMARY KEY ((ks_name, table_name), key)
) WITH comment = 'partitions that are closed to requests';

CREATE TABLE system_distributed.repair_history (
    keyspace_name text, columnfamily_name text, id timeuuid, coordinator inet, coordinator_port int,
    exception_message text, exception_stacktrace text, finished_at timestamp, parent_id timeuuid, range_begin text,
    range_end text, started_at timestamp, status text, participants set<inet>, participants_v2 set<text>,
    PRIMARY KEY ((keyspace_name, columnfamily_name), id)
) WITH comment = 'repairs of each table and range'
    AND compaction = {'class': 'TimeWindowCompactionStrategy', 'compaction_window_size': '1', 'compaction_window_unit': 'DAYS'}
    AND default_time_to_live = 2592000;

CREATE TABLE system_distributed.view_build_status (
    keyspace_name text, view_name text, host_id uuid, status text,
    PRIMARY KEY ((keyspace_name, view_name), host_id)
) WITH comment = 'Materialized View build status';
