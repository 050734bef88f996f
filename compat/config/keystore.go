package config

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"

	keystore "github.com/pavlo-v-chernykh/keystore-go/v4"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/cassd/cassd/internal/pemfile"
	"github.com/cassd/cassd/internal/text"
)

// store is a Java key store, or PEM text.
type store struct{ path, password string }

// keyPair returns the store's first private key, with its chain.
func (s store) keyPair() (tls.Certificate, error) {
	entries, err := s.readJava()
	switch {
	case errors.Is(err, errNotJava):
		return pemfile.KeyPair(s.path, s.path)
	case err != nil:
		return tls.Certificate{}, err
	}
	key, err := entries.key()
	if err != nil {
		return tls.Certificate{}, err
	}
	text := appendPEM(nil, "PRIVATE KEY", key)
	for _, certificate := range entries.chain {
		text = appendPEM(text, "CERTIFICATE", certificate)
	}
	return tls.X509KeyPair(text, text)
}

func (s store) trusted() (*x509.CertPool, error) {
	entries, err := s.readJava()
	switch {
	case errors.Is(err, errNotJava):
		return pemfile.Authorities(s.path)
	case err != nil:
		return nil, err
	case len(entries.trusted) == 0:
		return nil, errors.New("it holds no certificate")
	}
	certificates, err := x509.ParseCertificates(slices.Concat(entries.trusted...))
	pool := x509.NewCertPool()
	for _, certificate := range certificates {
		pool.AddCert(certificate)
	}
	return pool, err
}

func appendPEM(text []byte, kind string, content []byte) []byte {
	return append(text, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content})...)
}

// javaEntries is what a Java key store holds, in DER. One file often serves as both the keystore and the truststore.
type javaEntries struct {
	key            func() ([]byte, error) // opens the first private key, which a truststore's password need not
	chain, trusted [][]byte
}

var errNotJava = errors.New("it is neither JKS nor PKCS #12")

func noKey() ([]byte, error) { return nil, errors.New("it holds no private key") }

func (s store) readJava() (javaEntries, error) {
	// Neither JKS nor PKCS #12 begins like a byte-order mark, so their bytes pass unchanged.
	content, err := text.ReadFile(s.path, maxFileBytes)
	switch {
	case err != nil:
		return javaEntries{}, err
	case bytes.HasPrefix(content, []byte{0xfe, 0xed, 0xfe, 0xed}):
		return readJKS(content, []byte(s.password))
	case len(content) > 1 && content[0] == 0x30 && content[1] >= 0x80: // a long ASN.1 sequence
		return readPKCS12(content, s.password)
	default:
		return javaEntries{}, errNotJava
	}
}

// readPKCS12 trusts every certificate, for the library does not tell a key's chain from the others.
func readPKCS12(content []byte, password string) (javaEntries, error) {
	entries := javaEntries{key: noKey}
	certificates, err := pkcs12.DecodeTrustStore(content, password)
	if err != nil {
		key, leaf, chain, err := pkcs12.DecodeChain(content, password)
		if err != nil {
			return entries, err
		}
		entries.key = func() ([]byte, error) { return x509.MarshalPKCS8PrivateKey(key) }
		certificates = append([]*x509.Certificate{leaf}, chain...)
	}
	for _, certificate := range certificates {
		entries.chain = append(entries.chain, certificate.Raw)
	}
	entries.trusted = entries.chain
	return entries, nil
}

// readJKS trusts what Java does: the certificates that stand alone, and the first of each key's chain.
func readJKS(content, password []byte) (javaEntries, error) {
	entries, file := javaEntries{key: noKey}, keystore.New(keystore.WithOrderedAliases())
	if err := file.Load(bytes.NewReader(content), password); err != nil {
		return entries, fmt.Errorf("its password is wrong, or it is damaged: %w", err)
	}
	for _, alias := range file.Aliases() {
		if entry, err := file.GetTrustedCertificateEntry(alias); err == nil {
			entries.trusted = append(entries.trusted, entry.Certificate.Content)
			continue
		}
		chain, err := file.GetPrivateKeyEntryCertificateChain(alias)
		if err != nil || len(chain) == 0 {
			return entries, fmt.Errorf("its entry %q has no certificate", alias)
		}
		entries.trusted = append(entries.trusted, chain[0].Content)
		if entries.chain != nil {
			continue
		}
		for _, certificate := range chain {
			entries.chain = append(entries.chain, certificate.Content)
		}
		entries.key = func() ([]byte, error) {
			entry, err := file.GetPrivateKeyEntry(alias, password)
			return entry.PrivateKey, err
		}
	}
	return entries, nil
}
