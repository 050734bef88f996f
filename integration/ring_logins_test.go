package integration

import (
	"testing"
)

func (p program) expectLogins(t *testing.T, server *serverProcess) {
	t.Helper()
	expectPhrase(t, p.shellAt(t, server.address, "SELECT v FROM ks.t"), "requires authentication")
	expectPhrase(t, p.shellAt(t, server.address, "exit", "-u", "cassandra", "-p", "cassandra"), "password are incorrect")
	expectPhrase(t, p.shellAt(t, server.address, "SELECT v FROM ks.t", "-u", "cassandra", "-p", "example"), "kept")
}

// The nodes of a set-up for Bitnami's image share a password, and only the seeder is told to turn logins on.
func (p program) testRingPassword(t *testing.T) {
	const password, seeder = "CASSANDRA_PASSWORD=example", "CASSANDRA_PASSWORD_SEEDER=yes"
	seed, flags := freeRingAddress(t), []string{"--data", t.TempDir()}
	first := p.start(t, []string{password, seeder}, ringFlags(seed, seed)...)
	flags = ringFlags(freeRingAddress(t), seed, flags...)
	second := p.start(t, []string{password}, flags...)
	p.shellAt(t, first.address, "CONSISTENCY ALL; "+twiceReplicated, "-u", "cassandra", "-p", "example")
	p.expectLogins(t, second)

	p.expectTurnedAway(t, "give every node the same CASSANDRA_PASSWORD", ringFlags("", seed))
	expectRefusal(t, p.command(t, []string{"CASSANDRA_PASSWORD=cassandra", seeder}, ringFlags("", seed)...), "unless it is the default one")

	first.kill()
	second.terminate(t)
	p.expectLogins(t, p.start(t, []string{password}, flags...))
}

// The node that has served without logins is in memory, and has init scripts but no first password of its own.
func (p program) testLoginsSpread(t *testing.T) {
	seed, secret := freeRingAddress(t), "--ring-secret-file="+savedAs(t, "secret", "open sesame")
	first := p.start(t, nil, ringFlags(seed, seed, secret, "--memory", "--init", savedAs(t, "seed.cql", twiceReplicated))...)
	second := p.start(t, []string{"CASSANDRA_PASSWORD=example"}, ringFlags("", seed, secret, "--auth")...)
	p.expectLogins(t, second)
	p.expectLogins(t, first)
}
