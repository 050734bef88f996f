package operations

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/engine/mutation"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/repair"
)

// repairScope reads the options that narrow a repair. It leaves the tables to the caller.
func (r *run) repairScope() (repair.Scope, error) {
	datacenters, datacentersErr := r.repairedDatacenters()
	hosts, hostsErr := r.repairedHosts()
	start, end, tokensErr := r.repairedTokens()
	scope := repair.Scope{
		Datacenters: datacenters, Hosts: hosts, Start: start, End: end,
		SkipsDown: r.Has(nodetool.SkipDownOption), OnlyReceives: r.Has(nodetool.PullOption),
	}
	switch err := cmp.Or(datacentersErr, hostsErr, tokensErr); {
	case err != nil:
		return scope, err
	case datacenters != nil && hosts != nil:
		return scope, errors.New("Cannot combine -dc and -hosts options.")
	case scope.OnlyReceives && len(hosts) != 2:
		return scope, errors.New("Pull repair can only be performed between two hosts: name this one and one other with -hosts")
	case scope.OnlyReceives && start == end:
		return scope, errors.New("Token ranges must be specified when performing pull repair: give -st and -et")
	}
	return scope, nil
}

// repairedDatacenters returns none for all.
func (r *run) repairedDatacenters() (named []string, err error) {
	local, known := r.Ring.Local().Datacenter, r.datacenters()
	if r.Has(nodetool.LocalOption) {
		return []string{local}, nil
	}
	if !r.Has(nodetool.DatacentersOption) {
		return nil, nil
	}
	for name := range strings.SplitSeq(r.Options[nodetool.DatacentersOption], ",") {
		named = append(named, strings.TrimSpace(name))
	}
	if !slices.Contains(named, local) {
		return nil, fmt.Errorf("the local data center must be part of the repair; requested [%s] but DC is %s",
			strings.Join(named, ", "), local)
	}
	for _, name := range named {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("data center(s) [%s] not found", name)
		}
	}
	return named, nil
}

// repairedHosts returns none for all.
func (r *run) repairedHosts() (hosts []uuid.UUID, err error) {
	if !r.Has(nodetool.HostsOption) {
		return nil, nil
	}
	for name := range strings.SplitSeq(r.Options[nodetool.HostsOption], ",") {
		members, err := r.membersAt(strings.TrimSpace(name))
		if err != nil || len(members) == 0 {
			return nil, fmt.Errorf("Unknown host specified %s", name)
		}
		for _, m := range members {
			if !slices.Contains(hosts, m.ID) {
				hosts = append(hosts, m.ID)
			}
		}
	}
	if !slices.Contains(hosts, r.Ring.Local().ID) {
		return nil, errors.New("The current host must be part of the repair")
	}
	return hosts, nil
}

// repairedTokens returns two that are equal for all.
func (r *run) repairedTokens() (start, end mutation.Token, err error) {
	if !r.Has(nodetool.StartTokenOption) && !r.Has(nodetool.EndTokenOption) {
		return 0, 0, nil
	}
	after, startErr := strconv.ParseInt(strings.TrimSpace(r.Options[nodetool.StartTokenOption]), 10, 64)
	last, endErr := strconv.ParseInt(strings.TrimSpace(r.Options[nodetool.EndTokenOption]), 10, 64)
	switch {
	case startErr != nil || endErr != nil:
		return 0, 0, errors.New("Invalid token: give both -st and -et, each a whole number of 64 bits")
	case after == last:
		return 0, 0, errors.New("Start and end tokens must be different.")
	}
	return mutation.Token(after), mutation.Token(last), nil
}

// refuseEmptyScope keeps a repair of hosts or tokens that has compared nothing from passing for one that found no difference.
func (r *run) refuseEmptyScope(keyspace *schema.Keyspace, scope repair.Scope) error {
	switch {
	case r.Has(nodetool.SkipUnheldOption):
		return nil
	case scope.Hosts != nil:
		return fmt.Errorf("Specified hosts [%s] do not share range needed for repair of %s", r.Options[nodetool.HostsOption], keyspace.Name)
	case scope.Start != scope.End:
		return fmt.Errorf("Nothing to repair for (%d,%d] in %s - aborting", scope.Start, scope.End, keyspace.Name)
	default:
		return nil
	}
}
