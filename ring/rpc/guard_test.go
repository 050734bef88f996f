package rpc_test

import (
	"strings"
	"testing"

	"github.com/cassd/cassd/ring/rpc"
)

func fromPassword(password, logins string) rpc.Credentials {
	return rpc.Credentials{Secret: []byte(password), IsFromPassword: true, Logins: logins}
}

func call(t *testing.T, from rpc.Credentials, to string) error {
	network, _ := listen(t, from)
	_, err := ask(connect(t, network, to), nil)
	return err
}

func TestAPasswordIsNeededOnlyWithLogins(t *testing.T) {
	for _, c := range []struct {
		one, other rpc.Credentials
		talk       bool
	}{
		{fromPassword("a", ""), rpc.Credentials{}, true},
		{fromPassword("a", ""), fromPassword("b", ""), true},
		{fromPassword("a", "some"), fromPassword("a", "others"), true},
		{fromPassword("a", "some"), rpc.Credentials{}, false},
		{fromPassword("a", "some"), fromPassword("b", ""), false},
		{fromPassword("a", "some"), fromPassword("b", "some"), false},
		{fromPassword("a", ""), rpc.Credentials{Secret: []byte("b")}, false},
	} {
		for _, pair := range [][2]rpc.Credentials{{c.one, c.other}, {c.other, c.one}} {
			_, address := listen(t, pair[1])
			if err := call(t, pair[0], address); (err == nil) != c.talk {
				t.Errorf("%+v calls %+v: got %v", pair[0], pair[1], err)
			}
		}
	}
}

func TestOnlyANodeWithTheSecretSpreadsItsLogins(t *testing.T) {
	met := make(chan string, 16)
	open := fromPassword("a", "")
	open.MeetLogins = func(kind string) { met <- kind }
	_, openAddress := listen(t, open)
	for _, stranger := range []rpc.Credentials{fromPassword("b", "a stranger's"), {Logins: "a stranger's"}} {
		if call(t, stranger, openAddress) == nil {
			t.Error("a stranger with logins was answered")
		}
	}
	if call(t, fromPassword("a", "the caller's"), openAddress) == nil {
		t.Error("a node without logins answered one that has them")
	}
	if kind := <-met; kind != "the caller's" {
		t.Errorf("met %q", kind)
	}
	_, guardedAddress := listen(t, fromPassword("a", "the answerer's"))
	if call(t, open, guardedAddress) == nil {
		t.Error("a node without logins was answered by one that has them")
	}
	if kind := <-met; kind != "the answerer's" {
		t.Errorf("met %q", kind)
	}
}

func TestGuessesAtAPasswordAreRationed(t *testing.T) {
	_, address := listen(t, fromPassword("a", "some"))
	for range 10 {
		if err := call(t, fromPassword("b", "some"), address); err == nil || !strings.Contains(err.Error(), "secret is wrong") {
			t.Fatalf("got %v", err)
		}
	}
	if err := call(t, fromPassword("a", "some"), address); err == nil || !strings.Contains(err.Error(), "too many wrong secrets") {
		t.Errorf("got %v", err)
	}
}
