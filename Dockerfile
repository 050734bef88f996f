# The runtime base needs sh, and bash in /bin or /usr/local/bin. debian:stable-slim will do, for those who need apt-get.
# Nothing is run in it, so building for another architecture needs no emulator.
ARG BUILD_IMAGE=golang:1.26-alpine
ARG RUNTIME_IMAGE=bash:5.2-alpine3.22

FROM $RUNTIME_IMAGE AS base

# The classic builder has no BUILDPLATFORM or TARGETARCH, and builds for its own machine.
FROM --platform=${BUILDPLATFORM:-linux} $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY --from=base / /base/
COPY . .
ARG TARGETARCH
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
      -ldflags "-s -w -X main.release=$VERSION" -o /rootfs/usr/local/bin/cassd ./cmd/cassd \
 && sh container/lay-out.sh /rootfs /base

# There is no USER. As in the official image, the container starts as root, and the server then becomes 999.
FROM base
COPY --from=build /rootfs/ /
ENV PATH=/opt/cassandra/bin:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    CASSD_IN_IMAGE=true \
    CASSANDRA_HOME=/opt/cassandra \
    CASSANDRA_CONF=/etc/cassandra \
    CASSANDRA_CONFIG=/etc/cassandra \
    CASSANDRA_DATA_DIR=/var/lib/cassandra/data \
    CASSANDRA_RPC_ADDRESS=0.0.0.0 \
    CASSANDRA_JMX_PORT_NUMBER=7199
VOLUME /var/lib/cassandra
EXPOSE 9042 7199 7000
# The retries allow five minutes for init scripts. A start period would put off the first check for five seconds.
HEALTHCHECK --interval=2s --timeout=2s --retries=150 CMD cassd health
# The variable tells the script that no wrapper has called it.
ENTRYPOINT ["env", "CASSD_ENTRYPOINT=true", "docker-entrypoint.sh"]
CMD ["cassandra", "-f"]
