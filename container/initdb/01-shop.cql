-- Scripts in this folder run once, in the order of their names, when the volume is new.
CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 1};

-- Orders are kept for two years, so that no customer's partition grows for ever.
CREATE TABLE shop.orders (
    customer text,
    placed timestamp,
    total decimal,
    PRIMARY KEY (customer, placed)
) WITH CLUSTERING ORDER BY (placed DESC) AND default_time_to_live = 63072000;

INSERT INTO shop.orders (customer, placed, total) VALUES ('c-1001', '2026-01-15 09:30:00+0000', 42.50);
