package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/server/node"
)

// withPassword is the option that gives a role the password "secret", under a new salt.
func withPassword(t *testing.T) string {
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	must(t, err)
	return fmt.Sprintf(" WITH LOGIN = true AND HASHED PASSWORD = '%s';", hash)
}

func (v visitor) as(role, password string) visitor {
	v.t.Helper()
	v.token = v.call("login", object{"role": role, "password": password}).(string)
	return v
}

func TestEveryRouteNeedsALoginEvenFromLoopback(t *testing.T) {
	v := start(t, true, "")
	v.refused("login", object{"role": "cassandra", "password": "wrong"}, http.StatusUnauthorized, "incorrect")
	for _, v.token = range []string{"", "null", "guess"} {
		for _, route := range routes {
			v.refused(route, nil, http.StatusUnauthorized, "not logged in")
		}
	}
}

func TestALoginEnds(t *testing.T) {
	v := start(t, true, "")
	for _, end := range []func(visitor){
		func(app visitor) { app.call("logout", nil) },
		func(visitor) { v.run("ALTER ROLE app" + withPassword(t)) },
		func(visitor) { v.run("ALTER ROLE app WITH LOGIN = false") },
		func(visitor) { v.run("DROP ROLE app; CREATE ROLE app" + withPassword(t)) },
		func(visitor) {
			for range 256 {
				v.as("app", "secret")
			}
		},
	} {
		v.run("DROP ROLE IF EXISTS app; CREATE ROLE app" + withPassword(t))
		app := v.as("app", "secret")
		holds(t, app.call("status", nil), `{"role": "app"}`)
		end(app)
		app.refused("status", nil, http.StatusUnauthorized, "not logged in")
	}
}

func TestPermissionsAndMasksApply(t *testing.T) {
	v := start(t, true, "CREATE ROLE app"+withPassword(t)+`
		CREATE TABLE ks.t (k text MASKED WITH mask_inner(1, 0) PRIMARY KEY, v int);
		CREATE MATERIALIZED VIEW ks.by_v AS SELECT * FROM ks.t WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY ((v, k));
		INSERT INTO ks.t (k, v) VALUES ('key', 1);
		SELECT count(*) FROM ks.t`)
	app := v.as("app", "secret")
	const forbidden = http.StatusForbidden
	for _, name := range []object{named("t", "key"), named("by_v", "1", "key")} {
		app.refused("sizes", name, forbidden, "no SELECT permission")
		app.refused("partition", name, forbidden, "no SELECT permission")
	}
	app.refused("query", cql("SELECT * FROM ks.t"), forbidden, "no SELECT permission")
	app.refused("findings", nil, forbidden, "superusers")
	app.refused("clear-findings", nil, forbidden, "superusers")
	holds(t, app.call("status", nil), `{"findings": 0, "seesAll": false}`)
	holds(t, v.as("cassandra", "cassandra").call("status", nil), `{"findings": 1, "seesAll": true}`)

	v.run("GRANT SELECT ON ks.t TO app")
	holds(t, app.call("sizes", named("t"), "largest", 0), `{"key": ["k**"]}`)
	holds(t, app.call("sizes", named("by_v"), "largest", 0), `{"key": ["1", "k**"]}`)
	holds(t, app.call("query", cql("SELECT k FROM ks.t")), `{"rows": [["k**"]]}`)
	app.refused("partition", named("t", "key"), forbidden, "UNMASK")
	app.refused("partition", named("by_v", "1", "key"), forbidden, "UNMASK")
	app.refused("query", cql("TRUNCATE ks.t"), forbidden, "no MODIFY permission")

	v.run("GRANT UNMASK ON ks.t TO app")
	holds(t, app.call("sizes", named("t"), "largest", 0), `{"key": ["key"]}`)
	app.call("partition", named("t", "key"))
}

func TestARoleIsKeptToItsDatacenters(t *testing.T) {
	logins := auth.Options{ChecksDatacenters: true}
	n, err := node.Start(node.Config{Memory: true, Auth: true, Logins: logins, Admin: node.AdminPort{On: true}})
	must(t, err)
	t.Cleanup(func() { must(t, n.Close()) })
	v := visitor{t: t, node: n}
	v.run("CREATE ROLE app" + withPassword(t))
	app := v.as("app", "secret")
	v.run("UPDATE system_auth.network_permissions SET dcs = {'elsewhere'} WHERE role = 'roles/app'")
	app.refused("status", nil, http.StatusUnauthorized, "not logged in")
	v.refused("login", object{"role": "app", "password": "secret"}, http.StatusForbidden, "access to this datacenter")
}
