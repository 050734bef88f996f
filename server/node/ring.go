package node

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/frontend"
	"github.com/cassd/cassd/internal/pemfile"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/rpc"
)

// RingConfig says how a node reaches the other members of its ring. The zero value leaves a new node alone.
type RingConfig struct {
	// Seeds are each HOST or HOST:PORT.
	Seeds []string
	// Port is the ring port, on CQL's host. It defaults to 7000, or to a free one if CQL's port is picked too.
	Port string
	// Advertise is the host at which other nodes reach this one. The default is CQL's, or if that is every interface,
	// the address from which the node reaches its seeds.
	Advertise string
	// Replace is the HOST or HOST:PORT of a dead member whose place a new node takes.
	Replace string
	Secret  []byte
	// Password, which the nodes of a set-up for Bitnami's image share, guards the ring port if nothing else does.
	Password string
	// TLS makes the nodes check each other's certificates. It needs all three files.
	TLS TLSFiles
	// GuardAskedBy names a setting that forbids the ring port to open with neither of those.
	GuardAskedBy string

	// Network, if set, takes the place of the ring port, and the node is known on it by Address.
	Network rpc.Network
	Address netip.AddrPort

	successor string // of a node that is started again to join another ring
	// meetLogins is told when a member, or a node that would be one, has logins that this node lacks.
	meetLogins func(kind string)
}

// IsGuarded reports whether a stranger is kept off the ring port, if the node has logins.
func (c *RingConfig) IsGuarded() bool {
	return len(c.Secret) > 0 || c.Password != "" || c.TLS != (TLSFiles{})
}

// withPort adds the usual ring port, which like Cassandra's is taken to be the same on every node.
func (c *RingConfig) withPort(host string) string {
	if _, _, err := net.SplitHostPort(host); err == nil {
		return host
	}
	if address, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
		host = address.String()
	}
	if c.Port == "" || c.Port == "0" {
		return net.JoinHostPort(host, strconv.Itoa(ring.DefaultPort))
	}
	return net.JoinHostPort(host, c.Port)
}

func (c *RingConfig) seedsWithPorts() (seeds []string) {
	for _, seed := range c.Seeds {
		seeds = append(seeds, c.withPort(seed))
	}
	return seeds
}

// SharesMachine reports whether the node is on a loopback address and has seeds other than itself.
func (c Config) SharesMachine() bool {
	host, _, _ := net.SplitHostPort(c.Listen)
	address, _ := netip.ParseAddr(host)
	isOther := func(seed string) bool { return c.Ring.withPort(seed) != c.Ring.withPort(host) }
	return address.IsLoopback() && slices.ContainsFunc(c.Ring.Seeds, isOther)
}

func (n *Node) openRing(ctx context.Context, config Config) (*ring.Ring, error) {
	settings := ring.Config{
		Store: engine.Config{
			Dir:             config.Dir,
			Memory:          config.Memory,
			MemoryBytes:     config.memoryBytes(),
			Disk:            config.Disk,
			SyncEveryCommit: config.SyncEveryCommit,
			CacheBytes:      config.CacheBytes,
			Provisional:     config.Init != nil,
			Clock:           config.Clock,
			Logger:          config.Logger,
		},
		Datacenter:      cmp.Or(config.Datacenter, DefaultDatacenter),
		IsUnplaced:      config.Datacenter == "",
		Rack:            config.Rack,
		Address:         reportedAddress(config.Listen),
		Tokens:          config.Tokens,
		Hints:           config.Hints,
		TokenCount:      config.TokenCount,
		SystemKeyspaces: system.Keyspaces(),
		AnyReplication:  config.AnyReplication,
	}
	settings.Listen = func(hasRing func() bool) (rpc.Network, netip.AddrPort, error) {
		if config.Ring.Network != nil {
			return config.Ring.Network, config.Ring.Address, nil
		}
		return n.openRingPort(config, hasRing)
	}
	settings.Successor = config.Ring.successor
	if config.Ring.Network == nil {
		useSystemNetwork(&settings, config)
	}
	settings.Seeds = config.Ring.seedsWithPorts()
	if config.Ring.Replace != "" {
		if len(settings.Seeds) == 0 {
			return nil, errors.New("a node that replaces another needs --seeds")
		}
		dead, err := net.ResolveTCPAddr("tcp", config.Ring.withPort(config.Ring.Replace))
		if err != nil {
			return nil, fmt.Errorf("cannot resolve %s, the node to replace: %w", config.Ring.Replace, err)
		}
		settings.Replace = frontend.AddressOf(dead)
	}
	return ring.Open(ctx, settings)
}

func (n *Node) openRingPort(config Config, hasRing func() bool) (_ rpc.Network, advertised netip.AddrPort, err error) {
	if (config.Auth || n.needsCertificates(config)) && !config.Ring.IsGuarded() {
		return nil, advertised, errors.New("clients must log in or show a certificate, and the ring port would be a way round that: " +
			"give every node the same --ring-secret-file, or --ring-cert, --ring-key and --ring-ca for mutual TLS. " +
			"With logins alone, the same CASSANDRA_PASSWORD on every node will do, unless it is the default one")
	}
	if config.Ring.GuardAskedBy != "" && !config.Ring.IsGuarded() {
		return nil, advertised, fmt.Errorf("%s: it asks that only known nodes join, and cassd checks that in its own way: "+
			"give every node the same --ring-secret-file, or --ring-cert, --ring-key and --ring-ca", config.Ring.GuardAskedBy)
	}
	credentials, err := config.Ring.credentials(config.ClusterName)
	if err != nil {
		return nil, advertised, err
	}
	credentials.Logins, credentials.MeetLogins = config.kindOfLogins(), config.Ring.meetLogins
	guard, err := rpc.NewGuard(credentials, hasRing, config.Logger)
	if err != nil {
		return nil, advertised, err
	}
	host, clientPort, _ := net.SplitHostPort(config.Listen)
	port := strconv.Itoa(ring.DefaultPort)
	if clientPort == "0" {
		port = "0"
	}
	address := net.JoinHostPort(host, cmp.Or(config.Ring.Port, port))
	listener, err := listen(address)
	if err != nil {
		return nil, advertised, fmt.Errorf("cannot open the ring port on %s (--ring-port moves it): %w", address, err)
	}
	bound := frontend.AddressOf(listener.Addr())
	own := reachable(bound.Addr())
	if config.Ring.Advertise != "" {
		if own, err = resolve(config.Ring.Advertise); err != nil {
			return nil, advertised, errors.Join(fmt.Errorf("cannot resolve the broadcast_address: %w", err), listener.Close())
		}
	}
	advertised = netip.AddrPortFrom(own, bound.Port())
	config.Logger.Info("Ring port open", "address", advertised)
	return rpc.NewTCP(listener, guard), advertised, nil
}

// passwordRounds slows down guesses at the password from a proof that a node has sent to a false seed. It adds about 10 ms to a start.
const passwordRounds = 50_000

func (c *RingConfig) credentials(clusterName string) (credentials rpc.Credentials, err error) {
	credentials = rpc.Credentials{ClusterName: clusterName, Secret: c.Secret}
	if c.TLS == (TLSFiles{}) {
		if len(c.Secret) == 0 && c.Password != "" {
			credentials.IsFromPassword = true
			credentials.Secret, err = pbkdf2.Key(sha256.New, c.Password, []byte("cassd ring"), passwordRounds, sha256.Size)
		}
		return credentials, err
	}
	if c.TLS.Certificate == "" || c.TLS.Key == "" || c.TLS.ClientCA == "" {
		return credentials, errors.New("mutual TLS between nodes needs --ring-cert, --ring-key and --ring-ca")
	}
	certificate, err := pemfile.KeyPair(c.TLS.Certificate, c.TLS.Key)
	if err != nil {
		return credentials, fmt.Errorf("cannot load the ring certificate %s with the key %s: %w", c.TLS.Certificate, c.TLS.Key, err)
	}
	credentials.Certificate = &certificate
	credentials.Authorities, err = pemfile.Authorities(c.TLS.ClientCA)
	if err != nil {
		return credentials, fmt.Errorf("cannot load the ring CA: %w", err)
	}
	return credentials, nil
}

// RingAddr returns the address by which the ring knows a node that is no proxy.
func (n *Node) RingAddr() netip.AddrPort {
	if address := n.ring.Cluster().Address(); address.IsValid() {
		return address
	}
	return netip.AddrPortFrom(n.ownAddress(), ring.DefaultPort)
}

// HasFounded reports whether this start of a node that is no proxy has made a new ring.
func (n *Node) HasFounded() bool {
	return n.ring.Cluster().WasEmpty() && n.ring.State().Nodes[0].ID == n.ring.Local().ID
}
