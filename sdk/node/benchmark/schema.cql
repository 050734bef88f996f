CREATE KEYSPACE cassd_node_bench WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TABLE cassd_node_bench.orders (customer int, id int, item text, PRIMARY KEY (customer, id));
