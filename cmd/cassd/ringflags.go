package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/cassd/cassd/compat/config"
)

const maxSecretBytes = 4 << 10

func defineRingFlags(flags *pflag.FlagSet, options *serverOptions) {
	ring := &options.Ring
	flags.Func("seeds", "form or join a ring with the nodes at `HOST[:PORT],...`; the first founds it", options.addSeeds)
	flags.Func("ring-port", "talk to other nodes on `PORT` of --listen's host (default 7000)", options.setRingPort)
	flags.Var((*name)(&ring.Replace), "replace", "on a new store, take the place of the dead node at `HOST[:PORT]`")
	flags.Var((*name)(&options.secretFile), "ring-secret-file", "admit only nodes that have the secret in this `FILE`")
	flags.Var((*name)(&ring.TLS.Certificate), "ring-cert", "show other nodes the certificate in this PEM `FILE`")
	flags.Var((*name)(&ring.TLS.Key), "ring-key", "the PEM `FILE` with that certificate's private key")
	flags.Var((*name)(&ring.TLS.ClientCA), "ring-ca", "admit only nodes whose certificates an authority in this PEM `FILE` has signed")
}

// adoptRing fills in what no flag gave. host is the one that CQL is bound to.
func (o *serverOptions) adoptRing(ctx context.Context, cassandra *config.Config, host string) (err error) {
	ring := &o.Ring
	ring.Port, ring.Advertise = cmp.Or(ring.Port, cassandra.RingPort), cassandra.RingAdvertise
	ring.Replace, ring.GuardAskedBy = cmp.Or(ring.Replace, cassandra.Replace), cassandra.RingGuard
	if o.secretFile != "" {
		ring.Secret, err = readSecret(o.secretFile)
		if err != nil {
			return fmt.Errorf("cannot use the ring secret in %s: %w", o.secretFile, err)
		}
	}
	needsCertificates := o.TLS.ClientCA != "" || cassandra.Encryption.Mutual
	if !needsCertificates && ring.GuardAskedBy == "" { // a password is less than either asks for
		o.adoptSharedPassword(cassandra)
	}
	seeds := cassandra.Seeds
	if len(ring.Seeds) > 0 || len(seeds.Hosts) == 0 {
		return nil
	}
	if o.AnyReplication && (seeds.AreFromFile || seeds.AreThisNode(ctx, host, net.DefaultResolver.LookupNetIP)) {
		o.Logger.Info("The seeds have no effect, because with --any-replication this node is the whole cluster")
		return nil
	}
	// Every set-up for Cassandra has seeds, and most mean a single node. They must go on working where the port could not open.
	needsGuard := (o.Auth || needsCertificates || ring.GuardAskedBy != "") && !ring.IsGuarded()
	prefersSolitude := needsGuard || seeds.AreFromFile && !isInImage() || strings.HasSuffix(o.Listen, ":0") || ring.Port == "0"
	if prefersSolitude && seeds.AreThisNode(ctx, host, net.DefaultResolver.LookupNetIP) {
		o.Logger.Info("The seeds name only this node, so no other can join it: --seeds opens the ring port")
		return nil
	}
	// In the image, a wrapper writes the first node's own address into the file for others to join it.
	if seeds.AreOwnNames || seeds.AreFromFile && isInImage() && seeds.AreThisNode(ctx, host, net.DefaultResolver.LookupNetIP) {
		seeds.Hosts = []string{host}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			seeds.Hosts = []string{"127.0.0.1"}
		}
	}
	if err := o.addSeeds(strings.Join(seeds.Hosts, ",")); err != nil {
		return fmt.Errorf("%s: %w", seeds.Origin, err)
	}
	return nil
}

// adoptSharedPassword takes the password that every node of a set-up for Bitnami's image is given, though only one of them
// is told to turn logins on. The default one is no secret.
func (o *serverOptions) adoptSharedPassword(cassandra *config.Config) {
	user, password := config.SharedLogin(os.Environ())
	if password == "" || password == "cassandra" {
		return
	}
	o.Ring.Password = password
	if !o.Auth { // for when the node finds that its ring has logins
		o.Logins.User, o.Logins.Password = user, password
	}
	if len(o.Ring.Seeds) > 0 || len(cassandra.Seeds.Hosts) > 0 && !cassandra.Seeds.AreOwnNames {
		isPassword := func(name string) bool { return strings.TrimSuffix(name, "_FILE") == "CASSANDRA_PASSWORD" }
		cassandra.NoEffect = slices.DeleteFunc(cassandra.NoEffect, isPassword)
	}
}

// readSecret ignores the white space and the UTF-8 byte order mark that editors put round it. A secret is bytes and is
// never decoded, for that could make different ones equal.
func readSecret(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxSecretBytes+1))
	err = errors.Join(err, file.Close())
	secret := bytes.TrimSpace(bytes.TrimPrefix(content, []byte("\uFEFF")))
	switch {
	case err != nil:
		return nil, err
	case len(secret) == 0:
		return nil, errors.New("the file is empty")
	case len(content) > maxSecretBytes:
		return nil, fmt.Errorf("the file is longer than %d bytes", maxSecretBytes)
	}
	return secret, nil
}

// addSeeds takes hosts with commas between them, each with a port or without.
func (o *serverOptions) addSeeds(text string) error {
	seeds := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
	if len(seeds) == 0 {
		return errors.New("it may not be empty")
	}
	for _, seed := range seeds {
		if _, _, err := splitAddress(seed); err != nil {
			return fmt.Errorf("the seed %s: %w", seed, err)
		}
	}
	o.Ring.Seeds = append(o.Ring.Seeds, seeds...)
	return nil
}

func (o *serverOptions) setRingPort(text string) error {
	if _, err := strconv.ParseUint(text, 10, 16); err != nil {
		return errors.New("expected a port from 0 to 65535")
	}
	o.Ring.Port = text
	return nil
}
