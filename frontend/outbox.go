package frontend

import (
	"sync"
	"time"
)

// outbox holds the replies of the quick and the deferred lanes. A goroutine of this client's sends them in bunches, so
// nothing that clients share is held up by one that is slow to read.
type outbox struct {
	mutex     sync.Mutex
	waiting   replies
	weight    int64 // of the backlog, to be given back when those have been sent
	isSending bool
	spare     replies // the sender's
	// overdue runs while large replies wait, and ends a client that has stalled in the ones before them.
	overdue *time.Timer
}

// post has the reply that add makes sent soon, together with any that follow it meanwhile.
func (o *outbox) post(c *connection, weight int64, add func(*replies)) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	add(&o.waiting)
	if o.waiting.reserved > 0 && o.overdue == nil {
		o.overdue = time.AfterFunc(largeFrameTimeout, c.disconnect)
	}
	o.weight += weight
	if !o.isSending {
		o.isSending = true
		go o.drain(c)
	}
}

func (o *outbox) drain(c *connection) {
	for {
		o.mutex.Lock()
		weight := o.weight
		o.isSending = weight > 0
		if !o.isSending {
			o.mutex.Unlock()
			return
		}
		if o.overdue != nil {
			o.overdue.Stop()
			o.overdue = nil
		}
		o.waiting, o.spare, o.weight = o.spare, o.waiting, 0
		o.mutex.Unlock()
		c.send(&o.spare)
		c.backlog.Release(weight)
	}
}
