package ring

import (
	"encoding/json"
	"net/netip"
	"sync"

	"github.com/google/uuid"
	"golang.org/x/time/rate"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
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
	// IsServing says that it takes CQL clients.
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

// ownStatus holds the fields of this node's Status that nothing else does.
type ownStatus struct {
	mutex    sync.Mutex
	status   Status
	failures rate.Sometimes // of other nodes' requests, in the log
	// clientFollows says that clients reach this node on the host of its ring port, wherever that moves.
	clientFollows bool
}

func (r *Ring) editStatus(edit func(*Status)) {
	r.own.mutex.Lock()
	defer r.changes.raise()
	defer r.own.mutex.Unlock()
	edit(&r.own.status)
}

func (r *Ring) status() Status {
	r.own.mutex.Lock()
	defer r.own.mutex.Unlock()
	status, state := r.own.status, r.view()
	status.ID, status.ClusterID, status.Epoch, status.SchemaEpoch = r.id, state.ClusterID, state.Epoch, state.SchemaEpoch
	status.Run, status.Stamp = r.run, r.replica.Clock.WriteTime()
	status.IsUsed, status.HasSchema, status.OtherRing = r.tenancy.isUsed.Load(), state.hasSchema, r.tenancy.recentOtherRing()
	for _, p := range state.peers {
		if p != nil && !p.isUp.Load() {
			status.Missing = append(status.Missing, p.number)
		}
		if p != nil && r.hasMissed(p.number) {
			status.Owed = append(status.Owed, p.number)
		}
	}
	for _, view := range state.materialized {
		if !r.Store().IsBuilt(view) {
			status.Unbuilt = append(status.Unbuilt, view)
		}
	}
	return status
}

// statusOf returns the latest status of a member that is not dead.
func (r *Ring) statusOf(v *view, place int) Status {
	if p := v.peers[place]; p != nil {
		return p.lastStatus()
	}
	return r.status()
}

func (r *Ring) encodeStatus() []byte {
	encoded, _ := json.Marshal(r.status()) // it has nothing that JSON cannot hold
	return encoded
}
