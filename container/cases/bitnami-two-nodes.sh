# shellcheck shell=bash disable=SC2154
# Only one node of a set-up for Bitnami's image is told to turn logins on, and it need not be the first.
export CASSANDRA_PASSWORD=example CASSANDRA_SEEDS=127.0.0.2,127.0.0.3
node() {
  CASSANDRA_RPC_ADDRESS=127.0.0.$1 CASSD_ADMIN=127.0.0.$1 CASSANDRA_DATA_DIR=/data/$1 log=/tmp/log$1 "${@:2}"
}
asks_for_logins() {
  eventually cqlsh "127.0.0.$1" -u cassandra -p example -e exit
  fails cqlsh "127.0.0.$1" -e exit
  fails cqlsh "127.0.0.$1" -u cassandra -p cassandra -e exit
}

node 2 serve
first=$server
cqlsh 127.0.0.2 -e exit
CASSANDRA_PASSWORD_SEEDER=yes node 3 serve
asks_for_logins 2
asks_for_logins 3
CASSANDRA_PASSWORD=other node 4 refuses 'give every node the same CASSANDRA_PASSWORD'
CASSANDRA_PASSWORD='' node 4 refuses 'only one of the two nodes has a ring secret'
server=$first stop
node 2 serve
asks_for_logins 2

CASSANDRA_PASSWORD=cassandra CASSANDRA_PASSWORD_SEEDER=yes node 5 refuses 'unless it is the default one'
