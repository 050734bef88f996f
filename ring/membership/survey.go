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

// contacts is what surveys go by, and what they leave.
type contacts struct {
	twinReports atomic.Uint64 // how often a peer has told of a twin

	mutex   sync.Mutex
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

func (c *Cluster) addLead(address netip.AddrPort, why purpose) {
	known, added := &c.contacts, lead{address, why}
	defer c.duties.Notify()
	known.mutex.Lock()
	defer known.mutex.Unlock()
	if _, isKnown := known.leads[added]; address.IsValid() && (isKnown || len(known.leads) < maxLeads) {
		known.leads[added], known.hasNews = time.Now(), known.hasNews || !isKnown
	}
}

// takeLeads returns those to follow now.
func (c *contacts) takeLeads() []lead {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.leads, func(_ lead, added time.Time) bool { return time.Since(added) > leadLife })
	c.hasNews = false
	return slices.Collect(maps.Keys(c.leads))
}

// dropLead is for word of a twin, which is good only once, since the twin may end.
func (c *Cluster) dropLead(l lead) {
	defer c.duties.Notify()
	c.contacts.mutex.Lock()
	defer c.contacts.mutex.Unlock()
	delete(c.contacts.leads, l)
}

func (c *contacts) suspectsTwin() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(c.leads)), func(l lead) bool { return l.purpose == toTwin })
}

func (c *contacts) hasNewLead() bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	return c.hasNews
}

// beginProbe reports whether there is room for one, which must then be ended.
func (c *contacts) beginProbe(address string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.asking[address] >= maxProbes {
		return false
	}
	c.asking[address]++
	return true
}

func (c *contacts) endProbe(address string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.asking[address]--
	if c.asking[address] == 0 {
		delete(c.asking, address)
	}
}

func (c *contacts) noteSeed(seed *sighting) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.seeds, func(_ string, f finding) bool { return time.Since(f.at) > leadLife })
	if seed.err == nil {
		c.seeds[seed.address] = finding{seed.isSelf, time.Now()}
	}
}

// isSeed reports whether one of this node's seeds has lately led to an address.
func (c *contacts) isSeed(address netip.AddrPort) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	_, isFound := c.seeds[address.String()]
	return isFound
}

// isOwnLoopback reports whether an address that can mean no other node has been found to mean this one.
func (c *contacts) isOwnLoopback(address string) bool {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	literal, _ := netip.ParseAddrPort(address)
	return literal.Addr().IsLoopback() && c.seeds[address].isSelf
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
func (c *Cluster) offersRing(s *sighting) bool {
	return s.err == nil && (s.purpose == toSeed || s.purpose == toSeeker) && s.status.ID != c.id &&
		s.status.ClusterID != uuid.Nil && s.status.ClusterID != c.State().ClusterID
}

// survey probes every address of every seed, and every lead. This node knows itself by its answer, whatever it is called.
func (c *Cluster) survey(ctx context.Context) []sighting {
	return c.surveyWith(ctx, c.contacts.takeLeads())
}

func (c *Cluster) surveyWith(ctx context.Context, leads []lead) []sighting {
	seeds := c.config.Seeds
	if c.config.Successor != "" && c.State().Epoch == 0 {
		seeds = append(slices.Clone(seeds), c.config.Successor)
	}
	found := make([][]sighting, len(seeds)+len(leads))
	var asking sync.WaitGroup
	for i, seed := range seeds {
		asking.Go(func() { found[i] = c.surveySeed(ctx, seed) })
	}
	for i, l := range leads {
		asking.Go(func() {
			found[len(seeds)+i] = []sighting{c.sight(ctx, l.address.String(), l.purpose)}
			if l.purpose == toTwin {
				c.dropLead(l)
			}
		})
	}
	asking.Wait()
	return slices.Concat(found...)
}

func (c *Cluster) surveySeed(ctx context.Context, seed string) []sighting {
	addresses := []string{seed}
	if _, err := netip.ParseAddrPort(seed); err != nil && c.config.Resolve != nil {
		lookup, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		addresses, err = c.config.Resolve(lookup, seed)
		if err != nil {
			return []sighting{{address: seed, purpose: toSeed, err: err}}
		}
	}
	found := make([]sighting, len(addresses))
	var asking sync.WaitGroup
	for i, address := range addresses {
		asking.Go(func() { found[i] = c.sight(ctx, address, toSeed) })
	}
	asking.Wait()
	selves := 0
	for i := range found {
		if found[i].isSelf {
			selves++
		}
	}
	if selves > 0 {
		c.EditStatus(func(s *Status) {
			s.IsFirstSeed = s.IsFirstSeed || seed == c.config.Seeds[0]
			s.MayFound = s.IsFirstSeed && !c.config.Replace.IsValid() && c.config.Successor == ""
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
func (c *Cluster) sight(ctx context.Context, address string, why purpose) sighting {
	s := sighting{address: address, purpose: why}
	if why == toSeed {
		defer c.contacts.noteSeed(&s)
	}
	if known, isKnown := c.knownAt(address); isKnown && why != toTwin {
		s.status, s.isSelf = known, known.Run == c.run
		return s
	}
	hasRoom := c.contacts.beginProbe(address)
	if !hasRoom {
		s.err = errProbesWaiting
		return s
	}
	defer c.contacts.endProbe(address)
	own := probe{Status: c.Status(), IsToSeed: why == toSeed}
	body, _ := json.Marshal(own) // it has nothing that JSON cannot hold
	var answer response
	reply, err := c.askAt(ctx, address, 0, rpc.Call{Verb: rpc.VerbProbe, Body: body, Timeout: probeTimeout})
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	s.status, s.isSelf, s.err = answer.Status, answer.Run == c.run, err
	switch {
	case err != nil && why == toTwin && ctx.Err() == nil:
		c.missTwin(ctx, netip.MustParseAddrPort(address))
	case err != nil || s.isSelf:
	case answer.ID == c.id && answer.outranksTwin(new(c.Status())):
		c.sealFate(secondCopy(answer.Ring))
	case c.State().Epoch == 0 || answer.ID == c.id:
	case answer.ClusterID == own.ClusterID && c.heed(&answer):
		if why == toSeed {
			c.contacts.noteSeed(&s)
			c.relocate()
		}
		c.welcome(answer.Status)
	case c.offersRing(&s):
		c.meetRing(ctx, &s)
	}
	return s
}

// knownAt spares a probe of a peer that is up, and of this node once it has a ring and has looked for twins.
func (c *Cluster) knownAt(address string) (Status, bool) {
	if !c.hasEntered.Load() {
		return Status{}, false
	}
	if own := c.Status(); own.Ring.String() == address || c.contacts.isOwnLoopback(address) {
		return own, true
	}
	for _, p := range c.Topology().peers {
		if p != nil && p.isUp.Load() && p.lastStatus().Ring.String() == address {
			return p.lastStatus(), true
		}
	}
	return Status{}, false
}

// welcome takes in a status that came with a probe, and does not leave a member that was down to the next ping.
func (c *Cluster) welcome(status Status) {
	p := c.hear(status)
	if p != nil && !p.isUp.Load() {
		c.ping(c.Topology(), p, rpc.VerbPing, c.encodeStatus(), func(bool) {})
	}
}

func (c *Cluster) serveProbe(_ context.Context, in *rpc.Request) error {
	var caller probe
	if err := in.Decode(&caller); err != nil {
		return err
	}
	switch topo := c.Topology(); {
	case caller.Run == c.run:
	case caller.ID == c.id:
		c.addLead(caller.Ring, toMember)
	case topo.Epoch > 0 && caller.ClusterID == topo.ClusterID:
		c.welcome(caller.Status)
		c.followIfUnknown(&caller.Status)
	case caller.IsToSeed && caller.ClusterID != uuid.Nil:
		c.addLead(caller.Ring, toSeeker)
		c.noteOtherRing(&caller.Status)
	}
	return c.respond(in, c.respondTo(&caller.Status))
}

// followIfUnknown has this node ask after a node of its ring that it does not list: it may be this one that is outdated.
func (c *Cluster) followIfUnknown(caller *Status) {
	if c.State().Node(caller.ID) == nil {
		c.addLead(caller.Ring, toMember)
	}
}

// keepSurveying never waits for a survey, so that an address which does not answer holds up no other.
func (c *Cluster) keepSurveying() {
	for began := time.Now(); ; {
		rest := min(max(time.Since(began)/20, eagerSurveys), idleSurveys)
		c.duties.AwaitFor(c.duties.Context(), eagerSurveys, c.contacts.hasNewLead)
		c.duties.AwaitFor(c.duties.Context(), rest-eagerSurveys, func() bool { return c.contacts.hasNewLead() || c.Topology().Down() != 0 })
		if c.duties.Context().Err() != nil {
			return
		}
		leads := c.contacts.takeLeads()
		c.duties.Go(func() { c.surveyWith(c.duties.Context(), leads) })
	}
}
