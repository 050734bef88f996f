package admin

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cassd/cassd/compat/dump"
	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/internal/pemfile"
)

// identity is a certificate and its key, which are also in one PEM file.
type identity struct {
	tls.Certificate
	path string
}

// certify makes an authority if there is no issuer.
func certify(t *testing.T, issuer *identity, names ...string) identity {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: rand.Text()}, NotAfter: time.Now().Add(time.Hour), DNSNames: names,
		IsCA: issuer == nil, BasicConstraintsValid: true,
	}
	parent, signer := template, any(key)
	if issuer != nil {
		parent, signer = issuer.Leaf, issuer.PrivateKey
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	path := filepath.Join(t.TempDir(), "identity.pem")
	must(t, os.WriteFile(path, append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey})...), 0o600))
	pair, err := pemfile.KeyPair(path, path)
	must(t, err)
	return identity{pair, path}
}

// port is an admin port on loopback whose callers seem to come from one address. It keeps the bytes that they send.
type port struct {
	net.Listener
	caller string
	mutex  sync.Mutex
	heard  bytes.Buffer
}

type call struct {
	net.Conn
	port *port
}

func (p *port) Accept() (net.Conn, error) {
	socket, err := p.Listener.Accept()
	return call{socket, p}, err
}

func (c call) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(c.port.caller))
}

func (c call) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.port.mutex.Lock()
	defer c.port.mutex.Unlock()
	c.port.heard.Write(b[:n])
	return n, err
}

func (p *port) hasHeard(text string) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return strings.Contains(p.heard.String(), text)
}

func openPort(t *testing.T, config Config, caller string) *port {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	p := &port{Listener: listener, caller: caller}
	config.Console = func() http.Handler { return http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}) }
	server := Serve([]net.Listener{p}, config)
	t.Cleanup(func() { must(t, server.Close()) })
	return p
}

func (p *port) expectNodetool(t *testing.T, phrase string, args ...string) {
	t.Helper()
	_, number, _ := net.SplitHostPort(p.Addr().String())
	words := append([]string{"-p", number, "statusbinary"}, args...)
	got := nodetool.Follow(t.Context(), words, "", func(string) {})
	if !strings.Contains(got.Stdout+got.Stderr, phrase) || (got.Exit == 0) != (phrase == "running") {
		t.Errorf("%v from %s: want %q, got %+v", args, p.caller, phrase, got)
	}
}

// expectGet asks for a URL, whatever its host, of the port.
func (p *port) expectGet(t *testing.T, status int, url string, shown ...tls.Certificate) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	request.URL.Host = p.Addr().String()
	request.SetBasicAuth("root", "secret")
	transport := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true, Certificates: shown}}
	response, err := transport.RoundTrip(request)
	must(t, err)
	must(t, response.Body.Close())
	if response.StatusCode != status {
		t.Errorf("%s from %s: %s, want %d", url, p.caller, response.Status, status)
	}
}

// admitted has the status of each route for a caller that gets past the guards.
var admitted = map[string]int{"/metrics": http.StatusOK, "/console/": http.StatusOK, "/dump/ks/absent": http.StatusNotFound}

func TestWithTLSOnlyHealthAndLoopbackStayPlain(t *testing.T) {
	config := newFixture(t, true).config
	config.TLS = &tls.Config{Certificates: []tls.Certificate{certify(t, nil, "db.example").Certificate}}
	near, far := openPort(t, config, local), openPort(t, config, remote)
	far.expectGet(t, http.StatusOK, "http://localhost/healthz")
	for path, status := range admitted {
		near.expectGet(t, status, "http://localhost"+path)
		far.expectGet(t, http.StatusForbidden, "http://localhost"+path)
		far.expectGet(t, status, "https://localhost"+path)
	}
	far.expectGet(t, http.StatusOK, "https://db.example/console/")
	far.expectGet(t, http.StatusForbidden, "https://page.example/console/")
	near.expectGet(t, http.StatusForbidden, "http://db.example/console/")
	near.expectNodetool(t, "running")
}

func TestToolsUseTLSWhereTheNodeAsksForIt(t *testing.T) {
	authority := certify(t, nil)
	own, config := certify(t, &authority, "db.example"), newFixture(t, true).config
	openPort(t, config, remote).expectNodetool(t, "does not serve it", "--ssl")

	config.TLS = &tls.Config{Certificates: []tls.Certificate{own.Certificate}}
	far := openPort(t, config, remote)
	as := func(args ...string) []string { return append(args, "-u", "root", "-pw", "secret") }
	far.expectNodetool(t, "not trusted", as()...)
	far.expectNodetool(t, "not trusted", as("--tls-ca", certify(t, nil).path, "--tls-name", "db.example")...)
	far.expectNodetool(t, "not trusted", as("--tls-ca", authority.path)...)
	far.expectNodetool(t, "running", as("--tls-ca", authority.path, "--tls-name", "db.example")...)
	far.expectNodetool(t, "running", as("--tls-ca", own.path)...)
	far.expectNodetool(t, "Credentials required", "--tls-ca", own.path)

	server := dump.Server{Address: far.Addr().String(), Role: "root", Password: "secret"}
	server.TLS.UsualAuthority = own.path
	err := dump.Request{Keyspace: "ks", Table: "absent"}.FromServer(t.Context(), io.Discard, server)
	if err == nil || !strings.Contains(err.Error(), "does not exist") {
		t.Error(err)
	}
	if !far.hasHeard("/healthz") || far.hasHeard("absent") || far.hasHeard(base64.StdEncoding.EncodeToString([]byte("root:secret"))) {
		t.Error("only the question about TLS may go in the clear")
	}
}

func TestARequiredCertificateGuardsAsALoginDoes(t *testing.T) {
	authority, stranger := certify(t, nil), certify(t, nil)
	member := certify(t, &authority)
	clients, err := pemfile.Authorities(authority.path)
	must(t, err)
	for _, logins := range []bool{false, true} {
		config := newFixture(t, logins).config
		config.NeedsCertificates, config.TLS = true, &tls.Config{
			Certificates: []tls.Certificate{authority.Certificate}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: clients,
		}
		near, far := openPort(t, config, local), openPort(t, config, remote)
		far.expectGet(t, http.StatusOK, "https://localhost/healthz")
		for path, status := range admitted {
			far.expectGet(t, http.StatusForbidden, "https://localhost"+path)
			far.expectGet(t, status, "https://localhost"+path, member.Certificate)
			near.expectGet(t, status, "https://localhost"+path, member.Certificate)
			if !logins && path != "/metrics" {
				status = http.StatusForbidden
			}
			near.expectGet(t, status, "http://localhost"+path)
		}
		near.expectNodetool(t, "running")
		as := func(args ...string) []string {
			return append(args, "--tls-ca", authority.path, "-u", "root", "-pw", "secret")
		}
		far.expectNodetool(t, "only clients with certificates", as()...)
		far.expectNodetool(t, "only clients with certificates", as("--tls-cert", stranger.path)...)
		far.expectNodetool(t, "running", as("--tls-cert", member.path)...)
	}
}
