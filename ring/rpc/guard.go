package rpc

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"golang.org/x/time/rate"
)

// Every connection is TLS, on which the two nodes exchange a greeting. Each proves that it has the secret by signing
// keys of that very connection, so a proof is of no use on another, and certificates need mean nothing. The caller
// proves it first, so a stranger who only dials learns nothing to guess the secret from.

const (
	protocolVersion  = 2
	maxGreetingBytes = 1 << 16
)

// Credentials are what the nodes of a ring must have in common.
type Credentials struct {
	ClusterName string
	Secret      []byte
	// Certificate and Authorities, if set, make the TLS mutual.
	Certificate *tls.Certificate
	Authorities *x509.CertPool
}

// Guard holds a node's connections to its credentials.
type Guard struct {
	credentials Credentials
	config      *tls.Config
	// hasRing reports whether this node belongs to a ring yet.
	hasRing  func() bool
	logger   *slog.Logger
	warnings rate.Sometimes
}

// RefusalError is why two nodes cannot be in one ring.
type RefusalError struct {
	Reason string `json:"reason"`
	// ByMember says that the other node is known to belong to a ring, so it is the caller that is wrong.
	ByMember bool `json:"by_member"`
}

func (r *RefusalError) Error() string { return r.Reason }

type greeting struct {
	Version     int           `json:"version"`
	ClusterName string        `json:"cluster_name"`
	HasSecret   bool          `json:"has_secret"`
	Proof       []byte        `json:"proof"`
	Refusal     *RefusalError `json:"refusal,omitempty"`
}

// NewGuard returns a guard that logs the connections which it refuses.
func NewGuard(credentials Credentials, hasRing func() bool, logger *slog.Logger) (*Guard, error) {
	g := &Guard{credentials: credentials, hasRing: hasRing, logger: logger, warnings: rate.Sometimes{Interval: 10 * time.Second}}
	// Certificates are checked after the handshake, so that a refusal can be explained.
	g.config = &tls.Config{
		MinVersion: tls.VersionTLS13, InsecureSkipVerify: true, ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
		DynamicRecordSizingDisabled: true,
	}
	if credentials.Certificate != nil {
		g.config.Certificates = []tls.Certificate{*credentials.Certificate}
		return g, nil
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	blank := new(x509.Certificate)
	signed, err := x509.CreateCertificate(rand.Reader, blank, blank, public, private)
	g.config.Certificates = []tls.Certificate{{Certificate: [][]byte{signed}, PrivateKey: private}}
	return g, err
}

// The two ends sign different words, so that neither's proof can be sent back to it.
const caller, answerer = "caller", "answerer"

// greet secures a connection that this node has made.
func (g *Guard) greet(ctx context.Context, socket net.Conn) (net.Conn, error) {
	defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
	secured := tls.Client(socket, g.config)
	if err := secured.Handshake(); err != nil {
		return nil, unanswered(ctx, err)
	}
	untrusted := g.checkCertificate(secured)
	own := g.greeting(secured, caller)
	if untrusted != nil { // it is still greeted, to hear whether it has a ring, but is shown no proof
		own.Proof = nil
	}
	var theirs greeting
	if err := errors.Join(writeGreeting(secured, own), readGreeting(secured, &theirs)); err != nil {
		return nil, unanswered(ctx, err)
	}
	switch {
	case untrusted != nil:
		reason := "its certificate is not signed by this node's ring CA: " + untrusted.Error()
		return nil, &RefusalError{reason, theirs.Refusal != nil && theirs.Refusal.ByMember}
	case theirs.Refusal != nil:
		return nil, theirs.Refusal
	case !hmac.Equal(theirs.Proof, g.greeting(secured, answerer).Proof):
		return nil, &RefusalError{Reason: "it does not have the ring secret"}
	}
	return secured, nil
}

// ErrNoRingPort is what a caller finds at a port that another kind of server has.
var ErrNoRingPort = errors.New("it does not answer as a cassd ring port does")

func unanswered(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return fmt.Errorf("it takes a connection, and does not answer: %w", ctx.Err())
	}
	return fmt.Errorf("%w: %w", ErrNoRingPort, err)
}

// admit secures a connection that this node has accepted, and whose deadline is set.
func (g *Guard) admit(socket net.Conn) (net.Conn, error) {
	secured := tls.Server(socket, g.config)
	var theirs greeting
	if err := readGreeting(secured, &theirs); err != nil {
		return nil, err
	}
	reason := g.objection(secured, &theirs)
	if reason == "" {
		return secured, writeGreeting(secured, g.greeting(secured, answerer))
	}
	g.warnings.Do(func() { g.logger.Warn("Refused a node", "from", socket.RemoteAddr(), "reason", reason) })
	refusal := &RefusalError{Reason: reason, ByMember: g.hasRing()}
	return nil, errors.Join(refusal, writeGreeting(secured, greeting{Refusal: refusal}))
}

func (g *Guard) objection(secured *tls.Conn, theirs *greeting) string {
	expected := g.greeting(secured, caller)
	switch err := g.checkCertificate(secured); {
	case theirs.Version != protocolVersion:
		return fmt.Sprintf("the nodes speak versions %d and %d of the ring protocol", theirs.Version, protocolVersion)
	case err != nil:
		return "the ring needs mutual TLS, and the caller's certificate is not signed by its CA: " + err.Error()
	case theirs.HasSecret != expected.HasSecret:
		return "only one of the two nodes has a ring secret"
	case !hmac.Equal(theirs.Proof, expected.Proof):
		return "the ring secret is wrong"
	case theirs.ClusterName != g.credentials.ClusterName:
		return fmt.Sprintf("the cluster name %.200q is not the ring's, which is %q", theirs.ClusterName, g.credentials.ClusterName)
	}
	return ""
}

// checkCertificate does not compare host names, which Cassandra too leaves off by default: the CA vouches for nodes.
func (g *Guard) checkCertificate(secured *tls.Conn) error {
	if g.credentials.Authorities == nil {
		return nil
	}
	chain := secured.ConnectionState().PeerCertificates
	options := x509.VerifyOptions{
		Roots: g.credentials.Authorities, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := chain[0].Verify(options)
	return err
}

func (g *Guard) greeting(secured *tls.Conn, end string) greeting {
	state := secured.ConnectionState()
	keys, err := state.ExportKeyingMaterial("EXPERIMENTAL cassd ring", []byte(end), sha256.Size)
	if err != nil { // TLS 1.3 always has them, but if not, the proof must match nothing
		keys = []byte(rand.Text())
	}
	proof := hmac.New(sha256.New, g.credentials.Secret)
	proof.Write(keys)
	return greeting{
		Version: protocolVersion, ClusterName: g.credentials.ClusterName, HasSecret: len(g.credentials.Secret) > 0, Proof: proof.Sum(nil),
	}
}

func writeGreeting(to io.Writer, g greeting) error {
	encoded, err := json.Marshal(g)
	if err == nil {
		_, err = to.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...))
	}
	return err
}

func readGreeting(from io.Reader, g *greeting) error {
	var size uint32
	if err := binary.Read(from, binary.BigEndian, &size); err != nil {
		return err
	}
	encoded, err := io.ReadAll(io.LimitReader(from, int64(min(size, maxGreetingBytes))))
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, g)
}
