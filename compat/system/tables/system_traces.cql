CREATE TABLE system_traces.events (
    session_id uuid, event_id timeuuid, activity text, source inet, source_elapsed int, source_port int,
    thread text,
    PRIMARY KEY (session_id, event_id)
) WITH comment = 'tracing events';

CREATE TABLE system_traces.sessions (
    session_id uuid PRIMARY KEY, client inet, command text, coordinator inet, coordinator_port int, duration int,
    request text, started_at timestamp, parameters map<text, text>
) WITH comment = 'tracing sessions';
