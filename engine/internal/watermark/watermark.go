// Package watermark is a file system that records how much of Pebble's newest log and manifest has reached the disk.
// It is a part of the server, not a supported API.
//
// After a crash Pebble takes a bad record in either for a write that was cut short, and drops all that follows without a
// word. But no crash changes what has been synced, so a difference below the mark is damage. A mark is written after its
// sync and needs none of its own: any version of it that survives is true, and a torn one is ignored.
package watermark

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const logMark, manifestMark = "cassd-synced-log", "cassd-synced-manifest"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// mark says that the first bytes of a file have that checksum. It is stored as a line of text, with decimal numbers:
//
//	| file's name | length | CRC-32C of those bytes | CRC-32C of the line so far |
type mark struct {
	file   string
	length int64
	sum    uint32
}

// encode returns a line that ends in its own checksum.
func (m mark) encode() []byte {
	line := fmt.Appendf(nil, "%s %d %d ", m.file, m.length, m.sum)
	return fmt.Appendf(line, "%d\n", crc32.Checksum(line, castagnoli))
}

func decode(content []byte) (m mark, isWhole bool) {
	_, err := fmt.Sscanf(string(content), "%s %d %d", &m.file, &m.length, &m.sum)
	return m, err == nil && bytes.HasPrefix(content, m.encode())
}

// Check compares the files in dir with their marks, and then gives each mark's path to done. The marks must be removed
// before Pebble writes, for it may use a file's number again.
func Check(files vfs.FS, dir string, done func(path string) error) error {
	for _, name := range []string{logMark, manifestMark} {
		path := files.PathJoin(dir, name)
		file, err := files.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(file)
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
		if m, isWhole := decode(content); isWhole {
			if err := m.check(files, files.PathJoin(dir, m.file), path); err != nil {
				return err
			}
		}
		if err := done(path); err != nil {
			return err
		}
	}
	return nil
}

// check passes a file that is missing or short. Pebble may have finished with it, or it was copied while it still grew.
func (m mark) check(files vfs.FS, path, markPath string) error {
	file, err := files.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	sum := crc32.New(castagnoli)
	length, err := io.Copy(sum, io.LimitReader(file, m.length))
	if err := errors.Join(err, file.Close()); err != nil || length < m.length || sum.Sum32() == m.sum {
		return err
	}
	return fmt.Errorf("the file %s is damaged: it has changed since it reached the disk. Restore a snapshot, "+
		"or remove %s to start without the writes from the damage on", path, markPath)
}

// Wrap returns a file system that keeps the marks of the store in dir.
func Wrap(inner vfs.FS, dir string) vfs.FS { return &fileSystem{inner, dir} }

type fileSystem struct {
	vfs.FS
	dir string
}

func (f *fileSystem) Unwrap() vfs.FS { return f.FS }

func (f *fileSystem) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.Create(name, category)
	return f.watch(name, file), err
}

func (f *fileSystem) ReuseForWrite(old, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := f.FS.ReuseForWrite(old, name, category)
	return f.watch(name, file), err
}

func (f *fileSystem) watch(name string, file vfs.File) vfs.File {
	base, markName := f.PathBase(name), logMark
	switch {
	case file == nil || f.PathDir(name) != f.dir:
		return file
	case strings.HasPrefix(base, "MANIFEST-"):
		markName = manifestMark
	case !strings.HasSuffix(base, ".log"):
		return file
	}
	return &journal{File: file, files: f.FS, markPath: f.PathJoin(f.dir, markName), written: mark{file: base}}
}

// journal is a file that is only appended to. A sync may run beside a write, but not beside another sync or Close.
type journal struct {
	vfs.File
	files    vfs.FS
	markPath string
	markFile vfs.File // nil until the first sync

	mutex   sync.Mutex
	written mark
}

func (j *journal) Write(p []byte) (int, error) {
	sum := crc32.Update(j.progress().sum, castagnoli, p) // Write may change p
	n, err := j.File.Write(p)
	if err == nil {
		j.mutex.Lock()
		j.written.length, j.written.sum = j.written.length+int64(n), sum
		j.mutex.Unlock()
	}
	return n, err
}

func (j *journal) progress() mark {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.written
}

func (j *journal) Sync() error     { return j.markAfter(j.File.Sync) }
func (j *journal) SyncData() error { return j.markAfter(j.File.SyncData) }

func (j *journal) markAfter(syncFile func() error) error {
	reached := j.progress()
	if err := syncFile(); err != nil {
		return err
	}
	if j.markFile == nil {
		created, err := j.files.Create(j.markPath, vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		j.markFile = created
	}
	_, err := j.markFile.WriteAt(reached.encode(), 0)
	return err
}

func (j *journal) Close() error {
	if j.markFile == nil {
		return j.File.Close()
	}
	return errors.Join(j.File.Close(), j.markFile.Close())
}
