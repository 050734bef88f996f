package config

import (
	"fmt"
	"net"
	"slices"
)

// Interface is a network interface that stands for its first address, of the preferred kind if it has one.
type Interface struct {
	Name        string
	PrefersIPv6 bool
}

// Address looks the interface up.
func (i Interface) Address() (string, error) {
	found, err := net.InterfaceByName(i.Name)
	if err != nil {
		return "", fmt.Errorf("the rpc_interface %q could not be found: %w", i.Name, err)
	}
	addresses, err := found.Addrs()
	if err != nil || len(addresses) == 0 {
		return "", fmt.Errorf("the rpc_interface %q was found, but had no addresses", i.Name)
	}
	isPreferred := func(address net.Addr) bool { return (address.(*net.IPNet).IP.To4() == nil) == i.PrefersIPv6 }
	address := addresses[max(slices.IndexFunc(addresses, isPreferred), 0)].(*net.IPNet).IP
	if address.To4() == nil && address.IsLinkLocalUnicast() {
		return address.String() + "%" + i.Name, nil
	}
	return address.String(), nil
}

// readInterface lets a variable's address beat the file's interface, as it does the file's address.
func (r *reader) readInterface() Interface {
	given, found := r.take("rpc_interface")
	address, hasAddress := r.settings["rpc_address"]
	prefersIPv6 := r.isOn("rpc_interface_prefer_ipv6")
	switch {
	case !found:
		return Interface{}
	case hasAddress && address.fromVariable && !given.fromVariable:
		r.noEffect = append(r.noEffect, "rpc_interface")
		return Interface{}
	case hasAddress && !given.fromVariable:
		r.refuse(given, "Set rpc_address OR rpc_interface, not both")
	}
	return Interface{given.value, prefersIPv6}
}
