package operations

import (
	"maps"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/compat/nodetool"
)

// A knob is a setting that tunes a part of Cassandra which cassd does not have. Scripts set one and read it back, so the node
// keeps its value until it stops. Each starts at what cassandra.yaml gave, or else at Cassandra's default.

// memory is what commands leave for later ones. The zero value is empty.
type memory struct {
	mutex sync.Mutex
	// numbers has only names that this package makes, so it is bounded.
	numbers map[string]int64
	// changed has the same values, and those of the hints, as cassandra.yaml would.
	changed map[string]string
	tables  map[uuid.UUID]tableKnobs
	levels  map[string]string // by logger
	// baseTimeout is the time limit of statements before any settimeout, or zero until the first.
	baseTimeout time.Duration
	collections collections
}

type knob struct {
	// name and unit are those of cassandra.yaml.
	name, unit     string
	initial, least int64
	format         string // of its getter
}

var (
	batchLogThrottle     = knob{"batchlog_replay_throttle", "KiB", 1024, 0, "Batchlog replay throttle: %d KB/s\n"}
	columnIndexSize      = knob{"column_index_size", "KiB", -1, 0, "Current value for column_index_size: %d KiB\n"}
	compactionThroughput = knob{"compaction_throughput", "MiB/s", 64, 0, "Current compaction throughput: %d MB/s\n"}
	compactors           = knob{"concurrent_compactors", "", 2, 1, "Current concurrent compactors in the system is: \n%d\n"}
	hintThrottle         = knob{name: "hinted_handoff_throttle", unit: "KiB"}
	snapshotThrottle     = knob{"snapshot_links_per_second", "", math.MaxInt64, 0, "Current snapshot throttle: %d links/s\n"}
	viewBuilders         = knob{
		"concurrent_materialized_view_builders", "", 1, 1, "Current number of concurrent view builders in the system is: \n%d\n",
	}
)

func (r *run) knob(k knob) int64 {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if value, isSet := r.memory.numbers[k.name]; isSet {
		return value
	}
	if value, isValid := config.Amount(r.Given[k.name], k.unit); isValid {
		return value
	}
	former := formerSettings[k.name]
	if value, isValid := config.Amount(r.Given[former.name], ""); isValid {
		return value * former.scale
	}
	return k.initial
}

// formerSettings are the names from before 4.1 that hold a unit of their own, which is scale times the knob's.
var formerSettings = map[string]struct {
	name  string
	scale int64
}{
	"compaction_throughput":               {"compaction_throughput_mb_per_sec", 1},
	"stream_throughput_outbound":          {"stream_throughput_outbound_megabits_per_sec", megabit},
	"inter_dc_stream_throughput_outbound": {"inter_dc_stream_throughput_outbound_megabits_per_sec", megabit},
}

func (r *run) keep(k knob, value int64) {
	r.noteSetting(k.name, strconv.FormatInt(value, 10)+k.unit)
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if r.memory.numbers == nil {
		r.memory.numbers = map[string]int64{}
	}
	r.memory.numbers[k.name] = value
}

func (r *run) noteSetting(name, value string) {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if r.memory.changed == nil {
		r.memory.changed = map[string]string{}
	}
	r.memory.changed[name] = value
}

// ChangedSettings returns those that commands have set, by their names in cassandra.yaml.
func (n *Node) ChangedSettings() map[string]string {
	n.memory.mutex.Lock()
	defer n.memory.mutex.Unlock()
	return maps.Clone(n.memory.changed)
}

// integer reads a command's one argument. title is Cassandra's name for it.
func (r *run) integer(title string, least int64) (int64, error) {
	if err := r.require(title); err != nil {
		return 0, err
	}
	value, err := strconv.ParseInt(r.Args[0], 10, 32)
	if err != nil {
		return 0, nodetool.Usagef("%s: can not convert %q to a Integer", title, r.Args[0])
	} else if value < least {
		return 0, nodetool.Usagef("%s should be at least %d.", title, least)
	}
	return value, nil
}

func integers(words []string) (values []int64, err error) {
	for _, word := range words {
		value, err := strconv.ParseInt(word, 10, 64)
		if err != nil {
			return nil, nodetool.Usagef("For input string: %q", word)
		}
		values = append(values, value)
	}
	return values, nil
}

func (r *run) getKnob(k knob) error {
	r.printf(k.format, r.knob(k))
	return nil
}

func (r *run) setKnob(k knob) error {
	value, err := r.integer(k.name, k.least)
	if err == nil {
		r.keep(k, value)
	}
	return err
}

func (r *run) getCompactionThroughput() error {
	if !r.Has(nodetool.PreciseMiBOption) {
		return r.getKnob(compactionThroughput)
	}
	r.printf("Current compaction throughput: %d.0 MiB/s\n", r.knob(compactionThroughput))
	return nil
}
