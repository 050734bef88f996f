# `cassandra start --patient` adds these, so that Cassandra has time to take a benchmark's load on few cores.
write_request_timeout: 50s
read_request_timeout: 50s
range_request_timeout: 50s
cas_contention_timeout: 50s
native_transport_timeout: 50s
