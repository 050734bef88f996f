package config

import (
	"crypto/tls"
	"slices"
)

// restrictions narrow what a TLS handshake may agree on. The zero value leaves Go's choices, from TLS 1.2 up. They never
// widen those: a list that names only what is weaker, or what Go lacks, has no effect.
type restrictions struct {
	minVersion, maxVersion uint16
	suites                 []uint16 // of TLS 1.2; Go does not let those of TLS 1.3 be chosen
}

func (r *reader) readRestrictions() (t restrictions) {
	protocols := splitList(r.text(encryption + "accepted_protocols"))
	if named := r.text(encryption + "protocol"); named != "" && named != "TLS" {
		protocols = append(protocols, named)
	}
	allows12, allows13 := slices.Contains(protocols, "TLSv1.2"), slices.Contains(protocols, "TLSv1.3")
	if !allows12 && !allows13 {
		allows12, allows13 = true, true
		if len(protocols) > 0 {
			r.noEffect = append(r.noEffect, encryption+"accepted_protocols")
		}
	}

	names, names13 := splitList(r.text(encryption+"cipher_suites")), false
	for _, suite := range tls.CipherSuites() {
		switch {
		case !slices.Contains(names, suite.Name):
		case slices.Contains(suite.SupportedVersions, tls.VersionTLS13):
			names13 = true
		default:
			t.suites = append(t.suites, suite.ID)
		}
	}
	if usable12, usable13 := allows12 && t.suites != nil, allows13 && names13; usable12 || usable13 {
		allows12, allows13 = usable12, usable13
	} else if len(names) > 0 {
		r.noEffect = append(r.noEffect, encryption+"cipher_suites")
	}

	if !allows12 {
		t.minVersion = tls.VersionTLS13
	}
	if !allows13 {
		t.maxVersion = tls.VersionTLS12
	}
	return t
}

func (t restrictions) apply(config *tls.Config) {
	config.MinVersion, config.MaxVersion, config.CipherSuites = max(t.minVersion, tls.VersionTLS12), t.maxVersion, t.suites
}
