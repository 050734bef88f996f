package ring

import (
	"context"
	"sync"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/duty"
)

// keyLocks makes one node's rounds for a partition take turns, where they would otherwise outbid each other.
type keyLocks struct {
	mutex sync.Mutex
	locks map[lockedKey]*keyLock
}

type lockedKey struct {
	storage schema.StorageID
	key     string
}

type keyLock struct {
	held  chan struct{}
	users int
}

func (k *keyLocks) lock(ctx context.Context, storage schema.StorageID, key []byte) (unlock func(), err error) {
	name := lockedKey{storage, string(key)}
	k.mutex.Lock()
	if k.locks == nil {
		k.locks = map[lockedKey]*keyLock{}
	}
	if k.locks[name] == nil {
		k.locks[name] = &keyLock{held: make(chan struct{}, 1)}
	}
	lock := k.locks[name]
	lock.users++
	k.mutex.Unlock()
	leave := func() {
		k.mutex.Lock()
		defer k.mutex.Unlock()
		lock.users--
		if lock.users == 0 {
			delete(k.locks, name)
		}
	}
	if err := duty.Acquire(ctx, lock.held); err != nil {
		leave()
		return nil, err
	}
	return func() { <-lock.held; leave() }, nil
}
