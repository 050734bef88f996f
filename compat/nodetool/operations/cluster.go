package operations

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"

	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/compat/system"
	"github.com/cassd/cassd/cql/describe"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/membership"
	"github.com/cassd/cassd/ring/placement"
)

// ownership is each node's share of a keyspace's tokens. If there is no such figure, the note says why.
type ownership struct {
	shares map[uuid.UUID]float64
	note   string
}

func (o ownership) percent(m membership.Member, decimals int) string {
	if share, owns := o.shares[m.ID]; o.note == "" && (owns || m.Role != placement.Joining) {
		return fmt.Sprintf("%.*f%%", decimals, 100*share)
	}
	return "?"
}

// ownership is of the keyspace that is named, or else of every keyspace.
func (r *run) ownership() (ownership, error) {
	keyspaces := r.userKeyspaces()
	if len(r.Args) > 0 {
		if keyspaces = []*schema.Keyspace{r.keyspace(r.Args[0])}; keyspaces[0] == nil {
			r.printf("\nError: The keyspace %s, does not exist\n", r.Args[0])
			return ownership{}, nodetool.ErrReported
		}
	} else if len(keyspaces) == 0 {
		return ownership{shares: r.Ring.Cluster().Ownership("system_traces")}, nil // Cassandra's choice
	}
	for _, keyspace := range keyspaces {
		switch replication := keyspace.Replication; {
		case replication.Strategy == schema.LocalStrategy:
			return ownership{note: "Note: Ownership values for keyspaces with LocalStrategy are meaningless\n"}, nil
		case describeReplication(replication) != describeReplication(keyspaces[0].Replication):
			return ownership{note: "Note: Non-system keyspaces don't have the same replication settings, " +
				"effective ownership information is meaningless\n"}, nil
		}
	}
	return ownership{shares: r.Ring.Cluster().Ownership(keyspaces[0].Name)}, nil
}

func (r *run) status() error {
	owns, err := r.ownership()
	if err != nil {
		return err
	}
	rows := [][]string{{"--", "Address", "Load", "Tokens", "Owns (effective)", "Host ID", "Rack"}}
	if owns.note != "" {
		rows[0][4] = "Owns"
	}
	for _, m := range r.members {
		health, state := conditionOf(m)
		rows = append(rows, []string{
			health[:1] + state[:1], r.nameOf(m), loadOf(m), strconv.Itoa(len(m.Tokens)), owns.percent(m, 1), m.ID.String(), m.Rack,
		})
	}
	lines := alignColumns("  ", rows)
	for _, datacenter := range r.datacenters() {
		title := "Datacenter: " + datacenter
		r.printf("%s\n%s\nStatus=Up/Down\n|/ State=Normal/Leaving/Joining/Moving\n", title, strings.Repeat("=", len([]rune(title))))
		r.printf("%s\n", lines[0])
		for i, m := range r.members {
			if m.Datacenter == datacenter {
				r.printf("%s\n", lines[1+i])
			}
		}
		r.printf("\n")
	}
	r.printf("%s", owns.note)
	for _, warning := range r.Ring.Cluster().Warnings() {
		r.printf("Warning: %s.\n", warning)
	}
	return nil
}

func (r *run) ring() error {
	owns, err := r.ownership()
	if err != nil {
		return err
	}
	width, hasVirtualNodes := 0, false
	for _, m := range r.members {
		width, hasVirtualNodes = max(width, len(r.addressOf(m).String()), len(r.nameOf(m))), hasVirtualNodes || len(m.Tokens) > 1
	}
	line := "%-" + strconv.Itoa(width) + "s  %-12s%-7s%-8s%-16s%-20s%-44v\n"
	r.printf("\n")
	for _, datacenter := range r.datacenters() {
		tokens := slices.DeleteFunc(placement.NewTokenMap(r.state.Nodes), func(v placement.VirtualNode) bool {
			return v.Owner.Datacenter != datacenter
		})
		r.printf("Datacenter: %s\n==========\n", datacenter)
		r.printf(line, "Address", "Rack", "Status", "State", "Load", "Owns", "Token")
		if len(tokens) > 1 {
			r.printf(line, "", "", "", "", "", "", tokens[len(tokens)-1].Token)
		} else {
			r.printf("\n")
		}
		for _, virtual := range tokens {
			m := r.memberOf(virtual.Owner)
			health, state := conditionOf(m)
			r.printf(line, r.nameOf(m), m.Rack, health, state, loadOf(m), owns.percent(m, 2), virtual.Token)
		}
		r.printf("\n")
	}
	if hasVirtualNodes {
		r.printf("  Warning: \"nodetool ring\" is used to output all the tokens of a node.\n" +
			"  To view status related info of a node use \"nodetool status\" instead.\n\n")
	}
	r.printf("\n  %s", owns.note)
	return nil
}

func (r *run) describeCluster() error {
	owns, err := r.ownership()
	r.printf("Cluster Information:\n\tName: %s\n", r.ClusterName)
	r.printf("\tSnitch: org.apache.cassandra.locator.GossipingPropertyFileSnitch\n\tDynamicEndPointSnitch: enabled\n")
	r.printf("\tPartitioner: org.apache.cassandra.dht.Murmur3Partitioner\n")
	r.printSchemaVersions()
	r.printCounts()
	var addresses []string
	for _, m := range r.members {
		addresses = append(addresses, r.addressOf(m).String())
	}
	r.printf("Database versions:\n\t%s: [%s]\n\nKeyspaces:\n", system.ReleaseVersion, strings.Join(addresses, ", "))
	for _, keyspace := range byName(r.state.Schema) {
		if !keyspace.Virtual {
			r.printf("\t%s -> Replication class: %s\n", keyspace.Name, describeReplication(keyspace.Replication))
		}
	}
	if owns.note != "" {
		r.printf("\n%s", owns.note)
	}
	return err
}

func (r *run) printSchemaVersions() {
	const unreachable = "UNREACHABLE"
	holders := map[string][]string{}
	for _, m := range r.members {
		version := m.SchemaVersion.String()
		if !m.IsUp || m.IsLocal && !r.isGossiping() {
			version = unreachable
		}
		holders[version] = append(holders[version], r.nameOf(m))
	}
	unreachableLast := func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }
	r.printf("\tSchema versions:\n")
	for _, version := range slices.SortedFunc(maps.Keys(holders), unreachableLast) {
		r.printf("\t\t%s: [%s]\n\n", version, strings.Join(holders[version], ", "))
	}
}

func (r *run) printCounts() {
	roles, nodes, down, live := map[placement.Role]int{}, map[string]int{}, map[string]int{}, 0
	for _, m := range r.members {
		roles[m.Role]++
		nodes[m.Datacenter]++
		if m.IsUp {
			live++
		} else {
			down[m.Datacenter]++
		}
	}
	r.printf("Stats for all nodes:\n\tLive: %d\n\tJoining: %d\n\tMoving: 0\n\tLeaving: %d\n\tUnreachable: %d\n\nData Centers: \n",
		live, roles[placement.Joining], roles[placement.Leaving], len(r.members)-live)
	for _, datacenter := range r.datacenters() {
		r.printf("\t%s #Nodes: %d #Down: %d\n", datacenter, nodes[datacenter], down[datacenter])
	}
	r.printf("\n")
}

func describeReplication(replication schema.Replication) string {
	factors := describe.ReplicationFactors(replication)
	var options []string
	for _, name := range slices.Sorted(maps.Keys(factors)) {
		options = append(options, name+"="+factors[name])
	}
	class := string(replication.Strategy)
	return fmt.Sprintf("%s {%s}", class[strings.LastIndex(class, ".")+1:], strings.Join(options, ", "))
}
