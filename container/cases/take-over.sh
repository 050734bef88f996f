# shellcheck shell=bash
# A new folder of the host is root's alone. Nothing outside it changes hands.
data=/var/lib/cassandra/data
mkdir -m 700 /private
touch /private/linked /private/named-twice /etc/cassandra/key.pem
chmod 600 /etc/cassandra/key.pem
ln -s /private "$data/folder"
ln -s /private/linked "$data/file"
ln /private/named-twice "$data/"
ln -s /private/linked /var/log/cassandra/system.log
chmod 700 /var/lib/cassandra "$data"
serve
logged 'There will be no system.log'
stop
[ "$(owner /etc/cassandra/key.pem) $(owner /etc/cassandra/cassandra.yaml)" = '999 0' ]

rm -r "$data"
ln -s /private "$data"
refuses 'runs as the user cassandra (999:999)'

# The server's user can edit this file, so it does not decide what is taken over.
rm "$data"
echo 'data_file_directories: [/private]' >> /etc/cassandra/cassandra.yaml
serve
stop
refuses 'runs as the user cassandra (999:999)' cassandra -f --data /private
[ -z "$(find /private ! -user 0)" ]

# Another Cassandra's volume stays as it is.
rm -r "$data"
mkdir -p "$data/system_schema"
chown -R 1001 /var/lib/cassandra
chmod 755 /var/lib/cassandra
refuses "holds Apache Cassandra's own files"
[ -z "$(find /var/lib/cassandra ! -user 1001)" ]
