CREATE TABLE system_virtual_schema.columns (
    keyspace_name text, table_name text, column_name text, clustering_order text, column_name_bytes blob, kind text,
    position int, type text,
    PRIMARY KEY (keyspace_name, table_name, column_name)
) WITH comment = 'virtual column definitions';

CREATE TABLE system_virtual_schema.keyspaces (
    keyspace_name text PRIMARY KEY
) WITH comment = 'virtual keyspace definitions';

CREATE TABLE system_virtual_schema.tables (
    keyspace_name text, table_name text, comment text,
    PRIMARY KEY (keyspace_name, table_name)
) WITH comment = 'virtual table definitions';
