// Package consensus runs etcd's Raft, by which the nodes agree on the order of changes to the ring's metadata.
// It is a part of the server, not a supported API.
package consensus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"slices"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/cassd/cassd/engine"
)

const (
	tickPeriod    = 100 * time.Millisecond
	electionTicks = 10
	// inboxMessages is how many may wait before more are dropped, which Raft allows.
	inboxMessages = 256
)

// Config joins a Group to its node. The functions are called from one goroutine.
type Config struct {
	ID    uint64
	Store *engine.Store
	// Founds makes this node the only voter of a new group, unless it has a log already.
	Founds bool
	// Send may lose the message.
	Send func(to uint64, message []byte)
	// Apply is given each committed proposal in order, and may be given it again after a restart. Snapshot and Restore
	// carry the outcome of all of them to a node that is far behind.
	Apply    func(proposal []byte) error
	Snapshot func() ([]byte, error)
	Restore  func(snapshot []byte) error
	Wanted   func() Wanted
	// Changed is told when Standing has.
	Changed func()
	// Promised is told when the log holds something new that the node must never forget.
	Promised func()
}

// ErrForgotten ends a node whose log lacks entries that it has acknowledged.
var ErrForgotten = errors.New("the leader knows this node to have had entries that its Raft log lacks")

// Standing is what a node knows of the group.
type Standing struct {
	Leader uint64 // zero if none is known
	Voters []uint64
}

// Group is one node's part in Raft. One goroutine, Run, owns all of it but the channels and standing.
type Group struct {
	config    Config
	journal   *journal
	node      *raft.RawNode
	inbox     chan *raftpb.Message
	proposals chan []byte
	wake      chan struct{}
	secession chan struct{}
	standing  atomic.Pointer[Standing]
}

// New loads the node's log, and applies what it knows to be committed.
func New(config Config) (*Group, error) {
	j := &journal{MemoryStorage: raft.NewMemoryStorage(), store: config.Store, snapshot: config.Snapshot}
	if err := j.load(); err != nil {
		return nil, err
	}
	if config.Founds && j.applied == 0 {
		if err := j.found(config.ID); err != nil {
			return nil, err
		}
	}
	g := &Group{config: config, journal: j, inbox: make(chan *raftpb.Message, inboxMessages), proposals: make(chan []byte, 4)}
	g.wake, g.secession = make(chan struct{}, 1), make(chan struct{}, 1)
	g.standing.Store(new(Standing))
	return g, g.start()
}

func (g *Group) start() (err error) {
	defer contain(&err)
	g.node, err = raft.NewRawNode(&raft.Config{
		ID: g.config.ID, Storage: g.journal, Applied: g.journal.applied, ElectionTick: electionTicks, HeartbeatTick: 1,
		MaxSizePerMsg: 1 << 20, MaxInflightMsgs: 32, MaxUncommittedEntriesSize: 64 << 20,
		PreVote: true, CheckQuorum: true, StepDownOnRemoval: true,
		Logger: &raft.DefaultLogger{Logger: log.New(io.Discard, "", 0)},
	})
	if err != nil {
		return err
	}
	return g.settle()
}

// contain turns the panic by which Raft reports a broken invariant into an error.
func contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("raft: %v", cause)
	}
}

// Standing returns the latest.
func (g *Group) Standing() *Standing { return g.standing.Load() }

// Receive takes a message that another node's Send was given.
func (g *Group) Receive(from uint64, encoded []byte) error {
	message := new(raftpb.Message)
	if err := proto.Unmarshal(encoded, message); err != nil {
		return err
	}
	// A proposal keeps its first sender's name when it is passed on.
	if message.GetTo() != g.config.ID || message.GetFrom() != from && message.GetType() != raftpb.MsgProp {
		return errors.New("the Raft message is not from its sender to this node")
	}
	offer(g.inbox, message)
	return nil
}

// Propose offers a proposal, which may be lost, as it is while there is no leader.
func (g *Group) Propose(proposal []byte) { offer(g.proposals, proposal) }

// Wake has the group look again at who is wanted.
func (g *Group) Wake() { offer(g.wake, struct{}{}) }

// Secede makes this node the only voter, without the others' consent. They must be gone for good.
func (g *Group) Secede() { offer(g.secession, struct{}{}) }

func offer[T any](queue chan T, item T) {
	select {
	case queue <- item:
	default:
	}
}

// Run does the node's part until ctx ends, or until an error after which it must take no further part.
func (g *Group) Run(ctx context.Context) (err error) {
	defer contain(&err)
	ticker := time.NewTicker(tickPeriod)
	defer ticker.Stop()
	for {
		if err := g.settle(); err != nil {
			return err
		}
		// Raft refuses what it has no use for, such as a proposal without a leader. Whoever cares tries again.
		select {
		case <-ctx.Done():
			return nil
		case <-g.wake:
		case <-g.secession:
			if err := cmp.Or(g.journal.found(g.config.ID), g.start()); err != nil {
				return err
			}
		case <-ticker.C:
			g.node.Tick()
		case message := <-g.inbox:
			err := g.step(message)
			for range len(g.inbox) { // one sync serves them all
				err = cmp.Or(err, g.step(<-g.inbox))
			}
			if err != nil {
				return err
			}
		case proposal := <-g.proposals:
			_ = g.node.Propose(proposal)
		}
	}
}

// step relies on a heartbeat's commit index never passing what its receiver has acknowledged.
func (g *Group) step(message *raftpb.Message) error {
	last, _ := g.journal.LastIndex() // in memory it cannot fail
	if message.GetType() == raftpb.MsgHeartbeat && message.GetCommit() > last && message.GetTerm() >= g.node.BasicStatus().GetTerm() {
		return ErrForgotten
	}
	_ = g.node.Step(message)
	return nil
}

func (g *Group) settle() error {
	for {
		if !g.node.HasReady() {
			hasStepped := g.steer()
			if !hasStepped || !g.node.HasReady() {
				break
			}
		}
		ready := g.node.Ready()
		if err := g.carryOut(&ready); err != nil {
			return err
		}
		g.node.Advance(ready)
		for _, message := range ready.Messages {
			if message.GetType() == raftpb.MsgSnap { // if it was lost, the follower refuses the next entry, and gets another
				g.node.ReportSnapshot(message.GetTo(), raft.SnapshotFinish)
			}
		}
	}
	leader, voters := g.node.BasicStatus().Lead, g.journal.members.GetVoters()
	if old := g.Standing(); old.Leader != leader || !slices.Equal(old.Voters, voters) {
		g.standing.Store(&Standing{Leader: leader, Voters: slices.Clone(voters)})
		g.config.Changed()
	}
	return g.journal.trim()
}

func (g *Group) carryOut(ready *raft.Ready) error {
	if !raft.IsEmptySnap(ready.Snapshot) {
		if err := g.config.Restore(ready.Snapshot.GetData()); err != nil {
			return err
		}
	}
	if err := g.journal.save(ready); err != nil {
		return err
	}
	if ready.MustSync {
		g.config.Promised()
	}
	for _, message := range ready.Messages {
		encoded, err := proto.Marshal(message)
		if err != nil {
			return err
		}
		g.config.Send(message.GetTo(), encoded)
	}
	for _, entry := range ready.CommittedEntries {
		if err := g.apply(entry); err != nil {
			return err
		}
		g.journal.applied = entry.GetIndex()
	}
	return nil
}

func (g *Group) apply(entry *raftpb.Entry) error {
	switch {
	case entry.GetType() == raftpb.EntryConfChange:
		change := new(raftpb.ConfChange)
		if err := proto.Unmarshal(entry.GetData(), change); err != nil {
			return err
		}
		g.journal.members = g.node.ApplyConfChange(change)
	case len(entry.GetData()) > 0:
		return g.config.Apply(entry.GetData())
	}
	return nil
}
