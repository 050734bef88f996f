package cqlsh

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/cassd/cassd/compat/cqlsh/internal/driver"
	"github.com/cassd/cassd/compat/cqlsh/internal/textfile"
	"github.com/cassd/cassd/frontend/client"
	"github.com/cassd/cassd/frontend/wire"
	"github.com/cassd/cassd/internal/pemfile"
)

func (s *shell) connect() (err error) {
	o := s.options
	if err := o.findLogin(s.warn); err != nil {
		return err
	}
	if o.Username != "" && o.Password == "" {
		o.Password, err = s.askPassword()
		if err != nil {
			return err
		}
	}
	config := driver.Config{
		Config: client.Config{
			Address: net.JoinHostPort(strings.Trim(o.Host, "[]"), o.Port), Version: wire.Version(o.ProtocolVersion),
			Username: o.Username, Password: o.Password, CQLVersion: o.CQLVersion, DriverName: "cassd cqlsh",
		},
		ConnectTimeout: time.Duration(o.ConnectSeconds) * time.Second,
		RequestTimeout: time.Duration(o.RequestSeconds) * time.Second,
	}
	if o.SSL {
		config.TLS, err = o.tlsConfig()
		if err != nil {
			return err
		}
	}
	s.session, err = driver.Open(context.Background(), config, o.Keyspace)
	if err != nil {
		return fmt.Errorf("Connection error: %w", err)
	}
	return nil
}

// tlsConfig checks the server's certificate against the user's file. Like stock cqlsh, it does not check the name in
// it: Cassandra's certificates seldom have their host's.
func (o *Options) tlsConfig() (*tls.Config, error) {
	settings := o.settings["ssl"]
	config := &tls.Config{InsecureSkipVerify: true}
	if certificate := settings["usercert"]; certificate != "" {
		pair, err := pemfile.KeyPair(textfile.Expand(certificate), textfile.Expand(cmp.Or(settings["userkey"], certificate)))
		if err != nil {
			return nil, fmt.Errorf("cannot load usercert and userkey: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	if strings.EqualFold(cmp.Or(o.getenv("SSL_VALIDATE"), settings["validate"]), "false") {
		return config, nil
	}
	path := cmp.Or(o.getenv("SSL_CERTFILE"), o.settings["certfiles"][strings.ToLower(o.Host)], settings["certfile"])
	if path == "" {
		return nil, errors.New("TLS needs a certificate to trust: set SSL_CERTFILE, or certfile in the cqlshrc's [ssl]. " +
			"SSL_VALIDATE=false trusts any")
	}
	roots, err := pemfile.Authorities(textfile.Expand(path))
	if err != nil {
		return nil, err
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		chain := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			chain.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(chain)
		return err
	}
	return config, nil
}
