package operations

import (
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
)

const microsPerSecond = 1e6

// generationOf is the second in which the member was started, or zero if it has not been heard from.
func generationOf(m membership.Member) int64 { return int64(m.Status.Started) / microsPerSecond }

// clientAddressOf is where drivers reach a member.
func (r *run) clientAddressOf(m membership.Member) netip.AddrPort {
	if m.IsLocal && !m.Status.Client.IsValid() {
		return r.Advertised
	}
	return m.Status.Client
}

// gossipInfo gives every value the version of the heartbeat, since each ping carries a node's whole status.
func (r *run) gossipInfo() error {
	for _, m := range r.members {
		heartbeat := int64(m.Status.Stamp-m.Status.Started) / microsPerSecond
		if !r.Has(nodetool.ResolveOption) {
			r.printf("/")
		}
		r.printf("%s\n  generation:%d\n  heartbeat:%d\n", r.nameOf(m), generationOf(m), heartbeat)
		line := func(name string, value any) { r.printf("  %s:%d:%v\n", name, heartbeat, value) }
		address, client, isReady := r.addressOf(m), r.clientAddressOf(m), m.Status.TakesClients()
		if m.IsLocal {
			isReady = r.Serving()
		}
		line("STATUS", r.gossipStatus(m))
		line("LOAD", decimal(float64(m.Status.LoadBytes)))
		line("SCHEMA", m.SchemaVersion)
		line("DC", m.Datacenter)
		line("RACK", m.Rack)
		line("RELEASE_VERSION", system.ReleaseVersion)
		line("INTERNAL_IP", address.Addr())
		if client.IsValid() {
			line("RPC_ADDRESS", client.Addr())
		}
		line("HOST_ID", m.ID)
		line("RPC_READY", isReady)
		line("INTERNAL_ADDRESS_AND_PORT", address)
		if client.IsValid() {
			line("NATIVE_ADDRESS_AND_PORT", client)
		}
		line("STATUS_WITH_PORT", r.gossipStatus(m))
		line("TOKENS", "<hidden>")
	}
	r.printf("\n")
	return nil
}

func (r *run) gossipStatus(m membership.Member) string {
	m.Status.IsFeigningDeath = m.Status.IsFeigningDeath || m.IsLocal && !r.isGossiping()
	return system.GossipStatus(m)
}

// failureDetector works phi out as Cassandra does: the silence, in periods of the heartbeat, over the logarithm of 10.
func (r *run) failureDetector() error {
	r.printf("%10s,%16s\n", "Endpoint", "Phi")
	for _, m := range r.members {
		if !m.Answered.IsZero() {
			r.printf("%10s,%16.8f\n", "/"+r.nameOf(m), float64(time.Since(m.Answered))/float64(membership.PingPeriod)/math.Ln10)
		}
	}
	return nil
}

func (r *run) getSeeds() error {
	own := r.addressOf(r.local()).String()
	remote := slices.DeleteFunc(slices.Clone(r.Seeds), func(seed string) bool { return seed == own })
	switch {
	case len(remote) == 0:
		r.printf("Seed node list does not contain any remote node IPs\n")
		return nil
	case r.Command() == "reloadseeds":
		r.notef("cassd reads its list of seeds only when it starts. A member finds the others without it.")
		r.printf("Updated seed node IP list, excluding the current node's IP: ")
	default:
		r.printf("Current list of seed node IPs, excluding the current node's IP: ")
	}
	r.printf("/%s\n", strings.Join(remote, " /"))
	return nil
}

func (r *run) describeRing() error {
	if err := r.require("keyspace"); err != nil {
		return err
	}
	r.printf("Schema Version:%s\nTokenRange: \n", r.state.SchemaVersion())
	keyspace := r.keyspace(r.Args[0])
	if keyspace == nil {
		return fmt.Errorf("No such keyspace: %s", r.Args[0])
	} else if keyspace.Replication.Strategy == schema.LocalStrategy {
		return fmt.Errorf("There is no ring for the keyspace: %s", keyspace.Name)
	}
	tokens := r.Ring.Tokens()
	for i, virtual := range tokens {
		var names, clients, details []string
		for _, replica := range tokens.Replicas(virtual.Token, keyspace.Replication) {
			m := r.memberOf(replica)
			client := r.clientAddressOf(m).Addr().String()
			if r.Has(nodetool.PrintPortOption) {
				client = r.clientAddressOf(m).String()
			}
			names, clients = append(names, r.nameOf(m)), append(clients, client)
			details = append(details, fmt.Sprintf("EndpointDetails(host:%s, datacenter:%s, rack:%s)", r.nameOf(m), m.Datacenter, m.Rack))
		}
		r.printf("\tTokenRange(start_token:%d, end_token:%d, endpoints:[%s], rpc_endpoints:[%s], endpoint_details:[%s])\n",
			tokens[(i+len(tokens)-1)%len(tokens)].Token, virtual.Token,
			strings.Join(names, ", "), strings.Join(clients, ", "), strings.Join(details, ", "))
	}
	return nil
}
