package ddl

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cassd/cassd/cql/request"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/internal/failure"
)

const (
	factorOption  = "replication_factor"
	unknownOption = "Unrecognized strategy option {%s} passed to %s for keyspace %s"
)

// replication interprets a replication map, which it uses up. A factor that the map leaves out is kept from previous.
func (e *edit) replication(options map[string]string, previous schema.Replication) (schema.Replication, error) {
	o := &subOptions{unread: options}
	result := schema.Replication{Strategy: schema.Strategy(qualifyClass("org.apache.cassandra.locator.", o.text("class", "")))}
	switch result.Strategy {
	case schema.SimpleStrategy:
		result.Factor = e.simpleFactor(o, previous)
	case schema.NetworkTopologyStrategy:
		result.Datacenters = e.datacenterFactors(o, previous)
	case schema.LocalStrategy:
		o.fail(failure.Invalidf("Unable to use given strategy class: LocalStrategy is reserved for internal use."))
	default:
		o.fail(failure.Configf("Unable to find replication strategy class '%s'", result.Strategy))
	}
	return result, o.err
}

func (e *edit) simpleFactor(o *subOptions, previous schema.Replication) int {
	fallback := e.request.Settings.DefaultFactor
	if previous.Strategy == schema.SimpleStrategy {
		fallback = previous.Factor
	}
	factor := e.parseFactor(o, o.text(factorOption, strconv.Itoa(fallback)))
	if unknown := unknownKeys(o.unread); len(unknown) > 0 {
		o.fail(failure.Configf(unknownOption, unknown[0], "SimpleStrategy", e.name.Keyspace))
	}
	return factor
}

func (e *edit) datacenterFactors(o *subOptions, previous schema.Replication) map[string]int {
	nodes, factors := e.request.Backend.Census(e.state), map[string]int{}
	if _, expand := o.unread[factorOption]; expand || len(o.unread) == 0 {
		factor := e.parseFactor(o, o.text(factorOption, strconv.Itoa(e.request.Settings.DefaultFactor)))
		for _, datacenter := range nodes.Datacenters() {
			factors[datacenter] = factor
		}
		// Expansion only adds datacenters: it never changes the factor of one that has data.
		maps.Copy(factors, previous.Datacenters)
	}
	for _, datacenter := range slices.Sorted(maps.Keys(o.unread)) {
		o.require(!strings.EqualFold(datacenter, factorOption),
			"%s should not appear as an option at construction time for NetworkTopologyStrategy", factorOption)
		factors[datacenter] = e.parseFactor(o, o.unread[datacenter])
	}
	maps.DeleteFunc(factors, func(_ string, factor int) bool { return factor == 0 })
	o.require(len(factors) > 0, "Configuration for at least one datacenter must be present")
	for _, datacenter := range slices.Sorted(maps.Keys(factors)) {
		o.require(nodes.In(datacenter) > 0, unknownOption, datacenter, "NetworkTopologyStrategy", e.name.Keyspace)
	}
	lacking := slices.DeleteFunc(nodes.Occupied(), func(datacenter string) bool { return factors[datacenter] > 0 })
	o.require(e.name.Keyspace != "system_auth" || len(lacking) == 0,
		"Following datacenters have active nodes and must be present in replication options for keyspace system_auth: [%s]",
		strings.Join(lacking, ", "))
	return factors
}

// parseFactor reads "replicas" or "replicas/transient replicas".
func (e *edit) parseFactor(o *subOptions, text string) int {
	replicas, transient, hasTransient := strings.Cut(text, "/")
	o.require(!strings.Contains(transient, "/"), "Replication factor format is <replicas> or <replicas>/<transient>")
	factor, ok := parseInt(replicas)
	o.require(ok, "For input string: \"%s\"", replicas)
	if hasTransient {
		count, ok := parseInt(transient)
		o.require(ok, "For input string: \"%s\"", transient)
		if count != 0 && e.request.Settings.Lacks.TransientReplication {
			o.fail(request.LackError("transient replication", "transient_replication_enabled"))
		}
		o.require(count == 0, "Transient replication is not enabled on this node")
	}
	o.require(factor >= 0, "Replication factor must be non-negative, found %d", factor)
	return factor
}

func (e *edit) warnOfMissingNodes(replication schema.Replication) {
	const warning = "Your replication factor %d for keyspace %s is higher than the number of nodes %d"
	nodes := e.request.Backend.Census(e.state)
	if replication.Factor > nodes.Total() {
		e.warnf(warning, replication.Factor, e.name.Keyspace, nodes.Total())
	}
	for _, datacenter := range slices.Sorted(maps.Keys(replication.Datacenters)) {
		if factor := replication.Datacenters[datacenter]; factor > nodes.In(datacenter) {
			e.warnf(warning+" for datacenter %s", factor, e.name.Keyspace, nodes.In(datacenter), datacenter)
		}
	}
}
