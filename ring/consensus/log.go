package consensus

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/cassd/cassd/engine"
	"github.com/cassd/cassd/ring/localtable"
)

// The keys of localtable.Raft. They sort in the order in which they are loaded. The values are Raft's protocol buffers.
//
//	"base"                SnapshotMetadata
//	"entry" | index (8)   Entry
//	"vote"                HardState
const (
	baseKey      = "base" // where the stored log starts, and the members there
	entryPrefix  = "entry"
	hardStateKey = "vote"
)

// keptEntries is how long the log may grow before its applied part is dropped.
const keptEntries = 128

// journal is Raft's log, in memory and in the store. The ring's own stored state is its snapshot: that is always at least
// as new as the last entry applied, and entries that it has passed change nothing.
type journal struct {
	*raft.MemoryStorage
	store    *engine.Store
	snapshot func() ([]byte, error)

	base, applied uint64
	members       *raftpb.ConfState // as of applied
}

func entryKey(index uint64) []byte { return binary.BigEndian.AppendUint64([]byte(entryPrefix), index) }

func (j *journal) load() error {
	var damage error
	err := j.store.ScanLocal(localtable.Raft, nil, func(key, value []byte) bool {
		switch string(key) {
		case baseKey:
			base := new(raftpb.SnapshotMetadata)
			if damage = proto.Unmarshal(value, base); damage == nil {
				damage = j.startAt(base)
			}
		case hardStateKey:
			state := new(raftpb.HardState)
			damage = errors.Join(proto.Unmarshal(value, state), j.SetHardState(state))
		default:
			entry := new(raftpb.Entry)
			if damage = proto.Unmarshal(value, entry); damage == nil {
				damage = j.Append([]*raftpb.Entry{entry})
			}
		}
		return damage == nil
	})
	if damage != nil {
		return fmt.Errorf("the stored Raft log is damaged: %w", damage)
	}
	return err
}

func (j *journal) startAt(base *raftpb.SnapshotMetadata) error {
	j.base, j.applied, j.members = base.GetIndex(), base.GetIndex(), base.GetConfState()
	return j.ApplySnapshot(&raftpb.Snapshot{Metadata: base})
}

// found starts a new group, of which this node is the one voter, after whatever the log holds.
func (j *journal) found(id uint64) error {
	last, err := j.LastIndex()
	state, _, stateErr := j.InitialState()
	if err := errors.Join(err, stateErr); err != nil {
		return err
	}
	index, term := last+1, state.GetTerm()+1
	return j.save(&raft.Ready{
		HardState: &raftpb.HardState{Term: &term, Commit: &index}, MustSync: true,
		Snapshot: &raftpb.Snapshot{
			Metadata: &raftpb.SnapshotMetadata{Index: &index, Term: &term, ConfState: &raftpb.ConfState{Voters: []uint64{id}}},
		},
	})
}

// batch gathers the changes to the stored log, and keeps the first error.
type batch struct {
	entries []engine.Entry
	err     error
}

func (b *batch) put(key []byte, message proto.Message) {
	encoded, err := proto.MarshalOptions{}.MarshalAppend([]byte{}, message)
	b.entries, b.err = append(b.entries, engine.Entry{Key: key, Value: encoded}), errors.Join(b.err, err)
}

func (b *batch) dropEntries(first, last uint64) {
	for index := first; index <= last; index++ {
		b.entries = append(b.entries, engine.Entry{Key: entryKey(index)})
	}
}

func (b *batch) commit(store *engine.Store) error {
	if b.err != nil {
		return b.err
	}
	return store.PutLocal(localtable.Raft, b.entries...)
}

// save stores what Raft must not forget before its messages are sent. A snapshot's state is in force already.
func (j *journal) save(ready *raft.Ready) error {
	var b batch
	last, err := j.LastIndex()
	b.err = err
	if !raft.IsEmptySnap(ready.Snapshot) {
		b.dropEntries(j.base+1, last)
		b.put([]byte(baseKey), ready.Snapshot.GetMetadata())
		b.err = errors.Join(b.err, j.startAt(ready.Snapshot.GetMetadata()))
	}
	if len(ready.Entries) > 0 {
		b.dropEntries(ready.Entries[0].GetIndex(), last)
		for _, entry := range ready.Entries {
			b.put(entryKey(entry.GetIndex()), entry)
		}
		b.err = errors.Join(b.err, j.Append(ready.Entries))
	}
	if !raft.IsEmptyHardState(ready.HardState) {
		b.put([]byte(hardStateKey), ready.HardState)
		b.err = errors.Join(b.err, j.SetHardState(ready.HardState))
	}
	// A node that forgot a committed change of members might wait for the vote of one that has left.
	changesMembers := slices.ContainsFunc(ready.CommittedEntries, func(e *raftpb.Entry) bool {
		return e.GetType() == raftpb.EntryConfChange
	})
	if err := b.commit(j.store); err != nil || !ready.MustSync && !changesMembers && raft.IsEmptySnap(ready.Snapshot) {
		return err
	}
	return j.store.SyncToDisk()
}

func (j *journal) appliedPlace() (*raftpb.SnapshotMetadata, error) {
	term, err := j.Term(j.applied)
	return &raftpb.SnapshotMetadata{Index: new(j.applied), Term: &term, ConfState: proto.CloneOf(j.members)}, err
}

// Snapshot is made when a follower needs it, so that it lists that follower among the members.
func (j *journal) Snapshot() (*raftpb.Snapshot, error) {
	place, err := j.appliedPlace()
	state, encodingErr := j.snapshot()
	if err != nil || encodingErr != nil {
		return nil, raft.ErrSnapshotTemporarilyUnavailable
	}
	return &raftpb.Snapshot{Metadata: place, Data: state}, nil
}

// trim drops the applied entries, if there are many.
func (j *journal) trim() error {
	if j.applied-j.base < keptEntries {
		return nil
	}
	place, err := j.appliedPlace()
	b := batch{err: err}
	b.dropEntries(j.base+1, j.applied)
	b.put([]byte(baseKey), place)
	if err := b.commit(j.store); err != nil {
		return err
	}
	j.base = j.applied
	return j.Compact(j.applied - keptEntries/4) // a follower that is just behind then needs no snapshot
}
