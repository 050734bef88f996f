package engine

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/cockroachdb/pebble/v2"

	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/mutation"
)

// scan is the Stream over Pebble. One iterator reads everything, so it sees one point in time.
//
// It moves in two ways. A walk steps through a token range, and seeks only to skip. A visit goes to one partition at a
// time, named by the query or by an index, with prefix seeks that Bloom filters can answer, and with tight bounds,
// without which Pebble would step over all the purged rows that follow the last one wanted.
type scan struct {
	store    *Store
	query    *mutation.Query
	iter     *pebble.Iterator
	options  pebble.IterOptions
	walking  bool
	headless bool // the table has never had anything before a partition's rows
	keys     []mutation.PartitionKey
	matches  *matches // set if an index leads the scan
	err      error
	// isRestored says that the table has been restored since the query was made, and with it the clock.
	isRestored bool

	valid    bool // the iterator is on a key
	consumed bool // and that key has been returned

	partition mutation.Partition
	prefix    []byte
	wanted    []mutation.Slice // those not yet entered
	slice     *mutation.Slice  // the one being read, or nil
	arrived   bool             // the iterator is already at the first slice's start
	ranges    storedRanges
	row       mutation.Row

	partitionKey, static, lower, upper []byte
}

// Scan starts reading. The caller must close the stream, and leave the query unchanged until then.
func (s *Store) Scan(query *mutation.Query) (mutation.Stream, error) {
	if cached := s.scanCached(query); cached != nil {
		return cached, nil
	}
	c, err := s.scan(s.db, query)
	if err != nil {
		return nil, err
	}
	if c.isRestored {
		return nil, errors.Join(ErrStaleSchema, c.Close())
	}
	return c, nil
}

func (s *Store) scan(from iterators, query *mutation.Query) (*scan, error) {
	if query.IsRange && query.Reversed {
		return nil, errors.New("a token range cannot be read in reverse")
	}
	c, _ := s.scans.Get().(*scan)
	if c == nil {
		c = &scan{store: s}
	}
	lookups := s.catalog.Load().usable(query)
	c.options = pebble.IterOptions{UseL6Filters: true}
	var err error
	c.iter, err = from.NewIter(&c.options)
	if err != nil {
		return nil, err
	}
	// Whatever the iterator can see was flagged before it was written, and an index leaves the catalog before its entries go.
	inForce := s.catalog.Load()
	t := inForce.current(query.Table)
	if t == nil && inForce.tables[query.Table.Storage] == nil {
		return nil, errors.Join(ErrStaleSchema, c.iter.Close())
	}
	c.isRestored = t == nil && inForce.tables[query.Table.Storage].Incarnation != query.Table.Incarnation
	c.query, c.keys, c.headless = query, query.Keys, t != nil && !t.state.has(hadPartitionHead)
	c.valid, c.consumed, c.prefix, c.slice, c.wanted, c.matches, c.err = false, false, c.prefix[:0], nil, nil, nil, nil
	if t != nil && query.Nearest != nil {
		c.matches, c.err = c.propose(t, lookups)
	}
	if t != nil && len(lookups) > 0 && c.matches == nil && c.err == nil {
		c.matches, c.err = openMatches(c.iter, query, lookups)
	}
	c.walking = query.IsRange && c.matches == nil
	if c.walking {
		c.startWalk()
	}
	return c, nil
}

func (c *scan) startWalk() {
	id := c.query.Table.Storage
	c.lower = appendRangeStart(layout.AppendStorage(c.lower[:0], id), c.query)
	c.upper = layout.AppendAfterToken(layout.AppendStorage(c.upper[:0], id), c.query.Last)
	if bytes.Compare(c.lower, c.upper) < 0 {
		c.iter.SetBounds(c.lower, c.upper)
		c.moved(c.iter.First())
	}
}

// appendRangeStart appends the least partition that a range query can still want.
func appendRangeStart(dst []byte, query *mutation.Query) []byte {
	if query.Resume != nil && query.Resume.Partition.Token >= query.First {
		return layout.AppendPartition(dst, query.Resume.Partition)
	}
	return layout.AppendToken(dst, query.First)
}

// moved records the outcome of a move. An error must be taken at once, for the next seek would clear it.
func (c *scan) moved(valid bool) {
	c.valid, c.consumed = valid, false
	if !valid {
		c.fail(c.iter.Error())
	}
}

func (c *scan) fail(err error) {
	if c.err == nil {
		c.err = err
	}
}

func (c *scan) NextPartition() *mutation.Partition {
	c.closeRanges()
	for c.err == nil && c.advancePartition() {
		var ahead bool
		c.wanted, ahead = c.query.SlicesOf(c.partition.Key)
		if !ahead {
			continue
		}
		c.readHead()
		if c.err == nil {
			return &c.partition
		}
	}
	return nil
}

// advancePartition sets the next partition's key and prefix.
func (c *scan) advancePartition() bool {
	if c.walking {
		return c.walkToPartition()
	}
	if c.matches != nil {
		return c.advanceToMatch()
	}
	if len(c.keys) == 0 {
		return false
	}
	c.partition.Key, c.keys = c.keys[0], c.keys[1:]
	c.prefix = layout.AppendPrefix(c.prefix[:0], c.query.Table.Storage, c.partition.Key)
	return true
}

func (c *scan) walkToPartition() bool {
	if c.valid && c.consumed {
		c.moved(c.iter.Next())
	}
	if len(c.prefix) > 0 && c.inPartition() {
		c.moved(c.iter.SeekGE(c.keyOf(&c.lower, layout.PartitionEnd, nil)))
	}
	if !c.valid {
		return false
	}
	key := c.iter.Key()
	c.setPartition(key[layout.StorageSize:layout.Split(key)])
	return true
}

func (c *scan) setPartition(encoded []byte) {
	c.prefix = append(layout.AppendStorage(c.prefix[:0], c.query.Table.Storage), encoded...)
	c.partition.Key = layout.ParsePartition(encoded, c.partitionKey)
	c.partitionKey = c.partition.Key.Bytes
}

func (c *scan) inPartition() bool { return c.valid && bytes.HasPrefix(c.iter.Key(), c.prefix) }

func (c *scan) isAt(kind byte) bool { return c.inPartition() && c.iter.Key()[len(c.prefix)] == kind }

func (c *scan) keyOf(buffer *[]byte, kind byte, rest []byte) []byte {
	*buffer = append(append(append((*buffer)[:0], c.prefix...), kind), rest...)
	return *buffer
}

// readHead reads what comes before the partition's rows.
func (c *scan) readHead() {
	c.partition.Deletion, c.partition.Static.Cells, c.slice, c.arrived = mutation.Deletion{}, c.partition.Static.Cells[:0], nil, false
	if c.headless {
		return
	}
	if !c.walking {
		var end []byte
		c.arrived = c.matches == nil && !c.query.Reversed && len(c.wanted) > 0 && len(c.wanted[0].Start.Key) == 0
		if c.arrived {
			end = c.wanted[0].End.Key
		}
		c.iter.SetBounds(c.keyOf(&c.lower, layout.PartitionDeletion, nil), c.keyOf(&c.upper, layout.Row, end))
		c.moved(c.iter.SeekPrefixGE(c.lower))
	}
	if c.isAt(layout.PartitionDeletion) {
		c.fail(record.ParseRow(c.iter.Value(), &c.row))
		c.partition.Deletion = c.row.Deletion
		c.moved(c.iter.Next())
	}
	if c.isAt(layout.StaticRow) {
		c.static = append(c.static[:0], c.iter.Value()...)
		c.fail(record.ParseRow(c.static, &c.partition.Static))
		c.moved(c.iter.Next())
	}
	if c.isAt(layout.RangeTombstone) {
		bounds := rangeKeyBounds(c.prefix)
		iter, err := c.iter.Clone(pebble.CloneOptions{IterOptions: bounds})
		c.fail(err)
		c.ranges, c.arrived = storedRanges{iter: iter, prefix: bounds.LowerBound, reversed: c.query.Reversed}, false
	}
}

func (c *scan) Next() (*mutation.Row, *mutation.RangeTombstone) {
	c.fail(c.ranges.err)
	for c.err == nil && (c.slice != nil || c.enterSlice()) {
		key, found := c.rowInSlice()
		if !found {
			if tombstone := c.ranges.takeWithin(c.slice); tombstone != nil {
				return nil, tombstone
			}
			c.slice = nil
			continue
		}
		if tombstone := c.ranges.takeUpTo(key); tombstone != nil {
			return nil, tombstone
		}
		c.fail(cmp.Or(c.ranges.err, record.ParseRow(c.iter.Value(), &c.row)))
		if c.err != nil {
			break
		}
		c.row.Key, c.consumed = key, true
		// A step would pass over every older version of the row, so none is taken if the slice can hold no other.
		if len(c.row.Clustering) == len(c.query.Table.Clustering) && c.slice.HoldsOnly(key) {
			c.slice = nil
		}
		return &c.row, nil
	}
	return nil, nil
}

// rowInSlice returns the clustering key of the slice's next row.
func (c *scan) rowInSlice() ([]byte, bool) {
	if c.valid && c.consumed {
		if c.query.Reversed {
			c.moved(c.iter.Prev())
		} else {
			c.moved(c.iter.Next())
		}
	}
	if !c.valid || c.walking && !c.inPartition() {
		return nil, false
	}
	key := c.iter.Key()[len(c.prefix)+1:]
	return key, !c.walking || bytes.Compare(key, c.slice.End.Key) < 0
}

func (c *scan) enterSlice() bool {
	c.slice = c.nextSlice()
	if c.slice == nil {
		return false
	}
	if c.ranges.iter != nil {
		c.ranges.enter(c.slice)
	}
	start := c.keyOf(&c.lower, layout.Row, c.slice.Start.Key)
	switch {
	case c.arrived:
		c.arrived = false
	case c.walking:
		if c.valid && bytes.Compare(c.iter.Key(), start) < 0 {
			c.moved(c.iter.SeekGE(start))
		}
	default:
		c.iter.SetBounds(start, c.keyOf(&c.upper, layout.Row, c.slice.End.Key))
		if c.query.Reversed {
			c.moved(c.iter.Last())
		} else {
			c.moved(c.iter.SeekPrefixGE(start))
		}
	}
	return true
}

func (c *scan) nextSlice() (next *mutation.Slice) {
	switch last := len(c.wanted) - 1; {
	case last < 0:
	case c.matches != nil && !c.matches.wholePartition:
		next = c.matches.nextRow(c.prefix[layout.StorageSize:], c.wanted)
	case c.query.Reversed:
		next, c.wanted = &c.wanted[last], c.wanted[:last]
	default:
		next, c.wanted = &c.wanted[0], c.wanted[1:]
	}
	return next
}

func (c *scan) closeRanges() {
	if c.ranges.iter != nil {
		c.fail(cmp.Or(c.ranges.err, c.ranges.iter.Close()))
		c.ranges = storedRanges{}
	}
}

func (c *scan) Close() error {
	c.closeRanges()
	if c.matches != nil {
		c.fail(c.matches.close())
	}
	err := nameCorruption(cmp.Or(c.err, c.iter.Close()))
	c.iter, c.query, c.keys, c.matches = nil, nil, nil, nil
	if cap(c.static) <= pooledBytes && cap(c.row.Cells) <= pooledCells {
		c.store.scans.Put(c)
	}
	return err
}

const pooledCells = 1024
