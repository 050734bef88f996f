# The runtime base needs sh, wget, and bash at /usr/local/bin/bash. Nothing is run in it, so building for another
# architecture needs no emulator.
ARG BUILD_IMAGE=golang:1.26-alpine
ARG RUNTIME_IMAGE=bash:5.2-alpine3.22

FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X main.release=$VERSION" -o /rootfs/usr/local/bin/cassd ./cmd/cassd \
 && sh container/lay-out.sh /rootfs

FROM $RUNTIME_IMAGE
COPY --from=build /rootfs/ /
ENV PATH=/opt/cassandra/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    CASSANDRA_CONF=/etc/cassandra \
    CASSANDRA_DATA_DIR=/var/lib/cassandra/data \
    CASSANDRA_RPC_ADDRESS=0.0.0.0 \
    CASSANDRA_JMX_PORT_NUMBER=7199 \
    CASSD_INIT=/docker-entrypoint-initdb.d
USER 999:999
VOLUME /var/lib/cassandra
EXPOSE 9042 7199 7000
# The retries allow five minutes for init scripts. A start period would put off the first check for five seconds.
HEALTHCHECK --interval=2s --timeout=2s --retries=150 \
  CMD wget -q -Y off -O /dev/null "http://127.0.0.1:$CASSANDRA_JMX_PORT_NUMBER/healthz"
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["cassandra", "-f"]
