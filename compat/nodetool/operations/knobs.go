package operations

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/nodetool"
)

// A knob is a setting that tunes a part of Cassandra which cassd does not have. Scripts set one and read it back, so the node
// keeps its value until it stops. Each starts at Cassandra's default.

// memory is what commands leave for later ones. The zero value is empty.
type memory struct {
	mutex sync.Mutex
	// numbers has only names that this package makes, so it is bounded.
	numbers map[string]int64
	tables  map[uuid.UUID]tableKnobs
	levels  map[string]string // by logger
	// baseTimeout is the time limit of statements before any settimeout, or zero until the first.
	baseTimeout time.Duration
	collections collections
}

type knob struct {
	name           string
	initial, least int64
	format         string // of its getter
}

var (
	batchLogThrottle     = knob{"batchlog_replay_throttle", 1024, 0, "Batchlog replay throttle: %d KB/s\n"}
	columnIndexSize      = knob{"column_index_size", -1, 0, "Current value for column_index_size: %d KiB\n"}
	compactionThroughput = knob{"compaction_throughput", 64, 0, "Current compaction throughput: %d MB/s\n"}
	compactors           = knob{"concurrent_compactors", 2, 1, "Current concurrent compactors in the system is: \n%d\n"}
	hintThrottle         = knob{name: "throttle_in_kb"}
	snapshotThrottle     = knob{"setsnapshotthrottle", math.MaxInt64, 0, "Current snapshot throttle: %d links/s\n"}
	viewBuilders         = knob{"concurrent_view_builders", 1, 1, "Current number of concurrent view builders in the system is: \n%d\n"}
)

func (r *run) knob(k knob) int64 {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if value, isSet := r.memory.numbers[k.name]; isSet {
		return value
	}
	return k.initial
}

func (r *run) keep(k knob, value int64) {
	r.memory.mutex.Lock()
	defer r.memory.mutex.Unlock()
	if r.memory.numbers == nil {
		r.memory.numbers = map[string]int64{}
	}
	r.memory.numbers[k.name] = value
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

// streamLimit is a pair of knobs, in bytes a second: one for rows, and one for whole files.
type streamLimit struct{ name, words string }

var (
	streaming       = streamLimit{"stream_throughput", "stream throughput"}
	remoteStreaming = streamLimit{"inter_dc_stream_throughput", "inter-datacenter stream throughput"}
)

const mebibyte, megabit = 1 << 20, 1_000_000 / 8

// chosenLimit returns the knob that the options choose, with its words as its format, and the unit that they ask for.
func (r *run) chosenLimit(limit streamLimit) (k knob, unitBytes int64, unit string) {
	k = knob{name: limit.name, initial: 24 * mebibyte, format: limit.words}
	switch {
	case r.Has(nodetool.EntireFilesOption):
		k.name, k.format = "entire_sstable_"+k.name, "entire SSTable "+k.format
	case !r.Has(nodetool.MebibytesOption):
		return k, megabit, "Mb/s"
	}
	return k, mebibyte, "MiB/s"
}

func (r *run) getStreaming(limit streamLimit) error {
	k, unitBytes, unit := r.chosenLimit(limit)
	switch bytes := r.knob(k); {
	case bytes == 0:
		r.printf("Current %s: unlimited\n", k.format)
	case unitBytes == mebibyte || r.Has(nodetool.PreciseMbitOption):
		r.printf("Current %s: %s %s\n", k.format, decimal(ratio(bytes, unitBytes)), unit)
	case bytes%unitBytes != 0:
		return errors.New("Use the -d flag to quiet this error and get the exact throughput in megabits/s")
	default:
		r.printf("Current %s: %d %s\n", k.format, bytes/unitBytes, unit)
	}
	return nil
}

func (r *run) setStreaming(limit streamLimit) error {
	k, unitBytes, _ := r.chosenLimit(limit)
	value, err := r.integer(limit.name, 0)
	if err == nil {
		r.keep(k, value*unitBytes)
	}
	return err
}

var stages = []string{"CounterMutationStage", "MutationStage", "ReadStage", "ViewMutationStage"}

// stageKnobs takes a stage by either of Cassandra's names for it, such as ReadStage and READ.
func stageKnobs(name string) (stage string, core, most knob, err error) {
	bare := func(name string) string {
		return strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "_", ""), "stage")
	}
	i := slices.IndexFunc(stages, func(stage string) bool { return bare(stage) == bare(name) })
	if i < 0 {
		return "", core, most, nodetool.Usagef("the stage '%s' is not supported by cassd: it has %s", name, strings.Join(stages, ", "))
	}
	return stages[i], knob{name: stages[i] + ".core"}, knob{name: stages[i] + ".most", initial: 32}, nil
}

func (r *run) getConcurrency() error {
	names := r.Args
	if len(names) == 0 {
		names = stages
	}
	const line = "%-25s%16v%16v\n"
	r.printf(line, "Stage", "CorePoolSize", "MaximumPoolSize")
	for _, name := range names {
		stage, core, most, err := stageKnobs(name)
		if err != nil {
			return err
		}
		r.printf(line, stage, r.knob(core), r.knob(most))
	}
	return nil
}

func (r *run) setConcurrency() error {
	if len(r.Args) < 2 {
		return nodetool.Usagef("setconcurrency requires a stage and its greatest concurrency")
	}
	_, core, most, err := stageKnobs(r.Args[0])
	sizes, badSize := integers(r.Args[1:])
	if err := cmp.Or(err, badSize); err != nil {
		return err
	}
	if slices.Min(sizes) < 0 {
		return nodetool.Usagef("Maximum concurrency must be non-negative")
	}
	if len(sizes) == 2 {
		r.keep(core, sizes[0])
	}
	r.keep(most, sizes[len(sizes)-1])
	return nil
}

var authCaches = []string{"CredentialsCache", "JmxPermissionsCache", "NetworkPermissionsCache", "PermissionsCache", "RolesCache"}

// authCacheKnobs returns those of the cache that is named, by the options that set them.
func (r *run) authCacheKnobs() (map[*nodetool.Option]knob, error) {
	name := r.Options[nodetool.CacheNameOption]
	if !slices.Contains(authCaches, name) {
		return nil, nodetool.Usagef("--cache-name must be one of %s", strings.Join(authCaches, ", "))
	}
	return map[*nodetool.Option]knob{
		nodetool.ValidityOption:       {name: name + ".validity", initial: 2000},
		nodetool.UpdateIntervalOption: {name: name + ".interval", initial: 2000},
		nodetool.MaxEntriesOption:     {name: name + ".entries", initial: 1000},
		nodetool.ActiveUpdateOption:   {name: name + ".active"},
	}, nil
}

func (r *run) getAuthCache() error {
	knobs, err := r.authCacheKnobs()
	if err != nil {
		return err
	}
	r.printf("Validity Period: %d\nUpdate Interval: %d\nMax Entries: %d\nActive Update: %t\n",
		r.knob(knobs[nodetool.ValidityOption]), r.knob(knobs[nodetool.UpdateIntervalOption]),
		r.knob(knobs[nodetool.MaxEntriesOption]), r.knob(knobs[nodetool.ActiveUpdateOption]) != 0)
	return nil
}

func (r *run) setAuthCache() error {
	knobs, err := r.authCacheKnobs()
	if err != nil {
		return err
	}
	for _, option := range []*nodetool.Option{nodetool.ValidityOption, nodetool.UpdateIntervalOption, nodetool.MaxEntriesOption} {
		if text, isGiven := r.Options[option]; isGiven {
			values, err := integers([]string{text})
			if err != nil {
				return err
			}
			r.keep(knobs[option], values[0])
		}
	}
	if r.Has(nodetool.ActiveUpdateOption) {
		r.keep(knobs[nodetool.ActiveUpdateOption], 1)
	} else if r.Has(nodetool.PassiveUpdateOption) {
		r.keep(knobs[nodetool.ActiveUpdateOption], 0)
	}
	return nil
}
