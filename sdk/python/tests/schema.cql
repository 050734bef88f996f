CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3};
CREATE TYPE shop.size (width int);
CREATE TABLE shop.items (id int PRIMARY KEY, name text, size frozen<size>);
INSERT INTO shop.items (id, name, size) VALUES (1, 'kettle', {width: 2}) USING TTL 3600;
