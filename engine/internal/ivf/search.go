package ivf

import (
	"cmp"
	"math"
	"slices"

	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/clock"
)

// A search reads the lists from the most promising on. It ends when it has read extraLists more than patience times as
// many as it took to reach the last one that improved the answer. So clustered vectors cost a few lists, and vectors
// with no structure cost time, not recall.
const (
	extraLists = 8
	patience   = 3
)

// ranked is a list or an entry with its cost, which is lower the more similar it is.
type ranked[T any] struct {
	item *T
	cost float32
}

func byCost[T any](a, b ranked[T]) int { return cmp.Compare(a.cost, b.cost) }

// Search returns the keys of about the most similar vectors, best first. They are fewer than count only if no more are
// alive, or if the vector sought has no rank.
func (x *Index) Search(vector []byte, count int, now clock.Seconds) []string {
	sought, offset := make([]float32, x.space.width()), make([]float32, x.space.width())
	if !x.space.decode(sought, vector) {
		return nil
	}
	best := shortlist{count: count, kept: make([]ranked[entry], 0, 2*count), bar: float32(math.Inf(1))}
	lastUseful := 0
	for read, l := range x.rankLists(sought) {
		if len(best.kept) == count && read >= patience*lastUseful+extraLists {
			break
		}
		before := best.admitted
		if x.space.Similarity == schema.DotProduct {
			l.item.offerProducts(&best, sought, l.cost, now)
		} else {
			subtract(offset, sought, l.item.centre)
			l.item.offerDistances(&best, offset, l.cost, now)
		}
		if best.admitted > before {
			best.trim()
			lastUseful = read + 1
		}
	}
	keys := make([]string, len(best.kept))
	for i, found := range best.kept {
		keys[i] = found.item.key
	}
	return keys
}

func (x *Index) rankLists(sought []float32) []ranked[list] {
	lists := make([]ranked[list], 0, len(x.lists))
	for i := range x.lists {
		switch l := &x.lists[i]; {
		case len(l.entries) == 0:
		case x.space.Similarity == schema.DotProduct:
			lists = append(lists, ranked[list]{l, -dot(sought, l.centre)})
		default:
			lists = append(lists, ranked[list]{l, squareDistance(sought, l.centre)})
		}
	}
	slices.SortFunc(lists, byCost)
	return lists
}

func (l *list) offerProducts(best *shortlist, sought []float32, centreCost float32, now clock.Seconds) {
	for i := range l.entries {
		if e := &l.entries[i]; now < e.expiry {
			best.offer(e, centreCost-e.scale*dotCodes(sought, l.codes[i*len(sought):]))
		}
	}
}

// offerDistances takes the offset of the vector sought from the centre.
func (l *list) offerDistances(best *shortlist, offset []float32, centreCost float32, now clock.Seconds) {
	for i := range l.entries {
		if e := &l.entries[i]; now < e.expiry {
			best.offer(e, centreCost+e.square-2*e.scale*dotCodes(offset, l.codes[i*len(offset):]))
		}
	}
}

// shortlist keeps the entries of least cost. It gathers up to twice as many, and then sorts and cuts them.
type shortlist struct {
	count    int
	kept     []ranked[entry]
	bar      float32 // what costs this much cannot be among them
	admitted int
}

func (s *shortlist) offer(e *entry, cost float32) {
	if cost < s.bar {
		s.admitted++
		s.kept = append(s.kept, ranked[entry]{e, cost})
		if len(s.kept) == 2*s.count {
			s.trim()
		}
	}
}

func (s *shortlist) trim() {
	slices.SortFunc(s.kept, byCost)
	if len(s.kept) >= s.count {
		s.kept, s.bar = s.kept[:s.count], s.kept[s.count-1].cost
	}
}
