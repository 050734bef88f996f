//go:build !linux

package image

import (
	"errors"
	"io/fs"
	"net"
)

// Become is for the image, which is Linux.
func (User) Become() error { return errors.ErrUnsupported }

// CanWrite is for the image, which is Linux.
func CanWrite(string) bool { return false }

func inodeOf(fs.FileInfo) inode { return inode{} }

func isInContainer(*net.UnixConn) bool { return false }
