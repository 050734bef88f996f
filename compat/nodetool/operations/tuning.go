package operations

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/nodetool"
)

// These commands each have several knobs, among which their options or arguments choose.

// streamLimit is a pair of knobs, in bytes a second: one for rows, and one for whole files.
type streamLimit struct{ name, words string }

var (
	streaming       = streamLimit{"stream_throughput", "stream throughput"}
	remoteStreaming = streamLimit{"inter_dc_stream_throughput", "inter-datacenter stream throughput"}
)

const mebibyte, megabit = 1 << 20, 1_000_000 / 8

// chosenLimit returns the knob that the options choose, with its words as its format, and the unit that they ask for.
func (r *run) chosenLimit(limit streamLimit) (k knob, unitBytes int64, unit string) {
	k = knob{name: limit.name + "_outbound", unit: "B/s", initial: 24 * mebibyte, format: limit.words}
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

// stages has the setting that sizes each.
var stages = map[string]string{
	"CounterMutationStage": "concurrent_counter_writes", "MutationStage": "concurrent_writes",
	"ReadStage": "concurrent_reads", "ViewMutationStage": "concurrent_materialized_view_writes",
}

func stageNames() []string { return slices.Sorted(maps.Keys(stages)) }

// stageKnobs takes a stage by either of Cassandra's names for it, such as ReadStage and READ.
func stageKnobs(name string) (stage string, core, most knob, err error) {
	bare := func(name string) string {
		return strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "_", ""), "stage")
	}
	for stage, setting := range stages {
		if bare(stage) == bare(name) {
			return stage, knob{name: setting + ".core"}, knob{name: setting, initial: 32}, nil
		}
	}
	return "", core, most, nodetool.Usagef("the stage '%s' is not supported by cassd: it has %s", name, strings.Join(stageNames(), ", "))
}

func (r *run) getConcurrency() error {
	names := r.Args
	if len(names) == 0 {
		names = stageNames()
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
	prefix := strings.ToLower(strings.TrimSuffix(name, "Cache"))
	return map[*nodetool.Option]knob{
		nodetool.ValidityOption:       {name: prefix + "_validity", unit: "ms", initial: 2000},
		nodetool.UpdateIntervalOption: {name: prefix + "_update_interval", unit: "ms", initial: 2000},
		nodetool.MaxEntriesOption:     {name: prefix + "_cache_max_entries", initial: 1000},
		nodetool.ActiveUpdateOption:   {name: prefix + ".active"},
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
