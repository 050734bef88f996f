package engine

import (
	"cmp"
	"context"
	"errors"

	"github.com/cassd/cassd/engine/internal/ivf"
	"github.com/cassd/cassd/internal/clock"
)

var errVectorsTooLarge = errors.New("the vector indexes would take more than 1 GiB of memory")

// keepVectorsInBackground runs one build at a time, and keeps short the backlogs that searches would have to read.
func (s *Store) keepVectorsInBackground(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-s.vectorsWanted:
		}
		for _, t := range s.catalog.Load().tables {
			for _, v := range t.vectors {
				err := errors.Join(s.keepUp(ctx, t, v), s.buildIfAsked(ctx, t, v))
				if err != nil && ctx.Err() == nil && !errors.Is(err, ErrStaleSchema) {
					s.config.Logger.Warn("vector searches read the whole table", "keyspace", t.Keyspace, "table", t.Name, "cause", err)
				}
			}
		}
	}
}

func (s *Store) keepUp(ctx context.Context, t *table, v *vectorIndex) (err error) {
	g := v.serving.Load()
	if g == nil {
		return nil
	}
	if !g.lost.Load() {
		err = s.catchUp(ctx, g, t.Table)
	}
	if g.bytes.Load() > s.roomFor(v) {
		err = errVectorsTooLarge
	}
	if err != nil || g.lost.Load() {
		g.lost.Store(true)
		v.serving.Store(nil)
		v.respite.Store(0)
	}
	return err
}

// roomFor returns the memory that the other indexes leave to one.
func (s *Store) roomFor(excluded *vectorIndex) int64 {
	room := cmp.Or(s.config.maxVectorBytes, maxVectorBytes)
	if s.room.limit > 0 {
		room = min(room, s.room.limit/2)
	}
	for _, t := range s.catalog.Load().tables {
		for _, v := range t.vectors {
			if g := v.serving.Load(); g != nil && v != excluded {
				room -= g.bytes.Load()
			}
		}
	}
	return room
}

func (s *Store) buildIfAsked(ctx context.Context, t *table, v *vectorIndex) error {
	v.mutex.Lock()
	asked := v.asked
	v.mutex.Unlock()
	if asked == nil {
		return nil
	}
	g, least := &generation{column: v.column}, cmp.Or(s.config.exactVectors, exactVectors)
	v.respite.Store(0)
	v.building.Store(g)
	count, err := s.buildGeneration(ctx, t, v, g, least)
	if err == nil && count < least {
		v.serving.Store(nil)
		v.respite.Add(int64(least - count))
	} else {
		if err == nil {
			v.serving.Store(g)
			wake(s.vectorsWanted)
		}
		// Once as many rows have been written as there were, the centres may no longer suit them.
		v.respite.Add(int64(max(count, least)))
	}
	v.building.Store(nil)
	v.mutex.Lock()
	defer v.mutex.Unlock()
	v.asked = nil
	close(asked)
	return err
}

// buildGeneration reads the table twice, to find the centres and to fill the lists, and returns the number of its vectors.
// It makes no index of fewer than least.
func (s *Store) buildGeneration(ctx context.Context, t *table, v *vectorIndex, g *generation, least int) (int, error) {
	sample, room := ivf.NewSample(v.space), s.roomFor(v)
	stopped := func(bytes int64) error {
		switch {
		case s.catalog.Load().states[v.id] == nil:
			return ErrStaleSchema
		case bytes > room:
			return errVectorsTooLarge
		}
		return ctx.Err()
	}
	var needed int64
	err := s.eachVector(ctx, allPartitions(t.Table), v.column, func(key, vector []byte, _ clock.Seconds) error {
		if vector != nil {
			sample.Offer(vector)
			needed += v.space.EntryBytes(len(key))
		}
		return stopped(needed)
	})
	count := sample.Seen()
	if err != nil || count < least {
		return count, err
	}
	g.index, err = sample.Train(ctx)
	if err != nil {
		return count, err
	}
	err = s.eachVector(ctx, allPartitions(t.Table), v.column, func(key, vector []byte, expiry clock.Seconds) error {
		g.index.Put(key, vector, expiry)
		return stopped(g.index.Bytes())
	})
	g.bytes.Store(g.index.Bytes())
	return count, err
}
