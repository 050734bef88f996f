package membership

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/ring/rpc"
)

// A survey asks whoever is at the seeds' addresses, and at some others, who it is. That is how a node finds a ring to
// join, members at new addresses, other rings, and copies of itself.
const (
	probeTimeout = 5 * time.Second
	// Surveys are close together while a member is down or the node is young, and otherwise far apart.
	eagerSurveys, idleSurveys = 300 * time.Millisecond, 2 * time.Second
	// maxProbes is how many may wait for one address. They overlap, since one that began too early may hang for a second.
	maxProbes = 4
	// A lead that is not renewed is dropped after leadLife, and there are at most maxLeads.
	leadLife, maxLeads = 10 * time.Second, 128
)

// probe is a status that is sent to an address.
type probe struct {
	Status
	// IsToSeed says that the caller means to be in one ring with whoever is there.
	IsToSeed bool `json:"to_seed,omitempty"`
}

// purpose is why an address is surveyed.
type purpose uint8

const (
	toMember purpose = iota // a member may be there
	toSeeker                // a node that has this one among its seeds is there
	toTwin                  // a peer has just been answered from there under this node's ID
	toSeed
)

// lead is an address that is no seed's, and is worth a probe.
type lead struct {
	address netip.AddrPort
	purpose purpose
}

// discoverer makes the surveys and acts on them: it founds or joins a ring, yields to a better one, and chooses the address to
// advertise.
type discoverer struct {
	*Cluster
	locating    sync.Mutex    // held while the address is chosen
	twinReports atomic.Uint64 // how often a peer has told of a twin

	mutex   sync.Mutex // guards the rest
	leads   map[lead]time.Time
	hasNews bool
	asking  map[string]int
	// seeds has who was last found at each address of a seed, for as long as surveys find somebody there.
	seeds map[string]finding
}

type finding struct {
	isSelf bool
	at     time.Time
}

func (d *discoverer) addLead(address netip.AddrPort, why purpose) {
	added := lead{address, why}
	defer d.duties.Notify()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if _, isKnown := d.leads[added]; address.IsValid() && (isKnown || len(d.leads) < maxLeads) {
		d.leads[added], d.hasNews = time.Now(), d.hasNews || !isKnown
	}
}

// takeLeads returns those to follow now.
func (d *discoverer) takeLeads() []lead {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.leads, func(_ lead, added time.Time) bool { return time.Since(added) > leadLife })
	d.hasNews = false
	return slices.Collect(maps.Keys(d.leads))
}

// dropLead is for word of a twin, which is good only once, since the twin may end.
func (d *discoverer) dropLead(l lead) {
	defer d.duties.Notify()
	d.mutex.Lock()
	defer d.mutex.Unlock()
	delete(d.leads, l)
}

func (d *discoverer) suspectsTwin() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(d.leads)), func(l lead) bool { return l.purpose == toTwin })
}

func (d *discoverer) hasNewLead() bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	return d.hasNews
}

// beginProbe reports whether there is room for one, which must then be ended.
func (d *discoverer) beginProbe(address string) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.asking[address] >= maxProbes {
		return false
	}
	d.asking[address]++
	return true
}

func (d *discoverer) endProbe(address string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.asking[address]--
	if d.asking[address] == 0 {
		delete(d.asking, address)
	}
}

func (d *discoverer) noteSeed(seed *sighting) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	maps.DeleteFunc(d.seeds, func(_ string, f finding) bool { return time.Since(f.at) > leadLife })
	if seed.err == nil {
		d.seeds[seed.address] = finding{seed.isSelf, time.Now()}
	}
}

// isSeed reports whether one of this node's seeds has lately led to an address.
func (d *discoverer) isSeed(address netip.AddrPort) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	_, isFound := d.seeds[address.String()]
	return isFound
}

// isOwnLoopback reports whether an address that can mean no other node has been found to mean this one.
func (d *discoverer) isOwnLoopback(address string) bool {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	literal, _ := netip.ParseAddrPort(address)
	return literal.Addr().IsLoopback() && d.seeds[address].isSelf
}

// sighting is the answer from an address.
type sighting struct {
	address string
	purpose purpose
	status  Status
	isSelf  bool
	err     error
}

// refusal returns an error if it is a seed's, whose ring will not have this node.
func (s *sighting) refusal() error {
	if refused, is := errors.AsType[*rpc.RefusalError](s.err); is && refused.ByMember && s.purpose == toSeed {
		return fmt.Errorf("cannot form a ring with the seed %s: %w", s.address, refused)
	}
	return nil
}

// offersRing reports whether it shows a ring that this node should be in, and is not.
func (d *discoverer) offersRing(s *sighting) bool {
	return s.err == nil && (s.purpose == toSeed || s.purpose == toSeeker) && s.status.ID != d.id &&
		s.status.ClusterID != uuid.Nil && s.status.ClusterID != d.State().ClusterID
}

// survey probes every address of every seed, and every lead. This node knows itself by its answer, whatever it is called.
func (d *discoverer) survey(ctx context.Context) []sighting {
	return d.surveyWith(ctx, d.takeLeads())
}

func (d *discoverer) surveyWith(ctx context.Context, leads []lead) []sighting {
	seeds := d.config.Seeds
	if d.config.Successor != "" && d.State().Epoch == 0 {
		seeds = append(slices.Clone(seeds), d.config.Successor)
	}
	found := make([][]sighting, len(seeds)+len(leads))
	var asking sync.WaitGroup
	for i, seed := range seeds {
		asking.Go(func() { found[i] = d.surveySeed(ctx, seed) })
	}
	for i, l := range leads {
		asking.Go(func() {
			found[len(seeds)+i] = []sighting{d.sight(ctx, l.address.String(), l.purpose)}
			if l.purpose == toTwin {
				d.dropLead(l)
			}
		})
	}
	asking.Wait()
	return slices.Concat(found...)
}

func (d *discoverer) surveySeed(ctx context.Context, seed string) []sighting {
	addresses := []string{seed}
	if _, err := netip.ParseAddrPort(seed); err != nil && d.config.Resolve != nil {
		lookup, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		addresses, err = d.config.Resolve(lookup, seed)
		if err != nil {
			return []sighting{{address: seed, purpose: toSeed, err: err}}
		}
	}
	found := make([]sighting, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { found[i] = d.sight(ctx, address, toSeed) })
	}
	asking.Wait()
	selves := 0
	for i := range found {
		if found[i].isSelf {
			selves++
		}
	}
	if selves > 0 {
		d.EditStatus(func(s *Status) {
			s.IsFirstSeed = s.IsFirstSeed || seed == d.config.Seeds[0]
			s.MayFound = s.IsFirstSeed && !d.config.Replace.IsValid() && d.config.Successor == ""
			if selves == len(found) && isName(seed) {
				s.Seed = max(s.Seed, seed)
			} else if s.Seed == seed { // the name of a whole service tells none of its nodes from another
				s.Seed = ""
			}
		})
	}
	return found
}

// isName reports whether a seed means the same node to all, wherever that moves.
func isName(seed string) bool {
	_, err := netip.ParseAddrPort(seed)
	return err != nil && !strings.HasPrefix(strings.ToLower(seed), "localhost:")
}

var errProbesWaiting = fmt.Errorf("%w: earlier calls are still waiting", rpc.ErrNotSent)

// sight finds out who is at an address, and acts on that.
func (d *discoverer) sight(ctx context.Context, address string, why purpose) sighting {
	s := sighting{address: address, purpose: why}
	if why == toSeed {
		defer d.noteSeed(&s)
	}
	if known, isKnown := d.knownAt(address); isKnown && why != toTwin {
		s.status, s.isSelf = known, known.Run == d.run
		return s
	}
	hasRoom := d.beginProbe(address)
	if !hasRoom {
		s.err = errProbesWaiting
		return s
	}
	defer d.endProbe(address)
	own := probe{Status: d.Status(), IsToSeed: why == toSeed}
	body, _ := json.Marshal(own) // it has nothing that JSON cannot hold
	var answer response
	reply, err := d.askAt(ctx, address, 0, rpc.Call{Verb: rpc.VerbProbe, Body: body, Timeout: probeTimeout})
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	s.status, s.isSelf, s.err = answer.Status, answer.Run == d.run, err
	switch {
	case err != nil && why == toTwin && ctx.Err() == nil:
		d.missTwin(ctx, netip.MustParseAddrPort(address))
	case err != nil || s.isSelf:
	case answer.ID == d.id && answer.outranksTwin(new(d.Status())):
		d.sealFate(secondCopy(answer.Ring))
	case d.State().Epoch == 0 || answer.ID == d.id:
	case answer.ClusterID == own.ClusterID && d.heed(&answer):
		if why == toSeed {
			d.noteSeed(&s)
			d.relocate()
		}
		d.welcome(answer.Status)
	case d.offersRing(&s):
		d.meetRing(ctx, &s)
	}
	return s
}

// knownAt spares a probe of a peer that is up, and of this node once it has a ring and has looked for twins.
func (d *discoverer) knownAt(address string) (Status, bool) {
	if !d.hasEntered.Load() {
		return Status{}, false
	}
	if own := d.Status(); own.Ring.String() == address || d.isOwnLoopback(address) {
		return own, true
	}
	for _, p := range d.Topology().peers {
		if p != nil && p.isUp.Load() && p.lastStatus().Ring.String() == address {
			return p.lastStatus(), true
		}
	}
	return Status{}, false
}

// welcome takes in a status that came with a probe, and does not leave a member that was down to the next ping.
func (d *discoverer) welcome(status Status) {
	p := d.hear(status)
	if p != nil && !p.isUp.Load() {
		d.ping(d.Topology(), p, rpc.VerbPing, d.encodeStatus(), func(bool) {})
	}
}

func (d *discoverer) serveProbe(_ context.Context, in *rpc.Request) error {
	var caller probe
	if err := in.Decode(&caller); err != nil {
		return err
	}
	switch topo := d.Topology(); {
	case caller.Run == d.run:
	case caller.ID == d.id:
		d.addLead(caller.Ring, toMember)
	case topo.Epoch > 0 && caller.ClusterID == topo.ClusterID:
		d.welcome(caller.Status)
		d.followIfUnknown(&caller.Status)
	case caller.IsToSeed && caller.ClusterID != uuid.Nil:
		d.addLead(caller.Ring, toSeeker)
		d.noteOtherRing(&caller.Status)
	}
	return d.respond(in, d.respondTo(&caller.Status))
}

// followIfUnknown has this node ask after a node of its ring that it does not list: it may be this one that is outdated.
func (d *discoverer) followIfUnknown(caller *Status) {
	if d.State().Node(caller.ID) == nil {
		d.addLead(caller.Ring, toMember)
	}
}

// keepSurveying never waits for a survey, so that an address which does not answer holds up no other.
func (d *discoverer) keepSurveying() {
	for began := time.Now(); ; {
		rest := min(max(time.Since(began)/20, eagerSurveys), idleSurveys)
		d.duties.AwaitFor(d.duties.Context(), eagerSurveys, d.hasNewLead)
		d.duties.AwaitFor(d.duties.Context(), rest-eagerSurveys, func() bool { return d.hasNewLead() || d.Topology().Down() != 0 })
		if d.duties.Context().Err() != nil {
			return
		}
		leads := d.takeLeads()
		d.duties.Go(func() { d.surveyWith(d.duties.Context(), leads) })
	}
}
