package schema

import (
	"cmp"
	"slices"

	"github.com/google/uuid"

	"github.com/cassd/cassd/engine/value"
	"github.com/cassd/cassd/internal/clock"
)

// StorageID names the key range that holds one table's or index's data. An ID is never used twice, so dropping or
// truncating a table only has to retire it. A definition with the ID zero gets a new one when it comes into force.
type StorageID uint32

// ColumnID names a column in stored rows. It survives a rename, and a dropped column gets it back when added again.
type ColumnID uint32

// ColumnKind is a column's part in its table.
type ColumnKind uint8

// The kinds of column, in the order in which SELECT * lists them.
const (
	PartitionKey ColumnKind = iota
	Clustering
	Static
	Regular
)

// String is the kind's name in system_schema.columns.
func (k ColumnKind) String() string {
	return [...]string{"partition_key", "clustering", "static", "regular"}[k]
}

// Column is one column of a table.
type Column struct {
	ID         ColumnID    `json:"id"` // Seal assigns it if it is zero
	Name       string      `json:"name"`
	Type       *value.Type `json:"type"`
	Kind       ColumnKind  `json:"kind"`
	Position   int         `json:"position,omitempty"` // within the partition key or the clustering columns
	Descending bool        `json:"descending,omitempty"`
	Mask       *Mask       `json:"mask,omitempty"`
}

// IsKey reports whether the column is a part of the primary key.
func (c *Column) IsKey() bool { return c.Kind <= Clustering }

// Mask is the function that hides a column's values, with its arguments after the first.
type Mask struct {
	// Keyspace and Signature are those of a user's function, whose first argument need not have the column's own type.
	Keyspace      string        `json:"keyspace,omitempty"`
	Signature     string        `json:"signature,omitempty"`
	Function      string        `json:"function"`
	ArgumentTypes []*value.Type `json:"argument_types,omitempty"`
	Arguments     [][]byte      `json:"arguments,omitempty"`
}

// DroppedColumn remembers a dropped column. Its cells written up to Time are dead, even if it is added again.
type DroppedColumn struct {
	Column Column       `json:"column"`
	Time   clock.Micros `json:"time"`
}

// Table is a table or a materialized view. Call Seal after building or editing one.
type Table struct {
	Keyspace string    `json:"keyspace"`
	Name     string    `json:"name"`
	ID       uuid.UUID `json:"id"`
	Storage  StorageID `json:"storage"`
	// Columns is in the order of SELECT *.
	Columns []*Column       `json:"columns"`
	Dropped []DroppedColumn `json:"dropped,omitempty"`
	Options Options         `json:"options"`
	Compact bool            `json:"compact,omitempty"` // made WITH COMPACT STORAGE
	Indexes []*Index        `json:"indexes,omitempty"`
	View    *View           `json:"view,omitempty"`
	// Computed marks a system table, whose rows are made when it is read.
	Computed bool `json:"-"`
	// InKeyOrder marks a computed table whose partitions come in the order of their keys, and not of their tokens.
	InKeyOrder bool `json:"-"`

	// Incarnation changes when a restore gives the table other rows under the same Storage, or turns the clock back.
	Incarnation uint64 `json:"-"`

	// These are the parts of Columns.
	PartitionKey []*Column `json:"-"`
	Clustering   []*Column `json:"-"`
	Static       []*Column `json:"-"`
	Regular      []*Column `json:"-"`

	byName map[string]*Column
	byID   map[ColumnID]*Column
	// edition is new at each Seal. Definitions that share one differ at most in storage IDs and Incarnation.
	edition *byte
}

// Clone returns a copy whose fields, columns and indexes may be edited. Replace a map or a View instead of editing it.
func (t *Table) Clone() *Table {
	clone := *t
	clone.Columns = cloneEach(t.Columns)
	clone.Indexes = cloneEach(t.Indexes)
	clone.Dropped = slices.Clone(t.Dropped)
	return clone.Seal()
}

func cloneEach[T any](items []*T) []*T {
	clones := make([]*T, len(items))
	for i, item := range items {
		clones[i] = new(*item)
	}
	return clones
}

// Seal puts the columns in order, gives IDs to new ones and derives the look-up fields. It returns t.
func (t *Table) Seal() *Table {
	slices.SortFunc(t.Columns, compareColumns)
	t.assignColumnIDs()
	t.edition = new(byte)
	t.byName = make(map[string]*Column, len(t.Columns))
	t.byID = make(map[ColumnID]*Column, len(t.Columns))
	var parts [Regular + 1][]*Column
	for _, column := range t.Columns {
		t.byName[column.Name], t.byID[column.ID] = column, column
		parts[column.Kind] = append(parts[column.Kind], column)
	}
	t.PartitionKey, t.Clustering = slices.Clip(parts[PartitionKey]), slices.Clip(parts[Clustering])
	t.Static, t.Regular = slices.Clip(parts[Static]), slices.Clip(parts[Regular])
	return t
}

func (t *Table) assignColumnIDs() {
	var last ColumnID
	for _, column := range t.Columns {
		last = max(last, column.ID)
	}
	for _, dropped := range t.Dropped {
		last = max(last, dropped.Column.ID)
	}
	for _, column := range t.Columns {
		if column.ID != 0 {
			continue
		}
		if dropped := t.DroppedColumn(column.Name); dropped != nil && !column.IsKey() {
			column.ID = dropped.Column.ID
		} else {
			last++
			column.ID = last
		}
	}
}

func compareColumns(a, b *Column) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Position, b.Position),
		cmp.Compare(signedInitial(a.Name), signedInitial(b.Name)), cmp.Compare(a.Name, b.Name))
}

// signedInitial is a name's first byte as Cassandra compares it, which puts "É" before "A".
func signedInitial(name string) int8 {
	if name == "" {
		return 0
	}
	return int8(name[0])
}

// Column returns the named column, or nil.
func (t *Table) Column(name string) *Column { return t.byName[name] }

// ColumnByID returns the column with that ID, or nil if it has been dropped.
func (t *Table) ColumnByID(id ColumnID) *Column { return t.byID[id] }

// DroppedColumn returns the record of the last drop of the named column, or nil.
func (t *Table) DroppedColumn(name string) *DroppedColumn {
	for i := range t.Dropped {
		if t.Dropped[i].Column.Name == name {
			return &t.Dropped[i]
		}
	}
	return nil
}

// HasDropped reports whether a column was dropped at or after the time of a write to it.
func (t *Table) HasDropped(id ColumnID, written clock.Micros) bool {
	for i := range t.Dropped {
		if dropped := &t.Dropped[i]; dropped.Column.ID == id {
			return written <= dropped.Time
		}
	}
	return false
}

// HasCounters reports whether this is a counter table, in which every column outside the key is a counter.
func (t *Table) HasCounters() bool {
	last := t.Columns[len(t.Columns)-1]
	return last.Type.Kind == value.KindCounter ||
		last.IsKey() && len(t.Dropped) > 0 && t.Dropped[0].Column.Type.Kind == value.KindCounter
}

// Options are a table's WITH options, in the normal form in which Cassandra reads them back.
// Only DefaultTTL, GCGraceSeconds and ReadRepair change what cassd does.
type Options struct {
	AdditionalWritePolicy string            `json:"additional_write_policy"`
	AllowAutoSnapshot     bool              `json:"allow_auto_snapshot"`
	BloomFilterFPChance   float64           `json:"bloom_filter_fp_chance"`
	Caching               map[string]string `json:"caching"`
	CDC                   bool              `json:"cdc"`
	Comment               string            `json:"comment"`
	Compaction            map[string]string `json:"compaction"`
	Compression           map[string]string `json:"compression"`
	CRCCheckChance        float64           `json:"crc_check_chance"`
	DefaultTTL            clock.TTL         `json:"default_time_to_live"`
	GCGraceSeconds        int32             `json:"gc_grace_seconds"`
	IncrementalBackups    bool              `json:"incremental_backups"`
	MaxIndexInterval      int32             `json:"max_index_interval"`
	Memtable              string            `json:"memtable"`
	MemtableFlushPeriodMs int32             `json:"memtable_flush_period_in_ms"`
	MinIndexInterval      int32             `json:"min_index_interval"`
	ReadRepair            string            `json:"read_repair"`
	SpeculativeRetry      string            `json:"speculative_retry"`
}
