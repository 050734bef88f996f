package node

import (
	"crypto/tls"
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestAdminPortFollowsCQLs(t *testing.T) {
	for _, c := range []struct {
		cql   string
		given AdminPort
		want  string
	}{
		{"127.0.0.7:9042", AdminPort{}, "[127.0.0.7] 7199"},
		{"[::1]:9042", AdminPort{}, "[::1] 7199"},
		{"127.0.0.7:9042", AdminPort{AlwaysOnLocalhost: true}, "[127.0.0.7 127.0.0.1] 7199"},
		{"127.0.0.1:9042", AdminPort{AlwaysOnLocalhost: true}, "[127.0.0.1] 7199"},
		{"0.0.0.0:9042", AdminPort{AlwaysOnLocalhost: true}, "[0.0.0.0] 7199"},
		{"192.0.2.1:9043", AdminPort{}, "[192.0.2.1 127.0.0.1] 0"},
		{"192.0.2.1:9042", AdminPort{Host: "127.0.0.2", AlwaysOnLocalhost: true}, "[127.0.0.2] 7199"},
		{"127.0.0.1:9043", AdminPort{Host: "localhost", Port: "8080"}, "[localhost] 8080"},
	} {
		hosts, port := c.given.beside(netip.MustParseAddrPort(c.cql))
		if got := fmt.Sprintf("%v %s", hosts, port); got != c.want {
			t.Errorf("%+v beside %s is %s, want %s", c.given, c.cql, got, c.want)
		}
	}
}

func TestTheLoggedConsoleAddressIsOneThatServes(t *testing.T) {
	oneWay, mutual := &tls.Config{}, &tls.Config{ClientAuth: tls.RequireAndVerifyClientCert}
	for _, c := range []struct {
		address string
		tls     *tls.Config
		auth    bool
		want    string
	}{
		{"192.0.2.1:7199", nil, false, "http://"},
		{"127.0.0.1:7199", oneWay, false, "http://"},
		{"192.0.2.1:7199", oneWay, true, "https://"},
		{"127.0.0.1:7199", mutual, true, "http://"},
		{"[::1]:7199", mutual, false, "https://"},
	} {
		n := &Node{adminAddress: c.address, tls: c.tls}
		if got := n.consoleURL(Config{Auth: c.auth}); !strings.HasPrefix(got, c.want+c.address) {
			t.Errorf("%+v gives %s", c, got)
		}
	}
}

func BenchmarkStartAndClose(b *testing.B) {
	for _, on := range []bool{false, true} {
		b.Run(fmt.Sprint("admin=", on), func(b *testing.B) {
			for b.Loop() {
				n, err := Start(Config{Memory: true, Admin: AdminPort{On: on}})
				if err != nil || n.Close() != nil {
					b.Fatal("the node did not start and stop", err)
				}
			}
		})
	}
}
