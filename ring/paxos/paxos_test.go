package paxos

import (
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/cassd/cassd/internal/packed"
)

func TestAStateIsStoredWhole(t *testing.T) {
	state := State{
		Promised: 90, Accepted: Proposal{Ballot: 80, Origin: 70, Update: []byte("update"), IsLocal: true}, Committed: 60,
		History: History{Origins: []Ballot{20, 50}, Forgotten: 10, Through: 50},
	}
	reader := packed.Reader{Rest: state.Append(nil)}
	if parsed := Parse(&reader); reader.Err() != nil || reader.More() || !reflect.DeepEqual(parsed, state) {
		t.Errorf("%+v came back as %+v, with the error %v", state, parsed, reader.Err())
	}
}

func TestTheFloorIsAPromise(t *testing.T) {
	state := State{Cutoffs: Cutoffs{Floor: 10}}
	if state.Promise(10) || state.Accept(Proposal{Ballot: 9}, History{}) || !state.Promise(11) {
		t.Errorf("the state became %+v", state)
	}
}

func TestAProposalFromBelowTheSettledBallotIsNotFinished(t *testing.T) {
	known := State{Promised: 5, Accepted: Proposal{Ballot: 5, Origin: 5, Update: []byte("outranked")}}
	known.Merge(&State{Cutoffs: Cutoffs{Floor: 8, Settled: 8}})
	if known.IsUnfinished() {
		t.Errorf("the quorum knows %+v", known)
	}
}

// However histories are cut short and merged, none says that a chosen update was outranked, or that another was chosen.
func TestAHistoryNeverMisleads(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	wasChosen, all := map[Ballot]bool{}, []History{{}}
	for origin := Ballot(1); origin <= 5*maxOrigins; origin++ {
		if random.IntN(2) == 0 {
			wasChosen[origin] = true
			all = append(all, all[len(all)-1].Merge(History{Origins: []Ballot{origin}}).Whole())
		}
	}
	fates := map[Fate]int{}
	for range 200 {
		merged := all[random.IntN(len(all))].Merge(all[random.IntN(len(all))])
		for origin := Ballot(1); origin <= 5*maxOrigins; origin++ {
			fate := merged.FateOf(origin)
			fates[fate]++
			if fate == Chosen && !wasChosen[origin] || fate == Outranked && wasChosen[origin] || len(merged.Origins) > maxOrigins {
				t.Fatalf("%+v gives %d the fate %d", merged, origin, fate)
			}
		}
	}
	if len(fates) != 4 {
		t.Errorf("the fates were %v", fates)
	}
}
