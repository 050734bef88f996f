package image

import (
	"errors"
	"io/fs"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// Become makes the process, which is root's, the user's for good.
func (u User) Become() error {
	if err := syscall.Setgroups(addedGroups()); err != nil {
		return err
	}
	if err := syscall.Setgid(u.GID); err != nil {
		return err
	}
	return syscall.Setuid(u.UID)
}

// CanWrite reports whether this process may make files in a folder.
func CanWrite(folder string) bool { return unix.Access(folder, unix.W_OK|unix.X_OK) == nil }

func inodeOf(file fs.FileInfo) inode {
	stat := file.Sys().(*syscall.Stat_t)
	links := uint64(stat.Nlink) //nolint:unconvert // it has 32 bits on arm64
	return inode{device: stat.Dev, number: stat.Ino, links: links, uid: int(stat.Uid), gid: int(stat.Gid)}
}

// isInContainer reports whether the other end of a socket is a process that this one can see. The kernel gives any other as 0.
func isInContainer(socket *net.UnixConn) bool {
	raw, err := socket.SyscallConn()
	if err != nil {
		return false
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) { peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED) })
	return errors.Join(controlErr, err) == nil && peer.Pid != 0
}
