package proxy

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/ring/placement"
)

// topology is the cluster's members at one time. Only its cache changes.
type topology struct {
	datacenter    string
	all           []*node // local, and then remote
	local, remote []*node
	followed      *node
	byID          map[uuid.UUID]*node
	tokens        placement.TokenMap // empty unless the partitioner is Murmur3

	mutex    sync.RWMutex
	replicas map[tokenRange][]*node // the local ones
}

type tokenRange struct {
	keyspace *schema.Keyspace
	index    int
}

// maxCachedRanges bounds the cache of replicas, which is emptied when it is full.
const maxCachedRanges = 1 << 16

func (t *topology) localReplicas(keyspace *schema.Keyspace, token mutation.Token) []*node {
	if keyspace == nil || len(t.tokens) == 0 {
		return nil
	}
	key := tokenRange{keyspace, t.tokens.Find(token)}
	t.mutex.RLock()
	replicas, known := t.replicas[key]
	t.mutex.RUnlock()
	if known {
		return replicas
	}
	for _, replica := range t.tokens.Replicas(token, keyspace.Replication) {
		if replica.Datacenter == t.datacenter {
			replicas = append(replicas, t.byID[replica.ID])
		}
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if len(t.replicas) >= maxCachedRanges {
		clear(t.replicas)
	}
	t.replicas[key] = replicas
	return replicas
}

// readMembers replaces the topology. The followed node keeps the address at which it was reached, which may be a tunnel's.
func (c *control) readMembers() error {
	peers, err := c.query("SELECT * FROM system.peers_v2")
	if err != nil {
		return fmt.Errorf("cannot list the peers of %s (the proxy needs Cassandra 4.0 or later): %w", c.address, err)
	}
	local, old := *c.local.Load(), c.topology.Load()
	next := &topology{
		datacenter: cmp.Or(c.config.Datacenter, old.datacenter, string(local["data_center"])),
		byID:       map[uuid.UUID]*node{}, replicas: map[tokenRange][]*node{},
	}
	var members []*placement.Node
	named := sync.OnceValue(c.resolveContactPoints)
	for i, described := range append([]row{local}, peers...) {
		member, address := memberOf(described), c.address
		if i > 0 {
			address = peerAddress(described)
		}
		if member.ID == uuid.Nil || next.byID[member.ID] != nil {
			continue
		}
		n := old.byID[member.ID]
		unvouched := i > 0 && !c.vouchesFor(address, local) && !slices.Contains(named(), address)
		if n == nil || n.address != address && (i == 0 || !n.isUp() || !slices.Contains(c.config.ContactPoints, n.address)) ||
			n.address == address && n.unvouched != unvouched {
			n = &node{id: member.ID, address: address, unvouched: unvouched}
			if unvouched {
				c.logger.Warn("A peer is not used, since the cluster is reached at another address than it gives for itself, and "+
					"whatever listens at the peer's would be sent passwords; name it in --to, or use --to-tls", "node", address)
			}
		}
		next.byID[n.id], members = n, append(members, member)
		if member.Datacenter == next.datacenter {
			next.local = append(next.local, n)
		} else {
			next.remote = append(next.remote, n)
		}
	}
	next.followed = next.byID[memberOf(local).ID]
	if next.followed == nil {
		return fmt.Errorf("%s has no host_id", c.address)
	}
	if len(next.local) == 0 {
		return errNoSuchDatacenter(next.datacenter, members)
	}
	next.all = slices.Concat(next.local, next.remote)
	if strings.HasSuffix(string(local["partitioner"]), "Murmur3Partitioner") {
		next.tokens = placement.NewTokenMap(members)
	}
	next.followed.markUp(c.logger)
	c.topology.Store(next)
	c.membersRead = time.Now()
	c.probe()
	return nil
}

// vouchesFor reports whether a peer's address may be dialled though the user did not give it. A node names itself only after
// a login, so without TLS the cluster's addresses must mean here what they mean there. Behind a tunnel or a mapped port they
// do not, and then the followed node is not at the address that it gives for itself.
func (c *control) vouchesFor(address string, local row) bool {
	return !c.loggedIn || c.config.TLS != nil || c.sharesNetwork(address, local)
}

func (c *control) sharesNetwork(address string, local row) bool {
	reached, isTCP := c.conn.RemoteAddr().(*net.TCPAddr)
	if !isTCP || local["rpc_port"] != nil && int(value.ToInt32(local["rpc_port"])) != reached.Port {
		return false
	}
	// Both ends of a tunnel can be the same port on loopback.
	if host, _, _ := net.SplitHostPort(address); reached.IP.IsLoopback() && !net.ParseIP(host).IsLoopback() {
		return false
	}
	return reached.IP.Equal(local["rpc_address"]) || reached.IP.Equal(local["broadcast_address"])
}

func (c *control) resolveContactPoints() (addresses []string) {
	ctx, cancel := context.WithTimeout(c.context, connectTimeout)
	defer cancel()
	for _, point := range c.config.ContactPoints {
		host, port, _ := net.SplitHostPort(point)
		found, _ := net.DefaultResolver.LookupHost(ctx, host) // A name that cannot be resolved vouches for nothing.
		for _, ip := range found {
			addresses = append(addresses, net.JoinHostPort(ip, port))
		}
	}
	return addresses
}

func errNoSuchDatacenter(wanted string, members []*placement.Node) error {
	var names []string
	for _, member := range members {
		names = append(names, member.Datacenter)
	}
	slices.Sort(names)
	return fmt.Errorf("it has no node in datacenter %q, only in %q: set --dc to one of those", wanted, slices.Compact(names))
}

// memberOf reads a row of system.local or system.peers_v2. The ID is nil for a peer that is not yet fully known.
func memberOf(described row) *placement.Node {
	member := &placement.Node{Datacenter: string(described["data_center"]), Rack: string(described["rack"])}
	member.ID, _ = uuid.FromBytes(described["host_id"])
	for _, text := range described.texts("tokens", textSet) {
		if token, err := strconv.ParseInt(text, 10, 64); err == nil {
			member.Tokens = append(member.Tokens, mutation.Token(token))
		}
	}
	return member
}

func peerAddress(peer row) string {
	host := net.IP(peer["native_address"])
	if host == nil || host.IsUnspecified() {
		host = peer["peer"]
	}
	return joinAddress(host, int(value.ToInt32(peer["native_port"])))
}

func joinAddress(host net.IP, port int) string {
	return net.JoinHostPort(host.String(), strconv.Itoa(port))
}
