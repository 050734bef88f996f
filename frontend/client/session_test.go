package client_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/frontend/client"
)

func TestASessionReturnsToItsKeyspace(t *testing.T) {
	other, server := dial(t, 0)
	session := client.NewSession(client.Config{Address: server.Addr()}, time.Minute, "")
	t.Cleanup(session.Close)
	run := func(text string) error {
		_, err := session.Call(t.Context(), time.Minute, query(text), false)
		return err
	}
	loseConnection := func() {
		conn, err := session.Connect(t.Context())
		must(t, err)
		conn.Close()
	}
	must(t, run(`CREATE KEYSPACE "Shop" WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}`))
	must(t, run(`USE "Shop"`))
	loseConnection()
	must(t, run("CREATE TABLE t (k int PRIMARY KEY)"))

	loseConnection()
	_, err := other.Call(t.Context(), query(`DROP KEYSPACE "Shop"`), false)
	must(t, err)
	err = run("SELECT key FROM system.local")
	unsent, isUnsent := errors.AsType[*client.ConnectError](err)
	if !isUnsent || unsent.Keyspace != "Shop" || !client.HasCode(err, primitive.ErrorCodeInvalid) {
		t.Errorf("a dropped keyspace: %v", err)
	}
	must(t, run("SELECT key FROM system.local"))

	_, err = session.Call(t.Context(), 0, query("SELECT key FROM system.local"), false)
	if !errors.Is(err, client.ErrTimeout) || !client.WasUnanswered(err) || client.WasTurnedDown(err) {
		t.Errorf("no time to answer: %v", err)
	}
}

func TestRetryPolicy(t *testing.T) {
	passing, lasting := errors.New("passing"), errors.New("lasting")
	policy := client.RetryPolicy{
		MaxAttempts: 3,
		MayRetry:    func(err error) bool { return errors.Is(err, passing) },
		Backoff:     func(failures int) time.Duration { return time.Duration(failures) * time.Second },
	}
	for _, c := range []struct {
		outcomes []error
		takes    time.Duration
	}{
		{[]error{nil}, 0},
		{[]error{passing, nil}, time.Second},
		{[]error{passing, lasting}, time.Second},
		{[]error{passing, passing, passing}, 3 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			start, attempts := time.Now(), 0
			err := policy.Run(t.Context(), func() error {
				attempts++
				return c.outcomes[attempts-1]
			})
			if attempts != len(c.outcomes) || !errors.Is(err, c.outcomes[attempts-1]) || time.Since(start) != c.takes {
				t.Errorf("%v: got %v after %d attempts and %v", c.outcomes, err, attempts, time.Since(start))
			}
		})
	}
}

func TestAgreementIsAwaitedForALimitedTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		await := func(ctx context.Context, takes time.Duration) (bool, error) {
			start := time.Now()
			return client.AwaitAgreement(ctx, time.Second, func() (bool, error) { return time.Since(start) >= takes, nil })
		}
		for takes, want := range map[time.Duration]bool{0: true, client.AgreementLimit: true, 2 * client.AgreementLimit: false} {
			if agreed, err := await(t.Context(), takes); agreed != want || err != nil {
				t.Errorf("after %v: got %v, %v", takes, agreed, err)
			}
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		if agreed, err := await(cancelled, time.Second); agreed || !errors.Is(err, context.Canceled) {
			t.Errorf("cancelled: got %v, %v", agreed, err)
		}
	})
}

func TestAPeerWithNoVersionIsNotBehind(t *testing.T) {
	behind, err := client.PeersBehind("system.peers", func(query string) ([][][]byte, error) {
		if strings.HasSuffix(query, "system.local") {
			return [][][]byte{{[]byte("new")}}, nil
		}
		return [][][]byte{{[]byte("a"), []byte("new")}, {[]byte("b"), []byte("old")}, {[]byte("c"), nil}}, nil
	})
	if !slices.Equal(behind, []string{"b"}) || err != nil {
		t.Errorf("got %q, %v", behind, err)
	}
}
