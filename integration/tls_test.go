package integration

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/gocql/gocql"

	"github.com/cassd/cassd/server/node"
)

// selfSigned writes a certificate for 127.0.0.1, which is its own authority, and its key.
func selfSigned(t *testing.T) node.TLSFiles {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	encodedKey, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	write := func(kind string, contents []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: contents}), 0o600))
		return path
	}
	return node.TLSFiles{Certificate: write("CERTIFICATE", certificate), Key: write("PRIVATE KEY", encodedKey)}
}

func withTLS(server, client node.TLSFiles) func(*gocql.ClusterConfig) {
	return func(c *gocql.ClusterConfig) {
		c.SslOpts = &gocql.SslOptions{
			CaPath: server.Certificate, CertPath: client.Certificate, KeyPath: client.Key, EnableHostVerification: true,
		}
	}
}

func TestTLS(t *testing.T) {
	files, log := selfSigned(t), new(logBuffer)
	address := startNode(t, node.Config{TLS: files, Logger: slog.New(slog.NewTextHandler(log, nil))}).Addr()
	var encrypted bool
	session := connect(t, address, withTLS(files, node.TLSFiles{}))
	must(t, session.Query("SELECT ssl_enabled FROM system_views.clients").Scan(&encrypted))
	same(t, encrypted, true)

	plain := dialRaw(t, address, v4)
	plain.write(plain.encode(0, &message.Options{}))
	log.await(t, "connected without TLS")
}

func TestTheConsoleIsNoWayRoundClientCertificates(t *testing.T) {
	files := selfSigned(t)
	files.ClientCA = files.Certificate
	for logins, want := range map[bool]int{false: http.StatusForbidden, true: http.StatusUnauthorized} {
		server := startManaged(t, node.Config{TLS: files, Auth: logins})
		response, err := http.Post("http://"+server.AdminAddr()+"/console/api/schema", "application/json", strings.NewReader("null"))
		must(t, err)
		if must(t, response.Body.Close()); response.StatusCode != want {
			t.Errorf("with logins %t: %s", logins, response.Status)
		}
	}
}

func TestMutualTLS(t *testing.T) {
	files, member, stranger := selfSigned(t), selfSigned(t), selfSigned(t)
	files.ClientCA = member.Certificate
	address := startNode(t, node.Config{TLS: files}).Addr()
	execute(t, connect(t, address, withTLS(files, member)), createKeyspace)
	for name, client := range map[string]node.TLSFiles{"no certificate": {}, "a stranger's": stranger} {
		if session, err := newCluster(address, withTLS(files, client)).CreateSession(); err == nil {
			session.Close()
			t.Errorf("connected with %s", name)
		}
	}
}

// resaved returns the path of a file that has the text of some others, after an edit.
func resaved(t *testing.T, edit func(string) string, paths ...string) string {
	var text []byte
	for _, path := range paths {
		part, err := os.ReadFile(path)
		must(t, err)
		text = append(text, part...)
	}
	path := filepath.Join(t.TempDir(), "resaved.pem")
	must(t, os.WriteFile(path, []byte(edit(string(text))), 0o600))
	return path
}

func TestPEMFilesFromWindowsAreReadWhole(t *testing.T) {
	files, member := selfSigned(t), selfSigned(t)
	notepad := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	address := startNode(t, node.Config{TLS: node.TLSFiles{
		Certificate: resaved(t, notepad, files.Certificate), Key: resaved(t, notepad, files.Key),
		ClientCA: resaved(t, notepad, member.Certificate, files.Certificate),
	}}).Addr()
	execute(t, connect(t, address, withTLS(files, member)), createKeyspace)
}

func TestAPEMFileThatIsPartlyUnreadableStopsTheStart(t *testing.T) {
	good := selfSigned(t)
	replace := func(old, with string, times int) func(string) string {
		return func(text string) string { return strings.Replace(text, old, with, times) }
	}
	for phrase, files := range map[string]node.TLSFiles{
		"has a passphrase":  {Key: resaved(t, replace("PRIVATE", "ENCRYPTED PRIVATE", 2), good.Key)},
		"ends in LF":        {Key: resaved(t, replace("\n", "\r", -1), good.Key)},
		"damaged PEM block": {ClientCA: resaved(t, replace("-----\n", "-----\n!", 1), good.Certificate, good.Certificate)},
		"certificate 1 in":  {ClientCA: resaved(t, replace("-----\n", "-----\nAAAA", 1), good.Certificate, good.Certificate)},
	} {
		files.Certificate, files.Key = good.Certificate, cmp.Or(files.Key, good.Key)
		server, err := node.Start(node.Config{Memory: true, TLS: files})
		if err == nil {
			must(t, server.Close())
		}
		if !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("got %v, want an error with %q", err, phrase)
		}
	}
}
