package image

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// The health check and the commands of `docker exec` do not see what the entry point exported, and a read-only container
// may have nowhere to leave them a note. So the server answers them on an abstract Unix socket, which needs no file and
// is gone when the server is.

// Status is what a container's server says of itself.
type Status struct {
	// CQL and Admin are each HOST:PORT, or empty if that port is off or not yet known.
	CQL   string `json:"cql"`
	Admin string `json:"admin"`
	// Trouble says why the server will not answer queries.
	Trouble string `json:"trouble"`
}

const (
	beaconTimeout  = time.Second
	maxStatusBytes = 64 << 10
	acceptRest     = 100 * time.Millisecond
)

// Container names one run of one container. Several may share a network, and with it the names of abstract sockets.
type Container string

// ThisContainer tells the container by its root folder, and the run by when its first process started.
func ThisContainer() Container {
	var root inode
	if info, err := os.Stat("/"); err == nil {
		root = inodeOf(info)
	}
	// The start time is the twentieth field after the command's name. Without /proc, the root folder must do.
	stat, _ := os.ReadFile("/proc/1/stat")
	fields, started := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])), ""
	if len(fields) >= 20 {
		started = fields[19]
	}
	return Container(fmt.Sprintf("cassd-%d-%d-%s", root.device, root.number, started))
}

func (c Container) socket() *net.UnixAddr { return &net.UnixAddr{Net: "unix", Name: "@" + string(c)} }

// traces are where a server leaves an empty file, by which a server that has ended is told from none at all. Docker
// keeps /dev/shm writable in a read-only container.
func (c Container) traces() []string {
	return []string{filepath.Join("/dev/shm", "."+string(c)), filepath.Join("/tmp", "."+string(c))}
}

// Beacon answers for a container's server. If there are several, it is the first that answers.
type Beacon struct {
	container Container
	mutex     sync.Mutex
	status    func() Status
	isOpen    bool
}

// NewBeacon records that the container has started a server.
func (c Container) NewBeacon() *Beacon {
	for _, trace := range c.traces() {
		file, err := os.OpenFile(trace, os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil && file.Close() == nil || errors.Is(err, os.ErrExist) {
			break
		}
	}
	return &Beacon{container: c}
}

// Show answers with this status from now on, until the process ends.
func (b *Beacon) Show(status func() Status) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.status = status
	if b.isOpen {
		return
	}
	// A server that is being replaced may still have the socket, so each call tries again.
	if listener, err := net.ListenUnix("unix", b.container.socket()); err == nil {
		b.isOpen = true
		go b.answer(listener)
	}
}

// Other returns the status of the server that answers in this one's place, if there is one.
func (b *Beacon) Other() (status Status, exists bool) {
	b.mutex.Lock()
	isOpen := b.isOpen
	b.mutex.Unlock()
	if isOpen {
		return status, false
	}
	status, err := b.container.Ask()
	return status, err == nil
}

func (b *Beacon) answer(listener net.Listener) {
	for {
		caller, err := listener.Accept()
		if err != nil {
			time.Sleep(acceptRest)
			continue
		}
		b.mutex.Lock()
		status := b.status
		b.mutex.Unlock()
		// These fail only if the caller has gone.
		_ = caller.SetDeadline(time.Now().Add(beaconTimeout))
		_ = json.NewEncoder(caller).Encode(status())
		_ = caller.Close()
	}
}

// ErrNoServer says that a container has started no server.
var ErrNoServer = errors.New("this container has started no server")

// Ask returns the status of the container's server.
func (c Container) Ask() (status Status, err error) {
	socket, err := net.DialUnix("unix", nil, c.socket())
	if err != nil {
		for _, trace := range c.traces() {
			if _, err := os.Lstat(trace); err == nil {
				return status, errors.New("the server that this container started has ended")
			}
		}
		return status, ErrNoServer
	}
	defer func() { _ = socket.Close() }() // nothing was sent on it
	// On the host's network anybody can take the name, and cqlsh would send its password where they say.
	if !isInContainer(socket) {
		return status, errors.New("a process outside this container answers in the place of its server")
	}
	_ = socket.SetDeadline(time.Now().Add(beaconTimeout)) // on a socket that has failed, the read says so
	if err := json.NewDecoder(io.LimitReader(socket, maxStatusBytes)).Decode(&status); err != nil {
		return Status{}, fmt.Errorf("the server does not answer: %w", err)
	}
	return status, nil
}
