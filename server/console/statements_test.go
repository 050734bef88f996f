package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"
)

// listed returns the statements that the page shows at first, newest first.
func (v visitor) listed() (shown []any) {
	for _, statement := range v.call("statements", nil, "statements").([]any) {
		if at(statement, "isSystem") == false {
			shown = append(shown, statement)
		}
	}
	return shown
}

func TestDriversStatementsAreListedWithoutSecrets(t *testing.T) {
	v := start(t, true, "CREATE TABLE ks.t (k int PRIMARY KEY, v text); CREATE ROLE app"+withPassword(t))
	cluster := gocql.NewCluster(v.node.Addr())
	cluster.NumConns, cluster.Timeout, cluster.ConnectTimeout = 1, time.Minute, time.Minute
	cluster.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
	session, err := cluster.CreateSession()
	must(t, err)
	defer session.Close()

	batch := session.NewBatch(gocql.LoggedBatch)
	for k := range 3 {
		batch.Query("INSERT INTO ks.t (k, v) VALUES (?, ?)", k, fmt.Sprint("hush", k))
	}
	must(t, session.ExecuteBatch(batch))
	must(t, session.Query("SELECT k FROM ks.t WHERE v = ? ALLOW FILTERING", "hush1").Exec())
	for _, refused := range []string{
		"SELECT k FROM ks.t WHERE v = ''", "CREATE ROLE app WITH PASSWORD = 'hush'",
		"SELECT k FROM ks.t; ALTER ROLE app WITH PASSWORD 'hush'",
	} {
		if session.Query(refused).Exec() == nil {
			t.Fatal(refused)
		}
	}
	app := v.as("app", "secret")
	app.call("query", cql("USE ks"+strings.Repeat(" ", 5000)))

	all := v.as("cassandra", "cassandra").listed()
	if len(all) != 6 || strings.Contains(fmt.Sprint(all), "hush") || len(fmt.Sprint(all[0])) > 2000 {
		t.Fatal(all)
	}
	holds(t, all[0], `{"client": "console", "role": "app"}`)
	holds(t, all[1], `{"text": "", "error": "syntax"}`)
	holds(t, all[2], `{"text": "CREATE ROLE app ***", "error": "invalid"}`)
	holds(t, all[3], `{"text": "SELECT k FROM ks.t WHERE v = ''", "error": "invalid", "wasRun": false}`)
	holds(t, all[4], `{"scanned": 3, "returned": 1, "charge": 1, "isPrepared": true, "role": "cassandra"}`)
	holds(t, all[5], `{"text": "INSERT INTO ks.t (k, v) VALUES (?, ?)", "batchSize": 3, "written": 3}`)
	if own := app.call("statements", nil, "statements").([]any); len(own) != 1 || at(own[0], "role") != "app" {
		t.Error(own)
	}
}

func TestARecreatedRoleInheritsNoStatementAndNoLogin(t *testing.T) {
	create := "CREATE ROLE app" + withPassword(t)
	v := start(t, true, create)
	dropped := v.as("app", "secret")
	dropped.call("query", cql("USE ks"))
	v.run("DROP ROLE app; " + create)
	if inherited := v.as("app", "secret").listed(); len(inherited) != 0 {
		t.Error(inherited)
	}
	dropped.refused("statements", nil, http.StatusUnauthorized, "not logged in")
}
