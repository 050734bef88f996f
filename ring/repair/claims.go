package repair

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/cassd/cassd/ring/hints"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
	"github.com/cassd/cassd/ring/rpc"
)

// serveArrears settles the claims that it is given, and answers with the rest.
func (r *Repairer) serveArrears(_ context.Context, in *rpc.Request) error {
	var repaired []hints.Claim
	if err := in.Decode(&repaired); err != nil {
		return err
	}
	if err := r.arrears.Settle(repaired); err != nil {
		return err
	}
	rest, err := json.Marshal(r.arrears.Claims())
	in.Out = append(in.Out, rest...)
	return err
}

// exchangeClaims tells every live node which claims a repair has met, and returns those that they still have, and who
// answered. A node that does not keeps its own, for a later repair.
func (r *Repairer) exchangeClaims(ctx context.Context, topo *membership.Topology, repaired []hints.Claim,
) ([]hints.Claim, placement.Set, error) {
	body, err := json.Marshal(repaired)
	if err = errors.Join(err, r.arrears.Settle(repaired)); err != nil {
		return nil, 0, err
	}
	others, open := topo.Live()&^topo.Self, r.arrears.Claims()
	request := rpc.Call{Verb: rpc.VerbArrears, Body: body, Timeout: transferTimeout, IsBulk: true}
	var heard placement.Set
	var mutex sync.Mutex // guards open and heard
	var asking sync.WaitGroup
	for place := range others.Places() {
		asking.Go(func() {
			var theirs []hints.Claim
			reply, err := r.cluster.Ask(ctx, topo, place, request)
			if err == nil && json.Unmarshal(reply, &theirs) == nil {
				mutex.Lock()
				defer mutex.Unlock()
				open, heard = append(open, theirs...), heard|placement.Only(place)
			}
		})
	}
	asking.Wait()
	return open, heard, ctx.Err()
}

// reportRepaired settles the claims that a repair has met, once what it brought is on the disk.
func (r *Repairer) reportRepaired(ctx context.Context, topo *membership.Topology, repaired []hints.Claim) error {
	if err := r.replica.Store.SyncToDisk(); err != nil || len(repaired) == 0 {
		return err
	}
	_, _, err := r.exchangeClaims(ctx, topo, repaired)
	return err
}
