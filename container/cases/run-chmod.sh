# shellcheck shell=bash
# RUN in a derived Dockerfile, on a file that COPY gave to root. The official image builds as root.
chmod +x /case.sh
chown cassandra:cassandra /case.sh
[ "$(stat -c %u:%g /case.sh)" = 999:999 ]
