package config

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/cassd/cassd/internal/pemfile"
	"github.com/cassd/cassd/internal/text"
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
	e.keys = store{r.text(encryption + "keystore"), r.storePassword(encryption + "keystore_password")}
	e.authorities = store{r.text(encryption + "truststore"), r.storePassword(encryption + "truststore_password")}
	e.Mutual = r.needsCertificates(encryption + "require_client_auth")
	// Only a certificate that a client must show can be held against its address.
	verification := r.settings[encryption+"require_endpoint_verification"]
	if r.isOn(encryption+"require_endpoint_verification") && e.Enabled && e.Mutual {
		r.refuse(verification, "cassd does not check a client's address against its certificate")
	}
	e.restrictions = r.readRestrictions()
	r.text(encryption + "store_type") // a store's first bytes tell, as they do for Java
	r.choice(encryption+"ssl_context_factory", "DefaultSslContextFactory", "PEMBasedSslContextFactory")
	given := r.settings["native_transport_port_ssl"]
	e.Port = r.port("native_transport_port_ssl")
	if e.Port != "" && !e.Enabled {
		r.refuse(given, "it needs "+encryption+"enabled")
	}
}

// needsCertificates reads require_client_auth, which since 6.0 may also be a word.
func (r *reader) needsCertificates(name string) bool {
	if word := strings.ToLower(r.settings[name].value); word == "required" || word == "optional" || word == "not_required" {
		r.take(name)
		return word == "required"
	}
	return r.isOn(name)
}

// storePassword reads a store's password, which since 6.0 may be in a file.
func (r *reader) storePassword(name string) string {
	password := r.text(name)
	if given, found := r.take(name + "_file"); found && password == "" {
		content, err := text.ReadFile(given.value, maxFileBytes)
		if err != nil {
			r.refuse(given, err.Error())
		}
		password = strings.TrimRight(string(content), "\r\n")
	}
	return cmp.Or(password, "cassandra")
}

// Load reads the keys and certificates.
func (e *Encryption) Load() (*tls.Config, error) {
	certificate, err := e.loadCertificate()
	if err != nil {
		return nil, fmt.Errorf("client encryption is enabled, but %w", err)
	}
	config := &tls.Config{
		Certificates: []tls.Certificate{certificate}, CipherSuites: e.restrictions.suites,
		MinVersion: max(e.restrictions.minVersion, tls.VersionTLS12), MaxVersion: e.restrictions.maxVersion,
	}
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

// restrictions narrow what a TLS handshake may agree on. The zero value leaves Go's choices, from TLS 1.2 up. They never
// widen those: a list that names only what is weaker, or what Go lacks, has no effect.
type restrictions struct {
	minVersion, maxVersion uint16
	suites                 []uint16 // of TLS 1.2; Go does not let those of TLS 1.3 be chosen
}

func (r *reader) readRestrictions() (t restrictions) {
	protocols := splitList(r.text(encryption + "accepted_protocols"))
	if named := r.text(encryption + "protocol"); named != "" && named != "TLS" {
		protocols = append(protocols, named)
	}
	allows12, allows13 := slices.Contains(protocols, "TLSv1.2"), slices.Contains(protocols, "TLSv1.3")
	if !allows12 && !allows13 {
		allows12, allows13 = true, true
		if len(protocols) > 0 {
			r.noEffect = append(r.noEffect, encryption+"accepted_protocols")
		}
	}

	names, names13 := splitList(r.text(encryption+"cipher_suites")), false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			names13 = true
		default:
			t.suites = append(t.suites, suite.ID)
		}
	}
	if usable12, usable13 := allows12 && t.suites != nil, allows13 && names13; usable12 || usable13 {
		allows12, allows13 = usable12, usable13
	} else if len(names) > 0 {
		r.noEffect = append(r.noEffect, encryption+"cipher_suites")
	}

	if !allows12 {
		t.minVersion = tls.VersionTLS13
	}
	if !allows13 {
		t.maxVersion = tls.VersionTLS12
	}
	return t
}
