package config

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"path/filepath"
	"testing"
)

func TestTheFileRestrictsHandshakes(t *testing.T) {
	key, certificate := selfSigned()
	keys := write(t, filepath.Join(t.TempDir(), "keys.pem"),
		string(appendPEM(appendPEM(nil, "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))), "CERTIFICATE", certificate)))
	clients := [...]*tls.Config{
		{MaxVersion: tls.VersionTLS12, CipherSuites: []uint16{tls.TLS_ECDHE_ECDSA_WITH_AES_128_CBC_SHA}},
		{MaxVersion: tls.VersionTLS12},
		{MinVersion: tls.VersionTLS13},
	}
	for options, want := range map[string][len(clients)]bool{
		"protocol: TLS":                                            {true, true, true},
		"accepted_protocols: [TLSv1.3]":                            {false, false, true},
		"protocol: TLSv1.3":                                        {false, false, true},
		"protocol: TLS, accepted_protocols: [TLSv1.2]":             {true, true, false},
		"accepted_protocols: [TLSv1]":                              {true, true, true},
		"cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]": {false, true, false},
		"cipher_suites: [TLS_AES_256_GCM_SHA384]":                  {false, false, true},
		"cipher_suites: [TLS_RSA_WITH_AES_128_CBC_SHA]":            {true, true, true},
	} {
		file := yamlFile(t, "client_encryption_options: {enabled: true, keystore: '"+keys+"', "+options+"}")
		server := must(must(Load(Sources{File: file})).Encryption.Load())
		for i, client := range clients {
			client.InsecureSkipVerify = true
			near, far := net.Pipe()
			go func() { _, _ = tls.Server(far, server).Handshake(), far.Close() }()
			if err := tls.Client(near, client).Handshake(); (err == nil) != want[i] {
				t.Errorf("%s: client %d got %v", options, i, err)
			}
			must(0, near.Close())
		}
	}
}
