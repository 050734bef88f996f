CREATE KEYSPACE IF NOT EXISTS python_bench WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TABLE IF NOT EXISTS python_bench.items (id int PRIMARY KEY, name text);
