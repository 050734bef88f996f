package auth_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/cassd/cassd/cql"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/cql/backend"
	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

type harness struct {
	t        *testing.T
	clock    clock.Clock
	gate     *auth.Gate
	executor *cql.Executor
	root     *cql.Session
}

// newHarness has a keyspace ks, and a role ann with no permissions.
func newHarness(t *testing.T) (h *harness, ann *cql.Session) {
	h = &harness{t: t}
	roles := backend.SchemaOnly(nil)
	gate, err := auth.NewGate(roles, &h.clock, auth.Options{})
	if err != nil {
		t.Fatal(err)
	}
	h.gate, h.executor = gate, cql.New(cql.Config{Backend: roles, Clock: &h.clock, Gate: gate})
	h.root, ann = h.executor.NewTrustedSession(), h.executor.NewSession()
	h.allows(h.root, "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}", createAnn(t))
	if err := ann.Login(t.Context(), netip.IPv6Loopback(), []byte("\x00ann\x00secret")); err != nil {
		t.Fatal(err)
	}
	return h, ann
}

func createAnn(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("CREATE ROLE ann WITH LOGIN = true AND HASHED PASSWORD = '%s'", hash)
}

func (h *harness) run(session *cql.Session, text string) error {
	r := &request.Request{Context: h.t.Context(), Options: protocol.Options{Consistency: protocol.One}}
	return session.Execute(session.Study([]byte(text), ""), r)
}

func (h *harness) allows(session *cql.Session, texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if err := h.run(session, text); err != nil {
			h.t.Fatalf("%s: %v", text, err)
		}
	}
}

func (h *harness) refuses(session *cql.Session, texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if err := h.run(session, text); err == nil || failure.From(err).Kind != failure.Unauthorized {
			h.t.Errorf("%s: %v", text, err)
		}
	}
}

const (
	create = "CREATE TABLE ks.t (k int PRIMARY KEY)"
	read   = "SELECT * FROM ks.t"
	write  = "INSERT INTO ks.t (k) VALUES (1)"
	drop   = "DROP TABLE ks.t"
)

func TestPermissionsComeThroughRolesAndResources(t *testing.T) {
	h, ann := newHarness(t)
	h.allows(h.root, create, "CREATE ROLE readers", "GRANT SELECT ON KEYSPACE ks TO readers")
	h.refuses(ann, read, write, drop, "GRANT readers TO ann")
	h.allows(h.root, "GRANT readers TO ann")
	h.allows(ann, read)
	h.refuses(ann, write, drop)
	h.allows(h.root, "REVOKE readers FROM ann")
	h.refuses(ann, read)
	h.refuses(h.executor.NewSession(), read)
}

func TestACreatorOwnsATableButNotItsNamesake(t *testing.T) {
	h, ann := newHarness(t)
	h.refuses(ann, create)
	h.allows(h.root, "GRANT CREATE ON KEYSPACE ks TO ann")
	h.allows(ann, create, write, read, drop)
	h.allows(h.root, create)
	h.refuses(ann, read, write, drop)
}

func TestASessionDoesNotPassToItsRolesNamesake(t *testing.T) {
	h, ann := newHarness(t)
	h.allows(h.root, create, "DROP ROLE ann", createAnn(t), "GRANT SELECT ON ks.t TO ann")
	if err := h.run(ann, read); err == nil || !ann.HasLapsed() {
		t.Errorf("the old session got %v", err)
	}
}

func TestFailedLoginsAreThrottledUntilTimePasses(t *testing.T) {
	h, _ := newHarness(t)
	logIn := func(password string) error {
		_, err := h.gate.Login(t.Context(), netip.IPv6Loopback(), []byte("\x00ann\x00"+password))
		return err
	}
	for range 20 {
		if logIn("wrong") == nil {
			t.Fatal("a wrong password was taken")
		}
	}
	if err := logIn("secret"); err == nil || !strings.Contains(err.Error(), "Too many failed logins") {
		t.Errorf("after many failures: %v", err)
	}
	h.clock.Advance(time.Minute)
	if err := logIn("secret"); err != nil {
		t.Errorf("a minute later: %v", err)
	}
}
