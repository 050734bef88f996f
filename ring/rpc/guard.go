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
	// IsFromPassword says that the secret comes from a password, which may have been meant for nothing. Guesses at it are
	// rationed, and a node without logins does not insist on it.
	IsFromPassword bool
	// Certificate and Authorities, if set, make the TLS mutual.
	Certificate *tls.Certificate
	Authorities *x509.CertPool
	// Logins names the kind of logins that this node asks its clients for, if any. A node without them never talks to one
	// that has them, or it would be a way round them. It calls MeetLogins instead, if that is set and the other node has
	// proved who it is.
	Logins     string
	MeetLogins func(kind string)
}

// Guard holds a node's connections to its credentials.
type Guard struct {
	credentials Credentials
	config      *tls.Config
	// hasRing reports whether this node belongs to a ring yet.
	hasRing  func() bool
	logger   *slog.Logger
	warnings rate.Sometimes
	guesses  guesses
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
	// IsSecretOptional says that this node also talks to one that lacks its secret.
	IsSecretOptional bool   `json:"secret_optional,omitempty"`
	Logins           string `json:"logins,omitempty"`
}

// waivesProof reports whether two nodes may talk without it: one has a secret that it does not insist on, and the other has no more.
func (g *greeting) waivesProof(other *greeting) bool {
	return g.IsSecretOptional && (other.IsSecretOptional || !other.HasSecret) || other.IsSecretOptional && !g.HasSecret
}

// matches reports whether a greeting has the proof that was expected of it.
func (g *greeting) matches(expected *greeting) bool {
	return g.HasSecret == expected.HasSecret && hmac.Equal(g.Proof, expected.Proof)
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
	expected := g.greeting(secured, answerer)
	isProven := theirs.matches(&expected)
	switch {
	case untrusted != nil:
		reason := "its certificate is not signed by this node's ring CA: " + untrusted.Error()
		return nil, &RefusalError{reason, theirs.Refusal != nil && theirs.Refusal.ByMember}
	case theirs.Refusal != nil:
		return nil, theirs.Refusal
	case !isProven && !own.waivesProof(&theirs):
		return nil, &RefusalError{Reason: "it does not have the ring secret"}
	}
	return secured, g.compareLogins(&theirs, isProven)
}

// errLoginsDiffer is no refusal, since it passes when the node without logins has started again.
var errLoginsDiffer = errors.New("only one of the two nodes asks its clients to log in, and the other has yet to follow it")

func (g *Guard) compareLogins(theirs *greeting, isProven bool) error {
	own := g.credentials
	if (own.Logins == "") == (theirs.Logins == "") {
		return nil
	}
	isKnown := isProven && (theirs.HasSecret || own.Authorities != nil)
	if own.Logins == "" && isKnown && own.MeetLogins != nil {
		own.MeetLogins(theirs.Logins)
	}
	return errLoginsDiffer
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
	own, expected := g.greeting(secured, answerer), g.greeting(secured, caller)
	isProven, isRationed := theirs.matches(&expected), false
	if g.credentials.IsFromPassword && theirs.HasSecret {
		isRationed = !g.guesses.allow(socket.RemoteAddr(), isProven, time.Now())
		isProven = isProven && !isRationed
	}
	reason := g.objection(secured, &own, &theirs, isProven)
	if reason == "" {
		if !isProven { // the caller could guess the secret from it
			own.Proof = nil
		}
		if err := writeGreeting(secured, own); err != nil {
			return nil, err
		}
		return secured, g.compareLogins(&theirs, isProven)
	}
	refusal := &RefusalError{Reason: reason, ByMember: g.hasRing()}
	if isRationed { // the caller may be right, and should try again
		refusal = &RefusalError{Reason: "too many wrong secrets have come from this address in the last minute"}
	}
	g.warnings.Do(func() { g.logger.Warn("Refused a node", "from", socket.RemoteAddr(), "reason", refusal.Reason) })
	return nil, errors.Join(refusal, writeGreeting(secured, greeting{Refusal: refusal}))
}

func (g *Guard) objection(secured *tls.Conn, own, theirs *greeting, isProven bool) string {
	lacksSecret, remedy := !isProven && !own.waivesProof(theirs), ""
	if g.credentials.IsFromPassword {
		remedy = ": give every node the same CASSANDRA_PASSWORD"
	}
	switch err := g.checkCertificate(secured); {
	case theirs.Version != protocolVersion:
		return fmt.Sprintf("the nodes speak versions %d and %d of the ring protocol", theirs.Version, protocolVersion)
	case err != nil:
		return "the ring needs mutual TLS, and the caller's certificate is not signed by its CA: " + err.Error()
	case lacksSecret && theirs.HasSecret != own.HasSecret:
		return "only one of the two nodes has a ring secret" + remedy
	case lacksSecret:
		return "the ring secret is wrong" + remedy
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
		IsSecretOptional: g.credentials.IsFromPassword && g.credentials.Logins == "", Logins: g.credentials.Logins,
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
