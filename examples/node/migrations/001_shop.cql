CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 3};

CREATE TABLE shop.carts (customer text, item text, PRIMARY KEY (customer, item)) WITH default_time_to_live = 86400;
