package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring"
	"github.com/cassd/cassd/ring/rpc/simulated"
)

const minLocalCacheBytes = 1 << 20

// LocalConfig describes a Local.
type LocalConfig struct {
	Shape Shape
	// First is the first node's CQL address, on loopback. The others take the addresses after it, or where the system lacks
	// them the ports after it. With port 0 they share a free one, since drivers reach every peer on the same port, or if
	// they share an address each picks its own.
	First netip.AddrPort
	// AdvertisesOwnAddresses tells drivers of an address for each node even where the system lacks them. Such a driver needs
	// a dialer that goes to the first address.
	AdvertisesOwnAddresses bool
	// Node holds what the nodes have in common, with these differences:
	//   - Dir gets a folder for each node. Without it they are in memory.
	//   - CacheBytes and MemoryBytes are for all of them together.
	//   - Init runs on the first node of a new cluster, when all have joined and before their ports open.
	Node Config
}

// StartLocal returns a cluster that is ready for clients. It gives up when ctx ends.
func StartLocal(ctx context.Context, config LocalConfig) (_ *Local, err error) {
	l, err := config.plan()
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, l.Close())
		}
	}()
	isNew := true
	if config.Node.Dir != "" {
		if isNew, err = inspectFolder(config.Node.Dir, len(l.Members)); err != nil {
			return nil, err
		}
	}
	if isNew && config.Node.Init != nil {
		if err := l.initialize(ctx, config.Node); err != nil {
			return nil, err
		}
	}
	if err := l.startAll(ctx); err != nil {
		return nil, err
	}
	return l, nil
}

func (c *LocalConfig) plan() (*Local, error) {
	sites, err := c.Shape.sites()
	if err != nil {
		return nil, err
	}
	if !c.First.Addr().IsLoopback() {
		return nil, fmt.Errorf("a local cluster listens on loopback, which %s is not", c.First.Addr())
	}
	hosts, exist := consecutiveAddresses(c.First.Addr(), len(sites))
	if !exist && int(c.First.Port())+len(sites)-1 > math.MaxUint16 {
		return nil, fmt.Errorf("there are not %d ports from %d on", len(sites), c.First.Port())
	}
	l, common := &Local{SharesAddress: !exist, world: simulated.NewWorld(0)}, c.Node.withDefaults()
	common.CacheBytes, common.Clock, common.Init = max(common.CacheBytes/int64(len(sites)), minLocalCacheBytes), nil, nil
	common.release = func() {}
	var seeds []string
	for i, site := range sites {
		own := common
		own.Datacenter, own.Rack, own.Dir = site.datacenter, site.rack, nodeFolder(common.Dir, i)
		if common.Dir == "" {
			own.Memory, own.Disk = true, engine.NewDisk()
			own.MemoryBytes = max(own.memoryBytes()/int64(len(sites)), MinMemoryBytes)
		}
		c.place(&own, i, hosts[i], l.SharesAddress)
		own.Logger = common.Logger.With("node", own.Ring.Address.Addr())
		seeds = append(seeds, own.Ring.Address.String())
		l.Members = append(l.Members, &LocalMember{
			Datacenter: site.datacenter, Rack: site.rack, config: own, hasPickedPort: c.First.Port() == 0,
		})
	}
	for _, m := range l.Members {
		m.config.Ring.Seeds = seeds
	}
	if c.First.Port() == 0 && !l.SharesAddress {
		listeners, err := listenOnCommonPort(hosts)
		if err != nil {
			return nil, err
		}
		for i, m := range l.Members {
			m.config.Listen, m.config.release = listeners[i].Addr().String(), reserveInPlaceOf(listeners[i])
		}
	}
	return l, nil
}

// place gives the node with that index its addresses. gocql finds the node that an event is about by its address in the
// ring, which must therefore be the one that drivers are told.
func (c *LocalConfig) place(own *Config, index int, host netip.Addr, sharesAddress bool) {
	listen := netip.AddrPortFrom(host, c.First.Port())
	own.Ring.Address = netip.AddrPortFrom(host, ring.DefaultPort)
	if sharesAddress {
		if listen = c.First; c.First.Port() != 0 {
			listen = netip.AddrPortFrom(c.First.Addr(), c.First.Port()+uint16(index))
		}
		if usual, _ := strconv.Atoi(nodetool.DefaultPort); c.First.Port() == usualCQLPort {
			own.Admin.Port = strconv.Itoa(usual + index)
		}
		if c.AdvertisesOwnAddresses {
			own.Advertise = host.String()
		} else {
			own.Ring.Address = netip.AddrPortFrom(c.First.Addr(), ring.DefaultPort+uint16(index))
		}
	}
	own.Listen = listen.String()
}

// startAll starts first the nodes that have data, lest a first node that has been wiped found a second ring.
// If it fails, none is left running.
func (l *Local) startAll(ctx context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	start := func(m *LocalMember) error {
		err := m.start(ctx, l.world)
		if err != nil {
			giveUp(err) // the others may be waiting for this one
		}
		return err
	}
	veterans := slices.DeleteFunc(slices.Clone(l.Members), func(m *LocalMember) bool {
		return m.Node() == nil && (m.config.Disk != nil || !exists(m.config.Dir))
	})
	err := each(veterans, start)
	if err == nil {
		for _, m := range l.Members { // no other node can have had a member's address, so one without a folder has lost it
			if len(veterans) > 0 && !m.IsRunning() {
				m.config.Ring.Replace = m.config.Ring.Address.String()
			}
		}
		err = each(l.Members, start)
	}
	if err == nil {
		err = await(ctx, func() error { return cmp.Or(l.unrecorded(), l.unsettled()) })
	}
	if err != nil {
		return errors.Join(cmp.Or(context.Cause(ctx), err), each(l.Members, (*LocalMember).stop))
	}
	return nil
}

// unrecorded names a node whose address is not yet in the ring's state. If it stopped now, a node that restarted could not
// list it as a peer.
func (l *Local) unrecorded() error {
	for _, m := range l.Members {
		if m.Node().ring.Local().Client != m.Node().advertised {
			return fmt.Errorf("the ring has not recorded the address %s", m.Addr())
		}
	}
	return nil
}

// unfinishedName is a file that lies in a cluster's folder while its init scripts run.
const unfinishedName = "initializing"

// initialize forms the ring on private ports, runs Init and stops the nodes. If that fails, it removes their new stores.
func (l *Local) initialize(ctx context.Context, common Config) (err error) {
	if common.Dir != "" {
		marker := filepath.Join(common.Dir, unfinishedName)
		if err := errors.Join(os.MkdirAll(common.Dir, 0o750), os.WriteFile(marker, nil, 0o600)); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				err = errors.Join(err, each(l.Members, func(m *LocalMember) error { return os.RemoveAll(m.config.Dir) }))
			}
			err = errors.Join(err, os.Remove(marker))
		}()
	}
	for _, m := range l.Members {
		public := m.config
		defer func() { m.config = public }()
		m.config.Listen, m.config.Advertise, m.config.Admin, m.config.release = "127.0.0.1:0", "", AdminPort{}, nil
	}
	if err := l.startAll(ctx); err != nil {
		return err
	}
	return errors.Join(common.Init(l.Members[0].Node()), each(l.Members, (*LocalMember).stop))
}

func nodeFolder(dir string, index int) string {
	return filepath.Join(dir, fmt.Sprintf("node%d", index+1))
}

// inspectFolder reports whether a cluster's folder has no node yet, and refuses one that this many nodes cannot use.
func inspectFolder(dir string, nodes int) (isNew bool, err error) {
	if exists(filepath.Join(dir, unfinishedName)) {
		return false, fmt.Errorf("the init scripts of the cluster in %s have not finished: if it is not running, delete that folder", dir)
	}
	isNew = true
	for i := range MaxLocalNodes {
		if folder := nodeFolder(dir, i); exists(folder) {
			if isNew = false; i >= nodes {
				return false, fmt.Errorf("%s holds a node beyond the %d asked for: give the shape that the cluster had", folder, nodes)
			}
		}
	}
	return isNew, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
