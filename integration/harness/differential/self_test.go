package differential

import (
	"cmp"
	"strings"
	"testing"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/server/node"
)

func start(t *testing.T, config node.Config) *Side {
	config.CacheBytes, config.Settings = 16<<20, cmp.Or(config.Settings, new(request.DefaultSettings()))
	config.Settings.SASI = true
	server, err := node.Start(config)
	if err != nil {
		t.Fatal(err)
	}
	stop := func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	}
	t.Cleanup(stop)
	side := &Side{Address: server.Addr()}
	if !config.Memory {
		side.Restart = func() string {
			stop()
			if server, err = node.Start(config); err != nil {
				panic(err)
			}
			return server.Addr()
		}
	}
	return side
}

// With no Cassandra at hand, cassd must at least agree with itself: in memory with large pages, against on disk with
// pages of one row and a restart in each case.
func TestCassdAgreesWithItself(t *testing.T) {
	c := &Comparison{Reference: start(t, node.Config{Memory: true}), Subject: start(t, node.Config{Dir: t.TempDir()})}
	c.Reference.PageSize, c.Subject.PageSize = 5000, 1
	for seed := range uint64(40) {
		differences, err := c.Run(Generate(seed, Shape{Statements: 300, Derived: seed%3 == 0, SASI: seed%8 == 7}), "ks")
		if err != nil {
			t.Fatal(err)
		}
		if len(differences) > 0 {
			shrunk, _ := c.Shrink(differences[0], "ks", 100)
			t.Fatal(shrunk)
		}
	}
	if tally := &c.Tally; tally.Succeeded*2 < tally.Statements || tally.WithRows*3 < tally.Selects || len(tally.Allowed) > 0 {
		t.Errorf("the statements show too little: %s", tally)
	}
}

// Two servers that are each given their own host ID differ in system.local and in nothing else.
func TestShrinkKeepsOnlyWhatTheDifferenceNeeds(t *testing.T) {
	c := &Comparison{Reference: start(t, node.Config{Memory: true}), Subject: start(t, node.Config{Memory: true})}
	test := Generate(1, Shape{Statements: 100})
	last := Step{Kind: kindSelect, Inlined: "SELECT host_id FROM system.local"}
	last.Text = last.Inlined
	test.Steps = append(test.Steps, last)
	differences, err := c.Run(test, "ks")
	if err != nil || len(differences) != 1 {
		t.Fatalf("%d differences, %v", len(differences), err)
	}
	shrunk, err := c.Shrink(differences[0], "ks", 100)
	if script := shrunk.String(); err != nil || strings.Contains(script, "INSERT") || !strings.Contains(script, "> "+last.Text) {
		t.Errorf("%v\n%s", err, script)
	}
}
