# shellcheck shell=bash
# The edits that derived images make, by the names of 5.0 and of earlier releases.
yaml=/etc/cassandra/cassandra.yaml
setting() { prints "^ *$2\$" cqlsh -u cassandra -p cassandra -e "SELECT value FROM system_views.settings WHERE name = '$1'"; }

CASSANDRA_CONF='' serve
cqlsh -e 'SELECT * FROM system_views.settings' > /tmp/without
stop
serve
fails logged 'no effect'
fails logged WARN
cqlsh -e 'SELECT * FROM system_views.settings' | diff -b -U 0 /tmp/without -
stop

sed -i -e 's/^authenticator: AllowAllAuthenticator$/authenticator: PasswordAuthenticator/' \
  -e 's/materialized_views_enabled: false/materialized_views_enabled: true/' \
  -e 's/batch_size_fail_threshold_in_kb:.*/batch_size_fail_threshold_in_kb: 200/' \
  -e 's/^batch_size_warn_threshold:.*/batch_size_warn_threshold: 64KiB/' \
  -e 's/SimpleSnitch/GossipingPropertyFileSnitch/g' -e 's/^num_tokens: 16/num_tokens: 1/' "$yaml"
serve cassandra -f --memory
fails cqlsh -e exit
setting batch_size_fail_threshold 200KiB
setting batch_size_warn_threshold 64KiB
prints 'Datacenter: dc1' nodetool status
prints '^UN .* 1  ' nodetool status
stop

sed -i '/^client_encryption_options:/,/^[a-z]/s/enabled: false/enabled: true/' "$yaml"
grep -A3 '^client_encryption_options:' "$yaml" | grep 'enabled: true'
refuses 'client encryption is enabled, but the keystore "conf/.keystore"'
