package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/cobra"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/compat/image"
	"github.com/cassd/cassd/server/node"
)

// healthCommand is the image's HEALTHCHECK, which every container of the image inherits, whatever it runs.
func healthCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "health",
		Short:  "Fail if this container has started a server that will not answer queries",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			status, err := image.ThisContainer().Ask()
			verdict := "ok"
			switch {
			case errors.Is(err, image.ErrNoServer):
				verdict += ": " + err.Error()
			case err != nil:
				return err
			case status.Trouble != "":
				return errors.New(status.Trouble)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), verdict)
			return err
		},
	}
}

// reporter keeps the container's health check and tools informed of its server. Outside the image it does nothing.
type reporter struct{ beacon *image.Beacon }

func newReporter() reporter {
	if !isInImage() {
		return reporter{}
	}
	r := reporter{image.ThisContainer().NewBeacon()}
	r.starting(new(node.Config))
	return r
}

// starting tells of the ports that the server is going to open, so that a tool which is tried in a loop reaches no other.
func (r reporter) starting(planned *node.Config) {
	status := image.Status{CQL: planned.Listen, Trouble: "the server is starting"}
	if planned.Admin.On {
		status.Admin = net.JoinHostPort(planned.Admin.Host, planned.Admin.Port)
	}
	r.show(func() image.Status { return status })
}

const (
	predecessorPatience = 10 * time.Second
	predecessorInterval = 50 * time.Millisecond
)

// awaitPredecessor gives a server of this container that has the planned port time to end. Wrappers signal their first server
// and start the next at once, which works for Cassandra because it takes longer to start than to stop.
func (r reporter) awaitPredecessor(ctx context.Context, planned *node.Config) {
	if !r.isPortTaken(planned.Listen) {
		return
	}
	planned.Logger.Info("Waiting for the container's other server to end", "address", planned.Listen, "at_most", predecessorPatience)
	ctx, cancel := context.WithTimeout(ctx, predecessorPatience)
	defer cancel()
	for isTaken := true; isTaken && ctx.Err() == nil; {
		isTaken = r.isPortTaken(planned.Listen)
		time.Sleep(predecessorInterval) // also after the last answer, since a process closes its files one by one
	}
}

func (r reporter) isPortTaken(address string) bool {
	if r.beacon == nil {
		return false
	}
	other, exists := r.beacon.Other()
	host, port := splitBound(address)
	otherHost, otherPort := splitBound(other.CQL)
	return exists && port != "" && port == otherPort && (host == otherHost || host == "" || otherHost == "")
}

func (r reporter) serving(n *node.Node) {
	r.show(func() image.Status { return image.Status{CQL: n.Addr(), Admin: n.AdminAddr(), Trouble: n.Trouble()} })
}

func (r reporter) show(status func() image.Status) {
	if r.beacon != nil {
		r.beacon.Show(status)
	}
}

// containerServer returns the zero status if this is no container of the image, or if it has no server that answers.
func containerServer() (status image.Status) {
	if isInImage() {
		status, _ = image.ThisContainer().Ask() // the tool then tries the usual port, and reports what it finds
	}
	return status
}

// splitBound splits an address that a server listens on. The host is empty if any will do, and the port if it is not known.
func splitBound(address string) (host, port string) {
	host, port, _ = net.SplitHostPort(address)
	if net.ParseIP(host).IsUnspecified() {
		host = ""
	}
	if port == "0" {
		port = ""
	}
	return host, port
}

// followServer returns where cqlsh should connect. The container's own server gives what the user has not chosen, but its
// port says nothing of another host's.
func followServer(host, port string, isHostChosen, isPortChosen bool) (string, string) {
	if isHostChosen && isPortChosen {
		return host, port
	}
	ownHost, ownPort := splitBound(containerServer().CQL)
	if !isHostChosen && ownHost != "" {
		host = ownHost
	}
	if isPortChosen || ownPort == "" || ownPort == port {
		return host, port
	}
	if isOwn, _ := config.IsThisNode(context.Background(), host, ownHost, net.DefaultResolver.LookupNetIP); isOwn {
		port = ownPort
	}
	return host, port
}
