package migration

import (
	"slices"
	"strings"
	"testing"
)

func TestFilesAreSortedAsFlywayAppliesThem(t *testing.T) {
	for _, order := range []string{
		"V1__a.cql V1_1__a.cql V1.2__a.cql V1.10__a.cql V2.cql V003__a.cql.gz V10__a.sh V20240101120000123456789__a.cql",
		"0.cql Seed.cql V2__a.cql V10__a.cql R__a_b.cql R__aB.cql z.cql",
		"ddl/V1__a.cql dml/V2__a.cql ddl/V3__a.cql views/R__a.cql ddl/R__b.cql",
		"a/V1__a.cql a/V2__a.cql a/V10__a.cql a/R__a.cql b/V1.0__a.cql b/V3__a.cql",
		"10_a.up.cql 2_a.up.cql R__a.cql V10_a.cql V2_a.cql Views.cql",
	} {
		want := strings.Fields(order)
		if got := Sort(slices.Sorted(slices.Values(want))); !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
}

func TestRollbacksAreKnownByName(t *testing.T) {
	for name, want := range map[string]bool{
		"1_a.down.cql": true, "a/1.DOWN.cql.gz": true, "U1.1__a.cql": true,
		"1_a.up.cql": false, "countdown.cql": false, "Users.cql": false, "U2_tour.cql": false, "U1__a/V1__a.cql": false,
	} {
		if IsRollback(name) != want {
			t.Errorf("%s: want %v", name, want)
		}
	}
}
