package nodetool

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cassd/cassd/internal/pemfile"
)

const (
	// HealthRoute needs no login and no TLS.
	HealthRoute = "/healthz"
	// TLSHeader is in its answer if the caller needs TLS for every other route.
	TLSHeader = "Cassd-Tls-Required"

	dialTimeout = 10 * time.Second
)

// TLSOptions say how to secure a call to an admin port. TLS is used if any but UsualAuthority is set, or if the node asks.
type TLSOptions struct {
	Required bool
	// Authority, Certificate and Key name PEM files. Name is expected in the node's certificate in place of its host.
	Authority, Certificate, Key, Name string
	// UsualAuthority serves if there is no Authority. Without either, the system's authorities are trusted.
	UsualAuthority string
}

func (o TLSOptions) insist() bool { return o != TLSOptions{UsualAuthority: o.UsualAuthority} }

func (o TLSOptions) load(host string) (_ *tls.Config, err error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority := cmp.Or(o.Authority, o.UsualAuthority); authority != "" {
		config.RootCAs, err = pemfile.Authorities(authority)
		if err != nil {
			return nil, fmt.Errorf("cannot load the TLS authorities: %w", err)
		}
	}
	if o.Certificate != "" || o.Key != "" {
		pair, err := pemfile.KeyPair(cmp.Or(o.Certificate, o.Key), cmp.Or(o.Key, o.Certificate))
		if err != nil {
			return nil, fmt.Errorf("cannot load the TLS client certificate: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	config.InsecureSkipVerify = true // VerifyConnection takes the place of the usual check
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if err := verifyNode(state.PeerCertificates, config.RootCAs, cmp.Or(o.Name, host)); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
		}
		return nil
	}
	return config, nil
}

// verifyNode asks for no name in a certificate that is itself trusted. Those that keytool makes for Cassandra seldom have one.
func verifyNode(shown []*x509.Certificate, roots *x509.CertPool, name string) error {
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range shown[1:] {
		options.Intermediates.AddCert(certificate)
	}
	chains, err := shown[0].Verify(options)
	if err != nil || len(chains[0]) == 1 {
		return err
	}
	return shown[0].VerifyHostname(name)
}

// SetLogin adds a login to a request for the admin port.
func SetLogin(request *http.Request, role, password string) {
	// Basic authentication ends the name at the first colon, and a role's name may hold one.
	request.SetBasicAuth(strings.NewReplacer("%", "%25", ":", "%3A").Replace(role), password)
}

// Send makes a request of an admin port. No part of it goes in the clear to a node that wants TLS.
func Send(request *http.Request, options TLSOptions) (_ *http.Response, err error) {
	useTLS := options.insist()
	if !useTLS {
		if useTLS, err = asksForTLS(request); err != nil {
			return nil, err
		}
	}
	if !useTLS {
		return roundTrip(request, nil)
	}
	config, err := options.load(request.URL.Hostname())
	if err != nil {
		return nil, err
	}
	request.URL.Scheme = "https"
	return roundTrip(request, config)
}

// asksForTLS leaves it to the node, since only it can tell loopback from a container's mapped port.
func asksForTLS(request *http.Request) (bool, error) {
	target := url.URL{Scheme: "http", Host: request.URL.Host, Path: HealthRoute}
	probe, err := http.NewRequestWithContext(request.Context(), http.MethodHead, target.String(), nil)
	if err != nil {
		return false, err
	}
	response, err := roundTrip(probe, nil)
	if err != nil {
		return false, err
	}
	return response.Header.Get(TLSHeader) != "", response.Body.Close()
}

// roundTrip uses the bare transport, so no proxy or redirect gets the password.
func roundTrip(request *http.Request, config *tls.Config) (*http.Response, error) {
	// The node refuses requests under a DNS name, which a web page can point at it. A page cannot set this header.
	request.Host = "localhost"
	transport := &http.Transport{
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, DisableKeepAlives: true,
		TLSClientConfig: config, TLSHandshakeTimeout: dialTimeout,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, explain(err)
	}
	return response, nil
}

func explain(err error) error {
	network, isNetwork := errors.AsType[*net.OpError](err)
	untrusted, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, isPlain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case isNetwork && network.Op == "dial":
		return network.Err
	case isNetwork && network.Op == "remote error":
		return fmt.Errorf("the node refused the TLS handshake: %w", network.Err)
	case isUntrusted:
		return fmt.Errorf("the node uses TLS, and its certificate is not trusted (see --tls-ca and --tls-name): %w", untrusted.Err)
	case isPlain:
		return errors.New("TLS was asked for, and the port does not serve it")
	default:
		return fmt.Errorf("no answer from a cassd admin port (Cassandra's JMX port is not one): %w", err)
	}
}
