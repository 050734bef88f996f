package faults

import (
	"slices"
	"strings"
	"testing"

	"github.com/cassd/cassd/internal/failure"
	"github.com/cassd/cassd/internal/protocol"
)

func put(s *Set, fault Fault) error {
	_, err := s.Put(fault.Name, func(f *Fault) error { *f = fault; return nil })
	return err
}

func setOf(t *testing.T, all ...Fault) *Set {
	s := new(Set)
	for _, fault := range all {
		if err := put(s, fault); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

var query = []Statement{{Text: "SELECT *\nFROM t"}}

func TestFaultsStrikeByNameUntilTheyAreSpent(t *testing.T) {
	s := setOf(t, Fault{Name: "b", Pattern: "SELECT.*t", Error: "invalid", Times: 1},
		Fault{Name: "a", Pattern: "FROM", Error: "invalid", Times: 2}, Fault{Name: "0", Pattern: "INSERT", Error: "invalid"})
	var struck []string
	for range 5 {
		if hit := s.Strike(query); hit != nil {
			struck = append(struck, hit.Name)
		}
	}
	if strings.Join(struck, "") != "aab" {
		t.Errorf("struck %q", struck)
	}
}

func TestADriversOwnStatementsAreStruckOnlyIfNamed(t *testing.T) {
	for pattern, want := range map[string][]Class{".*": {Ordinary}, "system|.*": {Ordinary, System}, "USE|.*": {Ordinary, Use}} {
		s := setOf(t, Fault{Name: "f", Pattern: pattern, Error: "invalid"})
		isSpared := func(c Class) bool { return s.Strike([]Statement{{Class: c}}) == nil }
		got := slices.DeleteFunc([]Class{Ordinary, System, Use, Control}, isSpared)
		if !slices.Equal(got, want) {
			t.Errorf("%s strikes %v", pattern, got)
		}
	}
}

func TestSenselessFaultsAreRefused(t *testing.T) {
	for _, fault := range []Fault{
		{Error: "invalid"}, {Pattern: "x"}, {Pattern: "(", Error: "invalid"}, {Pattern: "x", Error: "nonsense"},
		{Pattern: "x", Delay: 2 * maxDelay}, {Pattern: "x", Error: unprepared},
	} {
		s := new(Set)
		if err := put(s, fault); err == nil || !s.IsEmpty() {
			t.Errorf("%+v was armed", fault)
		}
	}
}

func TestAHeldRequestGoesOnAfterARemovalButNotAfterARestore(t *testing.T) {
	s := setOf(t, Fault{Name: "f", Pattern: ".", Delay: maxDelay})
	before := s.Strike(query)
	if err := s.Restore(func() error { return nil }); err != nil {
		t.Fatal(err)
	}
	if before.Wait(t.Context()) == nil || before.Apply(func() error { return nil }) == nil {
		t.Error("a request outlived a restore")
	}
	after := s.Strike(query)
	s.Remove("f")
	if err := after.Wait(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestATimeoutTellsADriverWhetherToRetry(t *testing.T) {
	for _, test := range []struct {
		applied         bool
		writeType, told string
		level           protocol.Consistency
	}{{false, "BATCH", "BATCH_LOG", protocol.One}, {true, "BATCH", "BATCH", protocol.One}, {false, "CAS", "CAS", protocol.Serial}} {
		hit := setOf(t, Fault{Name: "f", Pattern: ".", Error: "write_timeout", Applied: test.applied}).Strike(query)
		got := failure.From(hit.Answer(Request{Consistency: protocol.One, WriteType: test.writeType})).Replicas
		if got.WriteType != test.told || got.Consistency != uint16(test.level) {
			t.Errorf("%+v gives %+v", test, got)
		}
	}
}
