package node

import (
	"crypto/tls"
	"errors"
	"fmt"

	"github.com/cassd/cassd/internal/pemfile"
)

// TLSFiles names PEM files. With none, clients connect in the clear.
type TLSFiles struct {
	Certificate, Key string
	// ClientCA, if set, holds the authorities of which one must have signed each client's certificate.
	ClientCA string
}

// load returns nil if TLS is off.
func (f TLSFiles) load() (*tls.Config, error) {
	if f == (TLSFiles{}) {
		return nil, nil
	}
	if f.Certificate == "" || f.Key == "" {
		return nil, errors.New("TLS needs both a certificate and its key")
	}
	certificate, err := pemfile.KeyPair(f.Certificate, f.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot load the TLS certificate %s with the key %s: %w", f.Certificate, f.Key, err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	if f.ClientCA == "" {
		return config, nil
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs, err = pemfile.Authorities(f.ClientCA)
	if err != nil {
		return nil, fmt.Errorf("cannot load the TLS client CA: %w", err)
	}
	return config, nil
}

// needsCertificates reports whether every CQL client must show one, however that was configured.
func (n *Node) needsCertificates(config Config) bool {
	return n.tls != nil && n.tls.ClientAuth == tls.RequireAndVerifyClientCert && !config.TLSOptional && config.TLSListen == ""
}
