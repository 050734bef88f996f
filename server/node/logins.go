package node

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cassd/cassd/engine"
)

// Every member of a ring that has logins asks for them. A node without them learns of them in the handshake of the ring
// port, before anything else has crossed it, and starts again with them.

// A kind of logins, as nodes tell each other of it, is the list of what they check.
const checksPasswords, checksPermissions, checksDatacenters = "passwords", " permissions", " datacenters"

// loginsFile is in the data folder of a node that has taken its logins from its ring. It holds their kind, so that the
// node asks for them also when it starts while the others are down.
const loginsFile = "cassd-ring-logins"

// loginsError ends the run of a node that has met logins.
type loginsError struct{ kind string }

func (loginsError) Error() string { return "another node of the ring asks its clients to log in" }

func (c *Config) kindOfLogins() string {
	if !c.Auth {
		return ""
	}
	kind := checksPasswords
	if !c.Logins.AllowAll {
		kind += checksPermissions
	}
	if c.Logins.ChecksDatacenters {
		kind += checksDatacenters
	}
	return kind
}

// adoptLogins checks permissions unless the kind plainly says otherwise.
func (c *Config) adoptLogins(kind string) {
	c.Auth = true
	c.Logins.AllowAll = kind == checksPasswords || kind == checksPasswords+checksDatacenters
	c.Logins.ChecksDatacenters = strings.Contains(kind, checksDatacenters)
	// The other node may have a better first password than the default one.
	c.Logins.LeavesFirstRole = c.Logins.Password == ""
}

// recallLogins turns on the logins that an earlier run has taken from the ring, or prepares for taking them in this one.
func (c *Config) recallLogins() error {
	if c.Auth || c.Proxy != nil {
		return nil
	}
	if c.Memory {
		if c.Disk == nil && c.Ring.IsGuarded() {
			c.Disk = engine.NewDisk() // which outlasts a start with logins
		}
		return nil
	}
	path := filepath.Join(c.Dir, loginsFile)
	if !exists(path) {
		return nil
	}
	kind, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	c.Logger.Info("Clients must log in, because this node's ring has logins", "recorded_in", path)
	c.adoptLogins(string(kind))
	return nil
}

// followLogins prepares the next start for the logins of another node.
func (c *Config) followLogins(kind string) error {
	c.Logger.Info("Starting again with logins, because another node of the ring has them")
	c.adoptLogins(kind)
	if c.Memory {
		return nil
	}
	file, err := os.Create(filepath.Join(c.Dir, loginsFile))
	if err == nil {
		_, err = file.WriteString(c.kindOfLogins())
		err = errors.Join(err, file.Sync(), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot record that the ring has logins: %w", err)
	}
	return nil
}
