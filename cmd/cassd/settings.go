package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"os"

	"github.com/spf13/pflag"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/server/node"
)

// serverOptions is what the server's flags set.
type serverOptions struct {
	node.Config
	supervision
	configFile, initPath, secretFile string
	guardrailsForAll                 bool
	initOnly                         bool
	// output takes what scripts print.
	output io.Writer
}

// complete fills in what no flag gave: from the CASSD_ variables, and then from all that configures a Cassandra.
func (o *serverOptions) complete(ctx context.Context, flags *pflag.FlagSet) error {
	if err := o.readJavaFiles(ctx); err != nil {
		return err
	}
	if err := applyEnvironment(flags); err != nil {
		return err
	}
	properties, _ := flags.GetStringArray(propertyFlag) // only the command cassandra has it
	sources := config.Sources{File: o.configFile, Environment: os.Environ(), Properties: properties, Auth: o.Auth}
	cassandra, err := config.Load(sources)
	if err != nil {
		return err
	}
	cassandra.Dir = folderOnVolume(cassandra.Dir, sources)
	o.adopt(cassandra, flags.Changed)
	o.adoptGuardrails()
	if cassandra.Interface.Name != "" && !flags.Changed("listen") {
		cassandra.Host, err = cassandra.Interface.Address()
		if err != nil {
			return err
		}
	}
	host := o.adoptAddresses(cassandra, flags.Changed("listen"))
	o.adoptJava(cassandra, flags.Changed)
	if err := o.adoptRing(ctx, cassandra, host); err != nil {
		return err
	}
	if err := o.adoptEncryption(cassandra, host); err != nil {
		return err
	}
	node.LogUnhonoured(o.Logger, cassandra)
	o.noteUnusedScripts()
	return o.planInit(ctx, cassandra)
}

func (o *serverOptions) adopt(cassandra *config.Config, given func(flag string) bool) {
	for flag, pair := range map[string][2]*string{
		"data":         {&o.Dir, &cassandra.Dir},
		"dc":           {&o.Datacenter, &cassandra.Datacenter},
		"rack":         {&o.Rack, &cassandra.Rack},
		"cluster-name": {&o.ClusterName, &cassandra.ClusterName},
	} {
		if own, theirs := pair[0], pair[1]; !given(flag) {
			*own = cmp.Or(*theirs, *own)
		}
	}
	if !given("sync") {
		o.SyncEveryCommit = cassandra.SyncEveryCommit
	}
	o.Adopt(cassandra, given("auth"))
}

// adoptAddresses settles the host and the port apart, since a flag may give only a host. It returns CQL's host.
func (o *serverOptions) adoptAddresses(cassandra *config.Config, listenGiven bool) string {
	host, port, _ := net.SplitHostPort(o.Listen)
	if !listenGiven {
		host, port = cmp.Or(cassandra.Host, host), ""
	}
	o.Listen = net.JoinHostPort(host, cmp.Or(port, cassandra.Port, defaultPort))
	o.Admin.Port, o.Advertise = cmp.Or(o.Admin.Port, cassandra.AdminPort), cassandra.Advertise
	o.Admin.AlwaysOnLocalhost = cassandra.AdminPort != "" // the image names that port, and its HEALTHCHECK asks 127.0.0.1
	return host
}

// adoptEncryption lets the TLS flags replace Cassandra's settings, but not drop the check of clients' certificates.
func (o *serverOptions) adoptEncryption(cassandra *config.Config, host string) (err error) {
	encryption := cassandra.Encryption
	switch {
	case !encryption.Enabled:
	case o.TLS == (node.TLSFiles{}):
		o.TLSOptional = encryption.Optional
		if encryption.Port != "" && net.JoinHostPort(host, encryption.Port) != o.Listen {
			o.TLSListen = net.JoinHostPort(host, encryption.Port)
		}
		o.TLSConfig, err = encryption.Load()
	case encryption.Mutual && o.TLS.ClientCA == "":
		err = errors.New("require_client_auth is set, but the TLS flags replace client_encryption_options: add --tls-client-ca")
	default:
		cassandra.NoEffect = append(cassandra.NoEffect, "client_encryption_options")
		if encryption.Port != "" {
			cassandra.NoEffect = append(cassandra.NoEffect, "native_transport_port_ssl")
		}
	}
	return err
}
