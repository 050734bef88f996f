package auth

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cassd/cassd/cql/syntax"
	"github.com/cassd/cassd/engine/schema"
	"github.com/cassd/cassd/ring/meta"
)

// resource is what a permission is held on. Its names are resolved.
type resource struct {
	kind           syntax.ResourceKind
	keyspace, name string
	signature      string // of a function, for people; it is "" if the resource was read from a key
}

func allKeyspaces() resource { return resource{kind: syntax.AllKeyspacesResource} }

func allRoles() resource { return resource{kind: syntax.AllRolesResource} }

func keyspaceNamed(name string) resource {
	return resource{kind: syntax.KeyspaceResource, keyspace: name}
}

func tablesIn(keyspace string) resource {
	return resource{kind: syntax.AllTablesResource, keyspace: keyspace}
}

func functionsIn(keyspace string) resource {
	return resource{kind: syntax.KeyspaceFunctionsResource, keyspace: keyspace}
}

func tableNamed(keyspace, name string) resource {
	return resource{kind: syntax.TableResource, keyspace: keyspace, name: name}
}

func roleNamed(name string) resource { return resource{kind: syntax.RoleResource, name: name} }

// spelling returns the resource's name in system_auth, which is also how it is stored, and its name for people.
func (r resource) spelling() (key, shown string) {
	switch r.kind {
	case syntax.AllKeyspacesResource:
		return "data", "all keyspaces"
	case syntax.KeyspaceResource:
		return "data/" + r.keyspace, "keyspace " + r.keyspace
	case syntax.AllTablesResource:
		return "data/" + r.keyspace + "/*", "all tables in " + r.keyspace
	case syntax.TableResource:
		return "data/" + r.keyspace + "/" + r.name, "table " + r.keyspace + "." + r.name
	case syntax.AllRolesResource:
		return "roles", "all roles"
	case syntax.RoleResource:
		return "roles/" + r.name, "role " + r.name
	case syntax.AllFunctionsResource:
		return "functions", "all functions"
	case syntax.KeyspaceFunctionsResource:
		return "functions/" + r.keyspace, "all functions in " + r.keyspace
	case syntax.FunctionResource:
		return "functions/" + r.keyspace + "/" + r.name, "function " + r.keyspace + "." + cmp.Or(r.signature, r.name)
	case syntax.AllMBeansResource:
		return "mbean", "all mbeans"
	default:
		return "mbean/" + r.name, "mbean " + r.name
	}
}

func (r resource) key() string {
	key, _ := r.spelling()
	return key
}

func (r resource) String() string {
	_, shown := r.spelling()
	return "<" + shown + ">"
}

// resourceOf is the inverse of key.
func resourceOf(key string) resource {
	family, rest, isPart := strings.Cut(key, "/")
	var part resource
	switch keyspace, table, _ := strings.Cut(rest, "/"); {
	case family == "roles":
		part = roleNamed(rest)
	case family == "functions" && strings.HasSuffix(table, "]"):
		part = resource{kind: syntax.FunctionResource, keyspace: keyspace, name: table}
	case family == "functions":
		part = functionsIn(rest)
	case family == "mbean":
		part = resource{kind: syntax.MBeanResource, name: rest}
	case table == "":
		part = keyspaceNamed(keyspace)
	case table == "*":
		part = tablesIn(keyspace)
	default:
		part = tableNamed(keyspace, table)
	}
	if !isPart {
		part, _ = part.parent()
	}
	return part
}

func (r resource) parent() (resource, bool) {
	switch r.kind {
	case syntax.TableResource:
		return tablesIn(r.keyspace), true
	case syntax.AllTablesResource:
		return keyspaceNamed(r.keyspace), true
	case syntax.KeyspaceResource:
		return allKeyspaces(), true
	case syntax.RoleResource:
		return allRoles(), true
	case syntax.FunctionResource:
		return functionsIn(r.keyspace), true
	case syntax.KeyspaceFunctionsResource:
		return resource{kind: syntax.AllFunctionsResource}, true
	case syntax.MBeanResource:
		return resource{kind: syntax.AllMBeansResource}, true
	default:
		return r, false
	}
}

// lineage returns the keys on which a grant holds for the resource. As in Cassandra, ALL KEYSPACES leaves out the
// system's own, or whoever may read all data could read the hashes of passwords.
func (r resource) lineage() []string {
	keys := r.ancestry()
	if r.isIn(storedSystemKeyspaces) || r.isIn(virtualKeyspaces) {
		return keys[:len(keys)-1]
	}
	return keys
}

var (
	storedSystemKeyspaces = []string{"system", "system_schema", "system_auth", "system_traces", "system_distributed"}
	virtualKeyspaces      = []string{"system_views", "system_virtual_schema"}
)

// isIn reports whether the resource is the data, or a part of the data, of one of the keyspaces.
func (r resource) isIn(keyspaces []string) bool {
	return r.kind <= syntax.TableResource && slices.Contains(keyspaces, r.keyspace)
}

// ancestry returns the keys of the resource and of all that contain it.
func (r resource) ancestry() []string {
	var keys []string
	for more := true; more; r, more = r.parent() {
		keys = append(keys, r.key())
	}
	return keys
}

func (r resource) existsIn(state *meta.State) bool {
	switch r.kind {
	case syntax.KeyspaceResource, syntax.AllTablesResource, syntax.KeyspaceFunctionsResource:
		return state.Schema[r.keyspace] != nil
	case syntax.TableResource:
		return state.Schema.Table(r.keyspace, r.name) != nil
	case syntax.FunctionResource:
		return r.functionIn(state.Schema) != nil
	case syntax.RoleResource:
		return state.Roles[r.name] != nil
	case syntax.MBeanResource:
		return isCassandraBean(r.name)
	default:
		return true
	}
}

// isCassandraBean judges by the domain alone. There is no JMX here: such grants are kept so that scripts written for
// Cassandra run.
func isCassandraBean(name string) bool {
	domain, _, _ := strings.Cut(name, ":")
	return strings.ContainsAny(domain, "*?") || slices.ContainsFunc(
		[]string{"org.apache.cassandra.", "java.", "jdk.management.", "com.sun.management", "JMImplementation"},
		func(prefix string) bool { return strings.HasPrefix(domain, prefix) })
}

// isPublic tells the tables that every role may read, since drivers do.
func isPublic(table *schema.Table) bool {
	switch table.Keyspace {
	case "system":
		return slices.Contains([]string{"local", "peers", "peers_v2", "size_estimates", "table_estimates"}, table.Name)
	case "system_schema", "system_virtual_schema", "system_traces":
		return true
	default:
		return false
	}
}
