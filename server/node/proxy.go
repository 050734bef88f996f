package node

import (
	"fmt"
	"net"
	"net/netip"

	"github.com/cassd/cassd/frontend"
)

// mirrorCacheBytes is for a proxy's store, which holds a schema and no rows.
const mirrorCacheBytes = 8 << 20

// checkNotItself catches what the defaults invite: a cluster and its proxy both on 127.0.0.1:9042.
func checkNotItself(seeds []string, own netip.AddrPort) error {
	for _, seed := range seeds {
		resolved, err := net.ResolveTCPAddr("tcp", seed)
		if err != nil { // the name may come to exist later
			continue
		}
		to := frontend.AddressOf(resolved)
		if to == own || to.Port() == own.Port() && own.Addr().IsUnspecified() && to.Addr().IsLoopback() {
			return fmt.Errorf("%s is the proxy's own address: give --listen another", seed)
		}
	}
	return nil
}
