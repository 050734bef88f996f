package syntax

import "strings"

func (p *parser) roleName() string {
	if p.token.kind == stringToken {
		return p.take()
	}
	return p.objectName(RoleSlot)
}

func (p *parser) userName() string {
	p.want(RoleSlot)
	return p.verbatimName("user names and USER is deprecated, please use ROLE")
}

func (p *parser) identity() string { return p.verbatimName("identity") }

// verbatimName reads a word or a string, and keeps its letter case.
func (p *parser) verbatimName(what string) string {
	if p.token.kind == quotedName {
		p.refusef("Quoted strings are are not supported for %s", what) //nolint:dupword // Cassandra's own phrase
	}
	if p.token.kind != plainWord && p.token.kind != stringToken {
		p.want(NameSlot)
		p.unexpected()
	}
	return p.take()
}

func (p *parser) addIdentity() *AddIdentity {
	s := &AddIdentity{IfNotExists: p.ifNotExists(), Identity: p.identity()}
	p.expect("to", "role")
	p.want(RoleSlot)
	s.Role = p.identity()
	return s
}

func (p *parser) userOptions() RoleOptions {
	p.secret = true
	var options RoleOptions
	switch {
	case !p.accept("with"):
	case p.accept("password"):
		options.Password = new(p.stringLiteral())
	case p.acceptPhrase("hashed", "password"):
		options.HashedPassword = new(p.stringLiteral())
	default:
		p.unexpected()
	}
	if superuser := p.accept("superuser"); superuser || p.accept("nosuperuser") {
		options.Superuser = &superuser
	}
	return options
}

func (p *parser) roleOptions() RoleOptions {
	p.secret = true
	var options RoleOptions
	for more := p.accept("with"); more; more = p.accept("and") {
		p.roleOption(&options)
	}
	if options.Password != nil && options.HashedPassword != nil {
		p.refusef("Options 'password' and 'hashed password' are mutually exclusive")
	}
	return options
}

func (p *parser) roleOption(o *RoleOptions) {
	once := func(name string, isSet bool) {
		if isSet {
			p.refusef("Multiple definition for property '%s'", name)
		}
	}
	switch {
	case p.acceptPhrase("password", "="):
		once("PASSWORD", o.Password != nil)
		o.Password = new(p.stringLiteral())
	case p.acceptPhrase("hashed", "password", "="):
		once("HASHED_PASSWORD", o.HashedPassword != nil)
		o.HashedPassword = new(p.stringLiteral())
	case p.acceptPhrase("superuser", "="):
		once("SUPERUSER", o.Superuser != nil)
		o.Superuser = new(p.boolean())
	case p.acceptPhrase("login", "="):
		once("LOGIN", o.Login != nil)
		o.Login = new(p.boolean())
	case p.acceptPhrase("options", "="):
		once("OPTIONS", o.Options != nil)
		o.Options = p.propertyMap()
	case p.acceptPair("access", "to"):
		o.Datacenters = p.access(o.Datacenters, "datacenters", "DCs")
	case p.acceptPair("access", "from"):
		o.CIDRs = p.access(o.CIDRs, "cidrs", "CIDR Groups")
	default:
		p.unexpected()
	}
}

func (p *parser) boolean() bool {
	p.offer("true false")
	return strings.EqualFold(p.expectKind(booleanToken, "BOOLEAN"), "true")
}

// access adds one ACCESS option to the earlier ones of its kind.
func (p *parser) access(access *Access, word, noun string) *Access {
	if access == nil {
		access = &Access{}
	}
	if p.acceptPhrase("all", word) {
		access.All = true
		if access.Names != nil {
			p.refuseValue("IllegalArgumentException " + noun + " have already been set")
		}
		return access
	}
	p.expect(word)
	access.Names = append(access.Names, bracketed(p, "{", p.stringLiteral, "}")...)
	if access.All {
		p.refuseValue("IllegalArgumentException All has been set")
	}
	return access
}
