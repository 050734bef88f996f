CREATE KEYSPACE production WITH replication = {'class': 'NetworkTopologyStrategy', 'datacenter1': 3, 'us-east': 2};
CREATE TABLE production.stock (item text PRIMARY KEY);
