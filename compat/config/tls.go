package config

import (
	"cmp"
	"crypto/tls"
	"fmt"

	"github.com/cassd/cassd/internal/pemfile"
)

const encryption = "client_encryption_options."

// Encryption is the set-up of TLS for clients.
type Encryption struct {
	Enabled, Optional, Mutual bool
	// Port, if set, is a second port, for TLS alone.
	Port string

	certificateFile, keyFile string
	keys, authorities        store
	restrictions             restrictions
}

func (r *reader) readEncryption(e *Encryption) {
	e.Enabled, e.Optional = r.isOn(encryption+"enabled"), r.isOn(encryption+"optional")
	e.certificateFile, e.keyFile = r.text(certificateFile), r.text(keyFile)
	e.keys = store{r.text(encryption + "keystore"), cmp.Or(r.text(encryption+"keystore_password"), "cassandra")}
	e.authorities = store{r.text(encryption + "truststore"), cmp.Or(r.text(encryption+"truststore_password"), "cassandra")}
	e.Mutual = r.isOn(encryption + "require_client_auth")
	e.restrictions = r.readRestrictions()
	r.text(encryption + "store_type") // a store's first bytes tell, as they do for Java
	r.choice(encryption+"ssl_context_factory", "DefaultSslContextFactory", "PEMBasedSslContextFactory")
	given := r.settings["native_transport_port_ssl"]
	e.Port = r.port("native_transport_port_ssl")
	if e.Port != "" && !e.Enabled {
		r.refuse(given, "it needs "+encryption+"enabled")
	}
}

// Load reads the keys and certificates.
func (e *Encryption) Load() (*tls.Config, error) {
	certificate, err := e.loadCertificate()
	if err != nil {
		return nil, fmt.Errorf("client encryption is enabled, but %w", err)
	}
	config := &tls.Config{Certificates: []tls.Certificate{certificate}}
	e.restrictions.apply(config)
	if !e.Mutual {
		return config, nil
	}
	config.ClientAuth = tls.RequireAndVerifyClientCert
	config.ClientCAs, err = e.authorities.trusted()
	if err != nil {
		return nil, fmt.Errorf("require_client_auth is set, but the truststore %q cannot be used: %w", e.authorities.path, err)
	}
	return config, nil
}

func (e *Encryption) loadCertificate() (certificate tls.Certificate, err error) {
	if e.keyFile != "" {
		if certificate, err = pemfile.KeyPair(e.certificateFile, e.keyFile); err != nil {
			err = fmt.Errorf("%s and %s cannot be used: %w", certificateFile, keyFile, err)
		}
		return certificate, err
	}
	if certificate, err = e.keys.keyPair(); err != nil {
		err = fmt.Errorf("the keystore %q cannot be used: %w", e.keys.path, err)
	}
	return certificate, err
}
