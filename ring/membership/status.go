package membership

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/ring/paxos"
	"github.com/cassd/cassd/ring/placement"
)

// Status is what a node says of itself in each ping.
type Status struct {
	ID        uuid.UUID `json:"id"`
	ClusterID uuid.UUID `json:"cluster_id"` // zero until it has a ring
	// Run is a random number that tells this process from every other on the same store, or on a copy of it.
	Run     uint64       `json:"run"`
	Started clock.Micros `json:"started"`
	History History      `json:"history,omitempty"`
	// Stamp orders one run's statuses.
	Stamp clock.Micros `json:"stamp"`
	placement.Addresses
	// Missing has the numbers of the members that it takes for down, and Owed of those that have missed its writes.
	Missing []uint64 `json:"missing,omitempty"`
	Owed    []uint64 `json:"owed,omitempty"`
	// IsFirstSeed says that its first seed means itself, and MayFound that it has not been told to join a ring all the same.
	IsFirstSeed bool `json:"first_seed,omitempty"`
	MayFound    bool `json:"may_found,omitempty"`
	// IsInitializing says that its init scripts have yet to finish.
	IsInitializing bool `json:"initializing,omitempty"`
	// IsUsed says that its ring holds clients' writes, and HasSchema that it has a keyspace of theirs or of an init script.
	IsUsed    bool `json:"used,omitempty"`
	HasSchema bool `json:"has_schema,omitempty"`
	// OtherRing is a node of a ring that it is in touch with, and cannot merge with.
	OtherRing netip.AddrPort `json:"other_ring,omitzero"`
	// IsSuspended says that its CQL ports are closed for a while, and IsFeigningDeath that it is to be taken for down.
	IsSuspended     bool `json:"suspended,omitempty"`
	IsFeigningDeath bool `json:"feigning_death,omitempty"`
	// IsServing says that it has started and has not been drained, so that it takes CQL clients unless it is suspended.
	IsServing   bool   `json:"serving"`
	Epoch       uint64 `json:"epoch"`
	SchemaEpoch uint64 `json:"schema_epoch"`
	// Settled is the latest topology in which it has done its part of a move.
	Settled   uint64   `json:"settled"`
	LoadBytes int64    `json:"load_bytes"`
	Progress  Progress `json:"progress,omitzero"`
	Horizon   Horizon  `json:"horizon,omitzero"`
	// Behind has the numbers of the nodes that should repair themselves, for arrears that it holds.
	Behind []uint64 `json:"behind,omitempty"`
	// Unbuilt are the views of that schema which it is still building.
	Unbuilt []schema.StorageID `json:"unbuilt,omitempty"`
	Ballots BallotStatus       `json:"ballots,omitzero"`
}

// TakesClients reports whether its CQL ports are open.
func (s *Status) TakesClients() bool { return s.IsServing && !s.IsSuspended }

// Progress is how far a node has come with a move, a repair or a cleanup.
type Progress struct {
	Activity string `json:"activity"`
	// Done and Total count ranges of tables.
	Done  int `json:"done"`
	Total int `json:"total"`
	// Differing is how many of them needed a change, and Bytes what was sent or received for that.
	Differing int   `json:"differing"`
	Bytes     int64 `json:"bytes"`
}

func (p Progress) String() string {
	if p.Activity == "" {
		return "nothing to copy"
	}
	return fmt.Sprintf("%s: %d of %d ranges, %d bytes", p.Activity, p.Done, p.Total, p.Bytes)
}

// Horizon is a node's own. It counts only in its topology, since a departure can leave the node with arrears.
type Horizon struct {
	At       clock.Seconds `json:"at"`
	Topology uint64        `json:"topology"`
}

// BallotStatus is a node's part in the expiry of Paxos states.
type BallotStatus struct {
	// HasAny asks every member to take part.
	HasAny bool `json:"any,omitempty"`
	// ClearBelow holds for that topology alone, since a move hands states on.
	ClearBelow paxos.Ballot `json:"clear_below,omitempty"`
	Topology   uint64       `json:"topology,omitempty"`
}

// ownStatus holds the fields of this node's Status that nothing else does.
type ownStatus struct {
	mutex    sync.Mutex
	status   Status
	failures rate.Sometimes // of other nodes' requests, in the log
	// clientFollows says that clients reach this node on the host of its ring port, wherever that moves.
	clientFollows bool
}

// EditStatus changes what the next pings say of this node. edit must take no lock.
func (c *Cluster) EditStatus(edit func(*Status)) {
	c.EditStatusQuietly(edit)
	c.duties.Notify()
}

// EditStatusQuietly wakes no duty, so one that runs after each change may call it.
func (c *Cluster) EditStatusQuietly(edit func(*Status)) {
	c.own.mutex.Lock()
	defer c.own.mutex.Unlock()
	edit(&c.own.status)
}

// Status returns this node's own.
func (c *Cluster) Status() Status {
	c.own.mutex.Lock()
	defer c.own.mutex.Unlock()
	status, state := c.own.status, c.Topology()
	status.ID, status.ClusterID, status.Epoch, status.SchemaEpoch = c.id, state.ClusterID, state.Epoch, state.SchemaEpoch
	status.Run, status.Stamp = c.run, c.replica.Clock.WriteTime()
	status.IsUsed, status.HasSchema, status.OtherRing = c.tenancy.isUsed.Load(), state.hasSchema, c.tenancy.recentOtherRing()
	for _, p := range state.peers {
		if p != nil && !p.isUp.Load() {
			status.Missing = append(status.Missing, p.number)
		}
		if p != nil && c.config.HasMissed(p.number) {
			status.Owed = append(status.Owed, p.number)
		}
	}
	for _, view := range state.materialized {
		if !c.store.IsBuilt(view) {
			status.Unbuilt = append(status.Unbuilt, view)
		}
	}
	return status
}

// StatusOf returns the latest status of a member that is not dead.
func (c *Cluster) StatusOf(topo *Topology, place int) Status {
	if p := topo.peers[place]; p != nil {
		return p.lastStatus()
	}
	return c.Status()
}

func (c *Cluster) encodeStatus() []byte {
	encoded, _ := json.Marshal(c.Status()) // it has nothing that JSON cannot hold
	return encoded
}
