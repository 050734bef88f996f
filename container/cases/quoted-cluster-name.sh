# shellcheck shell=bash disable=SC2089,SC2090
# A compose list keeps the quotes; the official image pastes the value into YAML, which drops them.
export CASSANDRA_CLUSTER_NAME="'demo'"
serve
prints '^Cluster: demo$' cqlsh -e 'DESCRIBE CLUSTER'
