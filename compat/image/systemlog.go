package image

import (
	"errors"
	"os"
	"sync"
)

const (
	logName = "system.log"
	// maxLogBytes bounds system.log, and so the one earlier file that is kept beside it.
	maxLogBytes = 10 << 20
)

// SystemLog is the file system.log. When it is full it becomes system.log.1. It is safe for concurrent use.
type SystemLog struct {
	mutex    sync.Mutex
	folder   *os.Root
	file     *os.File
	maxBytes int64
}

// OpenSystemLog appends to the log in a folder. It follows no link out of the folder.
func OpenSystemLog(folder string) (*SystemLog, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	log := &SystemLog{folder: root, maxBytes: maxLogBytes}
	if err := log.open(); err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return log, nil
}

func (l *SystemLog) open() (err error) {
	l.file, err = l.folder.OpenFile(logName, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	return err
}

// Write keeps a line whole. It asks for the file's size each time, since scripts empty the file between starts of a server.
func (l *SystemLog) Write(line []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	info, err := l.file.Stat()
	if err == nil && info.Size()+int64(len(line)) > l.maxBytes {
		err = l.rotate()
	}
	if err != nil {
		return 0, err
	}
	return l.file.Write(line)
}

func (l *SystemLog) rotate() error {
	if l.folder.Rename(logName, logName+".1") != nil { // as for a file that is mounted by itself
		return l.file.Truncate(0)
	}
	return errors.Join(l.file.Close(), l.open())
}

// Close closes the file.
func (l *SystemLog) Close() error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return errors.Join(l.file.Close(), l.folder.Close())
}
