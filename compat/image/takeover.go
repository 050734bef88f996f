package image

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cassd/cassd/engine"
)

// Root does all of this in folders that other users can write to, so it follows no symbolic link, not even on the way to
// a folder, and gives away no file that also has a name elsewhere. Nothing here reports a failure: a volume that cannot
// be taken over may well work as it is, and if it does not, the server says so when it opens its store.

// TakeOverStore gives the user a store's folder, which it makes if need be. It leaves alone a folder with Cassandra's
// files, and one outside the image's own that holds something other than a store.
func (u User) TakeOverStore(folder string) {
	root, err := openFolder(folder, &u)
	if err != nil {
		return
	}
	defer closeFolder(root)
	entries, err := fs.ReadDir(root.FS(), ".")
	hasStore := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), "cassd-format-") })
	isInUse := slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" })
	isImages := folder == DataFolder || folder == BitnamiDataFolder
	if err != nil || !hasStore && (isInUse && !isImages || engine.RefuseCassandraFiles(folder) != nil) {
		return
	}
	u.takeOver(root, u.lacksOwnership)
	switch folder {
	case DataFolder:
		u.takeFolder(Volume, u.lacksOwnership)
	case BitnamiDataFolder: // other services may share that volume
		u.takeFolder(bitnamiVolume, u.cannotRead)
		u.takeFolder(path.Dir(BitnamiDataFolder), u.cannotRead)
	}
}

// TakeOver gives the user a folder and all that is in it.
func (u User) TakeOver(folder string) { u.takeOverPath(folder, u.lacksOwnership) }

// TakeOverUnreadable gives the user only those files in a folder that it could not read otherwise, such as a private key.
func (u User) TakeOverUnreadable(folder string) { u.takeOverPath(folder, u.cannotRead) }

func (u User) takeOverPath(folder string, isWanted func(fs.FileInfo) bool) {
	if root, err := openFolder(folder, nil); err == nil {
		u.takeOver(root, isWanted)
		closeFolder(root)
	}
}

func (u User) lacksOwnership(file fs.FileInfo) bool { return inodeOf(file).uid != u.UID }

func (u User) cannotRead(file fs.FileInfo) bool {
	needed := fs.FileMode(0o4)
	if file.IsDir() {
		needed = 0o5
	}
	if inodeOf(file).gid == u.GID {
		needed <<= 3
	}
	return u.lacksOwnership(file) && file.Mode()&needed != needed
}

func (u User) takeFolder(folder string, isWanted func(fs.FileInfo) bool) {
	root, err := openFolder(folder, nil)
	if err != nil {
		return
	}
	defer closeFolder(root)
	if info, err := root.Stat("."); err == nil && isWanted(info) {
		_ = root.Lchown(".", u.UID, u.GID)
	}
}

func (u User) takeOver(root *os.Root, isWanted func(fs.FileInfo) bool) {
	namesSeen := map[inode]uint64{} // a snapshot's files are further names of the store's
	var folders []string
	_ = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, _ error) error {
		info, err := root.Lstat(name)
		switch {
		case err != nil || !isWanted(info):
		case info.IsDir():
			folders = append(folders, name)
		case info.Mode().IsRegular():
			file := inodeOf(info)
			namesSeen[file]++
			if namesSeen[file] == file.links {
				_ = root.Lchown(name, u.UID, u.GID)
			}
		}
		return nil //nolint:nilerr // the other files are still worth taking
	})
	// The innermost go first, since root may lack the capability to enter a folder that is no longer its own.
	for _, name := range slices.Backward(folders) {
		_ = root.Lchown(name, u.UID, u.GID)
	}
}

// inode is a file, whatever its name.
type inode struct {
	device, number, links uint64
	uid, gid              int
}

// openFolder opens an absolute path that has no symbolic link in it. If there is an owner, missing folders are made for it.
func openFolder(folder string, owner *User) (*os.Root, error) {
	if !path.IsAbs(folder) || path.Clean(folder) == "/" {
		return nil, fs.ErrInvalid
	}
	root, err := os.OpenRoot("/")
	for name := range strings.SplitSeq(path.Clean(folder)[1:], "/") {
		if err != nil {
			return nil, err
		}
		parent := root
		root, err = openChild(parent, name, owner)
		closeFolder(parent)
	}
	return root, err
}

func openChild(parent *os.Root, name string, owner *User) (*os.Root, error) {
	if owner != nil && parent.Mkdir(name, 0o755) == nil {
		if err := parent.Lchown(name, owner.UID, owner.GID); err != nil {
			return nil, errors.Join(err, parent.Remove(name)) // the server may be able to make it for itself
		}
	}
	named, err := parent.Lstat(name)
	if err != nil {
		return nil, err
	}
	child, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	if opened, err := child.Stat("."); err != nil || !os.SameFile(named, opened) {
		closeFolder(child)
		return nil, fs.ErrInvalid
	}
	return child, nil
}

func closeFolder(root *os.Root) { _ = root.Close() } // nothing is buffered in it
