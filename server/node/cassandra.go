package node

import (
	"log/slog"
	"strings"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/cql/auth"
	"github.com/cassd/cassd/frontend"
)

// Adopt takes those of Cassandra's settings that say how a node behaves. Its names, addresses, folder and encryption are
// left to the caller. With keepsAuth, so is whether clients log in, and then their permissions are checked too.
func (c *Config) Adopt(cassandra *config.Config, keepsAuth bool) {
	logins := cassandra.Logins
	c.Logins = auth.Options{User: logins.User, Password: logins.Password, ChecksDatacenters: logins.ChecksDatacenters}
	if !keepsAuth {
		c.Auth, c.Logins.AllowAll = logins.Required, logins.AllowAll
	}
	c.Tokens, c.TokenCount, c.Settings = cassandra.Tokens, cassandra.TokenCount, &cassandra.CQL
	c.StartsSuspended = cassandra.StartsSuspended
	c.Hints.Disabled, c.Hints.Window = cassandra.HintsDisabled, cassandra.HintWindow
	c.RequestTimeout, c.MaxRequestBytes = cassandra.RequestTimeout, cassandra.MaxRequestBytes
	clients := cassandra.Clients
	c.Admission = frontend.Admission{Max: clients.Max, MaxPerAddress: clients.MaxPerAddress, NewestProtocolOnly: clients.NewestProtocolOnly}
	c.Given = cassandra.Given
}

// LogUnhonoured names those of Cassandra's settings that do not do here what they do there.
func LogUnhonoured(logger *slog.Logger, cassandra *config.Config) {
	if len(cassandra.NoEffect) > 0 {
		logger.Info("These settings have no effect on cassd", "names", strings.Join(cassandra.NoEffect, ", "))
	}
	if len(cassandra.Lacking) > 0 {
		logger.Warn("cassd lacks what these settings ask for, and refuses any statement that needs it",
			"names", strings.Join(cassandra.Lacking, ", "))
	}
	for _, warning := range cassandra.Warnings {
		logger.Warn(warning)
	}
}
