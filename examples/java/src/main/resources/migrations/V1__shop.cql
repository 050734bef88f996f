CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'eu-west': 3};

CREATE TABLE shop.carts (customer text, item text, PRIMARY KEY (customer, item));
