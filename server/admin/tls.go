package admin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"

	"github.com/cassd/cassd/frontend"
)

// With TLS, the one port serves both HTTP and HTTPS, since health checks and local tools have no certificates to trust.
// The guards then decide what a plain caller may have.

// eitherListener accepts connections that may or may not begin with a TLS handshake.
type eitherListener struct {
	net.Listener
	config *tls.Config
}

// listenForEither leaves it to the guards to demand a client's certificate, so that /healthz needs none.
func listenForEither(listener net.Listener, config *tls.Config) net.Listener {
	config = config.Clone()
	if config.ClientAuth == tls.RequireAndVerifyClientCert {
		config.ClientAuth = tls.VerifyClientCertIfGiven
	}
	return eitherListener{listener, config}
}

func (l eitherListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &eitherConn{Conn: socket, config: l.config}, nil
}

// eitherConn finds out which it is in its first Read, so that a silent client holds up nobody else and meets the server's
// read deadline. The server makes no other Read or Write before that one returns.
type eitherConn struct {
	net.Conn
	config *tls.Config
	stream net.Conn // nil until the first byte has come
}

func (c *eitherConn) Read(p []byte) (int, error) {
	if c.stream == nil {
		stream, isTLS, err := frontend.SniffTLS(c.Conn)
		if err != nil {
			return 0, err
		}
		if isTLS {
			stream = tls.Server(stream, c.config)
		}
		c.stream = stream
	}
	return c.stream.Read(p)
}

func (c *eitherConn) Write(p []byte) (int, error) {
	if c.stream == nil {
		return c.Conn.Write(p)
	}
	return c.stream.Write(p)
}

type connectionKey struct{}

func withConnection(ctx context.Context, connection net.Conn) context.Context {
	return context.WithValue(ctx, connectionKey{}, connection)
}

// withTLSState fills in a request's TLS, as the server does by itself only on a port that serves nothing else.
func withTLSState(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if either, ok := r.Context().Value(connectionKey{}).(*eitherConn); ok {
			if stream, ok := either.stream.(*tls.Conn); ok {
				r.TLS = new(stream.ConnectionState())
			}
		}
		next.ServeHTTP(w, r)
	})
}

// isCertifiedName reports whether the node's certificate is for that host.
func (c Config) isCertifiedName(host string) bool {
	leaf, err := x509.ParseCertificate(c.TLS.Certificates[0].Certificate[0])
	return err == nil && leaf.VerifyHostname(host) == nil
}

// lacksTLS reports whether a request came in the clear from a caller that may have only /healthz that way.
func (c Config) lacksTLS(r *http.Request) bool {
	return c.TLS != nil && r.TLS == nil && !callerOf(r).IsLoopback()
}

// lacksCertificate reports whether CQL would ask for a certificate that the request has not shown.
func (c Config) lacksCertificate(r *http.Request) bool {
	return c.NeedsCertificates && (r.TLS == nil || len(r.TLS.VerifiedChains) == 0)
}

const certificateRule = "This node admits only clients with certificates: use https, and show one. " +
	"nodetool and cassd dump take --tls-cert and --tls-key"

// guardTransport asks of a caller on another host all that CQL would ask before it looked at a password.
func (c Config) guardTransport(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case c.lacksTLS(r):
			http.Error(w, "This node uses TLS: from another host, use https for everything but /healthz", http.StatusForbidden)
		case c.lacksCertificate(r) && !callerOf(r).IsLoopback():
			http.Error(w, certificateRule, http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	}
}
