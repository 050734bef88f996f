package syntax

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/cassd/cassd/internal/failure"
)

func (p *parser) grant() Statement {
	if role, ok := p.roleBefore("to"); ok {
		return &GrantRole{Role: role, Grantee: p.roleName()}
	}
	return &GrantPermission{p.permissionChange("to")}
}

func (p *parser) revoke() Statement {
	if role, ok := p.roleBefore("from"); ok {
		return &RevokeRole{Role: role, Grantee: p.roleName()}
	}
	return &RevokePermission{p.permissionChange("from")}
}

// roleBefore reads a role and the preposition after it. A role may be called "all" or "unmask".
func (p *parser) roleBefore(preposition string) (string, bool) {
	p.want(RoleSlot)
	willFollow := p.token.spelling == "" && !p.isCursor(p.token) && p.isCursor(p.peek())
	if p.token.kind == reservedWord || p.peek().spelling != preposition && !willFollow {
		return "", false
	}
	role := p.roleName()
	p.expect(preposition)
	return role, true
}

func (p *parser) permissionChange(preposition string) PermissionChange {
	requested := p.permissions()
	p.expect("on")
	change := PermissionChange{Resource: p.resource()}
	p.expect(preposition)
	change.Role = p.roleName()
	change.Permissions = among(change.Resource.Kind.Permissions(), requested)
	if len(change.Permissions) == 0 {
		p.refusef("Resource type %s does not support any of the requested permissions", change.Resource.Kind.family())
	}
	return change
}

func (k ResourceKind) family() string {
	switch {
	case k <= TableResource:
		return "DataResource"
	case k <= RoleResource:
		return "RoleResource"
	case k <= FunctionResource:
		return "FunctionResource"
	}
	return "JMXResource"
}

// among keeps the candidates that were requested, in the candidates' order.
func among(candidates, requested []Permission) []Permission {
	return slices.DeleteFunc(candidates, func(c Permission) bool { return !slices.Contains(requested, c) })
}

func (p *parser) list() Statement {
	switch {
	case p.accept("users"):
		return &ListUsers{}
	case p.accept("roles"):
		return &ListRoles{Of: p.ofRole(), NoRecursive: p.accept("norecursive")}
	}
	s := &ListPermissions{Permissions: p.permissions()}
	if p.accept("on") {
		s.Resource = new(p.resource())
	}
	s.Of, s.NoRecursive = p.ofRole(), p.accept("norecursive")
	return s
}

func (p *parser) ofRole() string {
	if !p.accept("of") {
		return ""
	}
	return p.roleName()
}

func (p *parser) permissions() []Permission {
	all := []Permission{
		PermissionCreate, PermissionAlter, PermissionDrop, PermissionSelect, PermissionModify, PermissionAuthorize,
		PermissionDescribe, PermissionExecute, PermissionUnmask, PermissionSelectMasked,
	}
	if p.accept("all") {
		p.accept("permissions")
		return all
	}
	requested := separated(p, ",", func() Permission {
		permission := Permission(strings.ToUpper(p.token.spelling))
		if !slices.Contains(all, permission) {
			for _, known := range all {
				p.offer(strings.ToLower(string(known)))
			}
			p.unexpected()
		}
		p.advance()
		p.accept("permission")
		return permission
	})
	return among(all, requested)
}

func (p *parser) resource() Resource {
	switch {
	case p.acceptPair("all", "keyspaces"):
		return Resource{Kind: AllKeyspacesResource}
	case p.acceptPair("all", "roles"):
		return Resource{Kind: AllRolesResource}
	case p.acceptPair("all", "mbeans"):
		return Resource{Kind: AllMBeansResource}
	case p.acceptPair("all", "tables"):
		p.expect("in", "keyspace")
		return Resource{Kind: AllTablesResource, Keyspace: p.keyspaceName()}
	case p.acceptPair("all", "functions"):
		if p.acceptPhrase("in", "keyspace") {
			return Resource{Kind: KeyspaceFunctionsResource, Keyspace: p.keyspaceName()}
		}
		return Resource{Kind: AllFunctionsResource}
	case p.accept("keyspace"):
		return Resource{Kind: KeyspaceResource, Keyspace: p.keyspaceName()}
	case p.acceptBeforeName("role"):
		return Resource{Kind: RoleResource, Name: p.roleName()}
	case p.acceptBeforeName("function"):
		name, parameters := p.functionName(), p.parameterTypes()
		if name.Keyspace == "" {
			p.stop(failure.Invalidf("In this context function name must be explictly qualified by a keyspace"))
		}
		return Resource{Kind: FunctionResource, Keyspace: name.Keyspace, Name: name.Name, Parameters: parameters}
	case p.acceptBeforeName("mbean"):
		return Resource{Kind: MBeanResource, Name: p.beanName(false)}
	case p.acceptBeforeName("mbeans"):
		return Resource{Kind: MBeanResource, Name: p.beanName(true)}
	}
	p.accept("table")
	table := p.tableName()
	return Resource{Kind: TableResource, Keyspace: table.Keyspace, Name: table.Name}
}

// beanNamePattern matches a JMX object name: a domain, then key=value pairs, among which may be a wildcard.
var beanNamePattern = sync.OnceValue(func() *regexp.Regexp {
	const item = `(\*|[^:,=*?\n]+=("([^"\\\n]|\\["\\n*?])*"|[^:,="\n]*))`
	return regexp.MustCompile(`^[^:\n]*:` + item + `(,` + item + `)*$`)
})

func (p *parser) beanName(plural bool) string {
	name := p.stringLiteral()
	switch {
	case name == "":
		p.refusef("Empty JMX object name supplied")
	case name == "*:*":
		p.refusef("Please use ALL MBEANS instead of wildcard pattern")
	case !beanNamePattern().MatchString(name):
		p.refusef("%s is not a valid JMX object name", p.echo(name))
	case plural && !strings.ContainsAny(name, "*?"):
		p.refusef("Plural form used, but non-pattern JMX object name specified (%s)", p.echo(name))
	}
	return name
}
