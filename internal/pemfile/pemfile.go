// Package pemfile reads certificates and keys. It refuses what crypto/tls would pass over in silence, such as one
// damaged authority among several. It is a part of the server, not a supported API.
package pemfile

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"github.com/cassd/cassd/internal/text"
)

// maxFileBytes is many times a system's whole bundle of authorities.
const maxFileBytes = 16 << 20

// KeyPair reads a certificate, with any chain, and its key. The two paths may name one file.
func KeyPair(certificatePath, keyPath string) (tls.Certificate, error) {
	certificate, err := read(certificatePath)
	if err != nil {
		return tls.Certificate{}, err
	}
	key, err := read(keyPath)
	if err != nil {
		return tls.Certificate{}, err
	}
	for _, block := range blocksOf(key) {
		if block.Type == "ENCRYPTED PRIVATE KEY" || block.Headers["DEK-Info"] != "" {
			return tls.Certificate{}, fmt.Errorf(
				"the key in %s has a passphrase, which is not supported: openssl pkey writes a copy without one", keyPath)
		}
	}
	pair, err := tls.X509KeyPair(certificate, key)
	for i, encoded := range pair.Certificate {
		if _, err := x509.ParseCertificate(encoded); err != nil {
			return tls.Certificate{}, fmt.Errorf("certificate %d in %s: %w", i+1, certificatePath, err)
		}
	}
	return pair, err
}

// Authorities reads the certificates in a file, of which there must be at least one.
func Authorities(path string) (*x509.CertPool, error) {
	content, err := read(path)
	if err != nil {
		return nil, err
	}
	pool, count := x509.NewCertPool(), 0
	for _, block := range blocksOf(content) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		count++
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d in %s: %w", count, path, err)
		}
		pool.AddCert(certificate)
	}
	if count == 0 {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}

func read(path string) ([]byte, error) {
	content, err := text.ReadFile(path, maxFileBytes)
	if err == nil && len(blocksOf(content)) < bytes.Count(content, []byte("-----BEGIN ")) {
		err = fmt.Errorf("%s has a damaged PEM block: BEGIN and END must each start a line that ends in LF or CR LF, "+
			"with only base64 between them", path)
	}
	return content, err
}

func blocksOf(content []byte) (blocks []*pem.Block) {
	for block, rest := pem.Decode(content); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}
