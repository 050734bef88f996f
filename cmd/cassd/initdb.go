package main

import (
	"cmp"
	"context"
	"net"
	"os"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/server/initdb"
	"github.com/cassd/cassd/server/node"
)

// pendingAddress names the variable that tells an init script's cqlsh which port is not open yet.
const pendingAddress = "CASSD_INITIALIZING"

// planInit sets Init, if there is anything to fill a new store with.
func (o *serverOptions) planInit(ctx context.Context, cassandra *config.Config) (err error) {
	job := &initdb.Job{
		StatementsName: "CASSANDRA_STARTUP_CQL", Statements: cassandra.StartupCQL,
		Environment: append(os.Environ(), pendingAddress+"="+o.Listen), Output: o.output,
		User: o.Logins.User, Password: o.Logins.Password, Logger: o.Logger, KillsDescendants: o.exitsWithStdin,
		SpareFolders: []string{"/dev/shm", cmp.Or(o.Dir, ".")},
	}
	if o.initPath != "" && !cassandra.SkipInitScripts {
		job.Scripts, err = initdb.Find(o.initPath, o.Logger)
		if err := cmp.Or(err, refuseScriptsAsRoot(job.Scripts)); err != nil {
			return err
		}
	}
	if job.Statements == "" && len(job.Scripts) == 0 {
		return nil
	}
	o.Init = func(private *node.Node) error { return job.Run(ctx, private) }
	job.Program, err = os.Executable()
	return err
}

// initAddress returns where cqlsh should connect. Init scripts written for other images name the node's own port, as
// in `cqlsh localhost 9042`, and often wait for it in a loop that would never end: they are sent to the private one.
func initAddress(host, port string) (string, string) {
	bound, pending, err := net.SplitHostPort(os.Getenv(pendingAddress))
	if err != nil || port != pending && port != os.Getenv("CQLSH_PORT") {
		return host, port
	}
	if own, _ := config.IsThisNode(context.Background(), host, bound, net.DefaultResolver.LookupNetIP); !own {
		return host, port
	}
	return os.Getenv("CQLSH_HOST"), os.Getenv("CQLSH_PORT")
}
