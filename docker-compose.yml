# One node:    docker compose up --wait
# Three nodes: docker compose --profile ring up --wait node1 node2 node3
x-image: &image
  build: .
  image: cassd

x-ring-node: &ring-node
  <<: *image
  profiles: [ring]
  environment:
    CASSANDRA_SEEDS: node1,node2,node3 # the first founds the ring, and runs the init scripts

services:
  cassandra:
    <<: *image
    ports:
      - "127.0.0.1:9042:9042" # CQL
      - "127.0.0.1:7199:7199" # nodetool, /healthz, /metrics
    volumes:
      - data:/var/lib/cassandra
      - ./container/initdb:/docker-entrypoint-initdb.d:ro

  node1:
    <<: *ring-node
    ports:
      - "127.0.0.1:9043:9042"
      - "127.0.0.1:7200:7199"
    volumes:
      - node1:/var/lib/cassandra
      - ./container/initdb:/docker-entrypoint-initdb.d:ro
  node2:
    <<: *ring-node
    ports:
      - "127.0.0.1:9044:9042"
    volumes:
      - node2:/var/lib/cassandra
  node3:
    <<: *ring-node
    ports:
      - "127.0.0.1:9045:9042"
    volumes:
      - node3:/var/lib/cassandra

volumes:
  data:
  node1:
  node2:
  node3:
