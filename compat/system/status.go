package system

import (
	"cmp"
	"crypto/tls"
	"maps"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/cql/guardrail"
	"github.com/cassd/cassd/engine/value"
)

func (s *scan) clients() {
	for _, client := range ask(s.Clients) {
		s.add(clientRow(client))
	}
}

func clientRow(client Client) row {
	address := client.Address.Addr().Unmap()
	// Cassandra asks DNS for the name. A read here never waits on the network.
	hostname := address.String()
	if hostname == "127.0.0.1" || hostname == "::1" {
		hostname = "localhost"
	}
	r := row{
		"address":          value.FromAddr(address),
		"port":             integer(int(client.Address.Port())),
		"connection_stage": text("established"),
		"driver_name":      textOrNull(client.Options["DRIVER_NAME"]),
		"driver_version":   textOrNull(client.Options["DRIVER_VERSION"]),
		"hostname":         text(hostname),
		"keyspace_name":    textOrNull(client.Keyspace),
		"protocol_version": integer(client.ProtocolVersion),
		"request_count":    value.FromInt64(client.Requests),
		"ssl_enabled":      value.FromBool(client.TLS != nil),
	}
	if client.Options != nil {
		r["client_options"], r["connection_stage"] = textMap(client.Options), text("authenticating")
	}
	if client.Ready {
		r["connection_stage"], r["username"] = text("ready"), text(cmp.Or(client.User, "anonymous"))
	}
	if client.TLS != nil {
		r["ssl_cipher_suite"] = text(tls.CipherSuiteName(client.TLS.CipherSuite))
		r["ssl_protocol"] = text(strings.Replace(tls.VersionName(client.TLS.Version), " ", "v", 1))
	}
	return r
}

// settings lists all of Cassandra's, with the values in force.
func (s *scan) settings() {
	settings := map[string]string{}
	maps.Copy(settings, s.Settings)
	if s.Changed != nil {
		maps.Copy(settings, s.Changed())
	}
	if s.Guardrails != nil {
		maps.Copy(settings, s.Guardrails())
	}
	maps.Copy(settings, map[string]string{
		"cluster_name":          s.ClusterName,
		"native_transport_port": strconv.Itoa(int(s.Address.Port())),
		"num_tokens":            strconv.Itoa(len(s.Ring.Local().Tokens)),
		"partitioner":           partitioner,
		"rpc_address":           s.Address.Addr().Unmap().String(),
		"auto_snapshot":         "false",
		"incremental_backups":   "false",
	})
	for name, setting := range config.Listing(settings) {
		r := row{"name": text(name)}
		if setting != nil && *setting != guardrail.Null {
			r["value"] = text(*setting)
		}
		s.add(r)
	}
}
