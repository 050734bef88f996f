package advisor

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/cassd/cassd/engine/mutation"
)

// The rules in this file measure a table's traffic and its partitions' sizes.

const (
	// After busyRequests, a table's history sees one request or one partition in sampleRate.
	busyRequests = 4096
	sampleRate   = 16

	// The traffic is first judged after minRequests, and again after every further judgeEvery.
	minRequests = 1000
	judgeEvery  = 250
	// A table with fewer than minPartitions in use may just be a test's.
	minPartitions = 4
)

// samples reports whether a partition's writes are followed. It chooses by token, so that it sees all of those it follows.
func (h *history) samples(key mutation.PartitionKey) bool {
	return !h.isBusy.Load() || uint64(key.Token)>>32%sampleRate == 0
}

// traffic finds a table's busiest partitions by Misra and Gries' method. A count is never above the truth.
type traffic struct {
	requests int
	busiest  [8]struct {
		token mutation.Token
		count int
	}
	isVaried bool
}

func (t *traffic) add(token mutation.Token) {
	t.requests++
	free := -1
	for i := range t.busiest {
		if slot := &t.busiest[i]; slot.count > 0 && slot.token == token {
			slot.count++
			return
		} else if slot.count == 0 && free < 0 {
			free = i
		}
	}
	if free >= 0 {
		t.busiest[free].token, t.busiest[free].count = token, 1
		t.isVaried = t.isVaried || free >= minPartitions-1
		return
	}
	for i := range t.busiest {
		t.busiest[i].count--
	}
}

// topPercent is the busiest partition's share of the requests, when it is time to judge that, and otherwise zero.
func (t *traffic) topPercent() (percent int) {
	if t.requests < minRequests || t.requests%judgeEvery != 0 || !t.isVaried {
		return 0
	}
	for _, slot := range t.busiest {
		percent = max(percent, 100*slot.count/t.requests)
	}
	return percent
}

// fade halves the past, so that a partition that turns hot late is noticed.
func (t *traffic) fade() {
	t.requests /= 2
	for i := range t.busiest {
		t.busiest[i].count /= 2
	}
}

func (v *Review) checkTraffic(p *part, key mutation.PartitionKey) {
	h := p.history
	if v.sender == InitScript || h.isBusy.Load() && rand.Uint32()%sampleRate != 0 {
		return
	}
	h.mutex.Lock()
	h.traffic.add(key.Token)
	percent := h.traffic.topPercent()
	if h.traffic.requests == busyRequests {
		h.traffic.fade()
		h.isBusy.Store(true)
	}
	h.mutex.Unlock()
	if percent > 50 {
		found := tableFinding(SkewedPartitions, p.table, fmt.Sprintf("One partition takes %d%% of this table's requests. "+
			"Only its replicas can serve them, so more nodes will not help. If they are reads, cache the answer. Otherwise "+
			"add a shard to the key. %s", percent, shardUse), sharded(p.keyspace, p.table))
		found.measured = true
		v.raise(p, found)
	}
}

const (
	// largeBytes is near the 100 MB that Cassandra advises as a partition's limit.
	largeBytes = 80_000_000
	// Each creditBytes that a table takes are credited to the partition whose write completes them.
	creditBytes = 1 << 20
	// minProbeBytes must be credited to a partition between two reads of its size.
	minProbeBytes = 8 * creditBytes
	// maxProbeRows bounds such a read. Beyond it, what was written has to stand for what is stored.
	maxProbeRows = 100_000
	maxGrowing   = 64
)

// growth follows one of the partitions that take most of a table's bytes.
type growth struct {
	size     int // as last measured
	credited int // since then
	isProbed bool
}

func (g *growth) estimate() int { return g.size + g.credited }

// isDue reports whether the partition may have become large. Overwrites add nothing, so only a read can tell.
func (g *growth) isDue() bool {
	return g.credited >= minProbeBytes && (!g.isProbed || g.estimate() >= largeBytes) &&
		(g.size < largeBytes || g.credited >= g.size)
}

// sizeProbe is a partition that is to be measured once the request has written to it.
type sizeProbe struct {
	part     *part
	key      mutation.PartitionKey
	growth   *growth
	estimate int
}

func (v *Review) noteGrowth(p *part, update *mutation.Update) {
	h, size := p.history, int64(update.Size())
	total := h.bytesWritten.Add(size)
	credits := int(total/creditBytes - (total-size)/creditBytes)
	if credits == 0 {
		return
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	g := h.growthOf(update.Key.Token)
	g.credited += credits * creditBytes
	if g.isDue() {
		key := mutation.PartitionKey{Token: update.Key.Token, Bytes: bytes.Clone(update.Key.Bytes)}
		v.probes = append(v.probes, sizeProbe{part: p, key: key, growth: g, estimate: g.estimate()})
		g.size, g.credited, g.isProbed = g.estimate(), 0, true
	}
}

// growthOf makes room for a new partition by forgetting the smallest.
func (o *observations) growthOf(token mutation.Token) *growth {
	if known := o.growth[token]; known != nil {
		return known
	}
	if o.growth == nil {
		o.growth = map[mutation.Token]*growth{}
	}
	if len(o.growth) == maxGrowing {
		bySize := func(a, b mutation.Token) int { return o.growth[a].estimate() - o.growth[b].estimate() }
		delete(o.growth, slices.MinFunc(slices.Collect(maps.Keys(o.growth)), bySize))
	}
	o.growth[token] = new(growth)
	return o.growth[token]
}

func (v *Review) checkSize(probe sizeProbe) {
	p, size := probe.part, 0
	err := v.peek(p.table, probe.key, mutation.AllRows()[0], func(cursor *mutation.Cursor) {
		for cursor.NextRow() != nil {
			if cursor.LiveRows == maxProbeRows || cursor.Bytes >= largeBytes {
				size = probe.estimate
				break
			}
		}
		size = max(size, cursor.Bytes)
	})
	if err != nil { // the write stands, and the next probe can try again
		return
	}
	p.history.mutex.Lock()
	probe.growth.size = size
	p.history.mutex.Unlock()
	if size < largeBytes {
		return
	}
	remedy, change := sharded(p.keyspace, p.table), "Add a shard to the key. "+shardUse
	if timeColumn(p.table.Clustering) != nil && !isBucketed(p.table.PartitionKey) {
		remedy, change = designLike(p.keyspace, p.table), "Add a span of time to the key:"
		remedy.suffix = "_by_" + remedy.addTimeBucket().Name
	}
	found := tableFinding(LargePartition, p.table, fmt.Sprintf("A partition holds about %d MB. Cassandra advises staying under "+
		"100 MB, beyond which its reads, compaction and repair all slow down; Cosmos DB refuses writes at 20 GB. %s",
		size/1_000_000, change), remedy)
	found.measured = true
	v.raise(p, found)
}
