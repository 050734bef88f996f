package main

import (
	"cmp"
	"crypto/tls"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/cassd/cassd/internal/pemfile"
)

// remoteTLS is the flags for TLS towards a cluster. Any of them turns it on.
type remoteTLS struct {
	on                                     bool
	authority, certificate, key, knownName string
}

// define names the flags after the one that gives the cluster's address.
func (t *remoteTLS) define(flags *pflag.FlagSet, side string) {
	flags.BoolVar(&t.on, side+"-tls", false, "reach --"+side+" over TLS, trusting the system's authorities")
	flags.Var((*name)(&t.authority), side+"-tls-ca", "use TLS, and trust only the authorities in this PEM `FILE`")
	flags.Var((*name)(&t.knownName), side+"-tls-name", "use TLS, and expect this `NAME` in certificates in place of each node's address")
	flags.Var((*name)(&t.certificate), side+"-tls-cert", "use TLS, and show the client certificate in this PEM `FILE`")
	flags.Var((*name)(&t.key), side+"-tls-key", "the PEM `FILE` with that certificate's private key")
}

// load returns nil if TLS is off.
func (t *remoteTLS) load() (_ *tls.Config, err error) {
	if *t == (remoteTLS{}) {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.knownName, MinVersion: tls.VersionTLS12}
	if t.authority != "" {
		config.RootCAs, err = pemfile.Authorities(t.authority)
		if err != nil {
			return nil, fmt.Errorf("cannot load the cluster's TLS authorities: %w", err)
		}
	}
	if t.certificate != "" || t.key != "" {
		pair, err := pemfile.KeyPair(cmp.Or(t.certificate, t.key), cmp.Or(t.key, t.certificate))
		if err != nil {
			return nil, fmt.Errorf("cannot load the TLS client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
