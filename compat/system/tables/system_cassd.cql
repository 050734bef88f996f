CREATE TABLE system_cassd.checkpoints (
    name text PRIMARY KEY, saved_at timestamp
) WITH comment = 'INSERT saves the schema and data under a name, and DELETE drops them (--test-controls)';

CREATE TABLE system_cassd.control (
    name text PRIMARY KEY, value text
) WITH comment = 'set restore to a checkpoint, or advance_clock to a length of time (--test-controls)';

CREATE TABLE system_cassd.faults (
    name text PRIMARY KEY, pattern text, error text, delay text, times int, applied boolean, hits bigint,
    received int, required int, alive int, data_present boolean
) WITH comment = 'errors and delays for the statements that match a pattern (--test-controls)';

CREATE TABLE system_cassd.findings (
    rule text, keyspace_name text, table_name text, statement text, advice text, remedy text, hits bigint,
    PRIMARY KEY (rule, keyspace_name, table_name, statement)
) WITH comment = 'modelling mistakes that the server has seen';
