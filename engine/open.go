package engine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/cassd/cassd/engine/internal/bigwrites"
	"github.com/cassd/cassd/engine/internal/failstop"
	"github.com/cassd/cassd/engine/internal/layout"
	"github.com/cassd/cassd/engine/internal/lazysync"
	"github.com/cassd/cassd/engine/internal/record"
	"github.com/cassd/cassd/engine/internal/watermark"
)

const fsyncPeriod = time.Second

func (s *Store) pebbleDir() string { return s.files.PathJoin(s.dir, "pebble") }

func (s *Store) openPebble() error {
	files, dir := cmp.Or(s.config.fs, vfs.Default), s.config.Dir
	if s.config.Memory {
		files, dir = cmp.Or(s.config.Disk, NewDisk()).files, "memory"
	}
	s.files, s.dir = files, dir
	if err := makeDurableDir(files, dir); err != nil {
		return fmt.Errorf("cannot create the data folder %s: %w", dir, err)
	}
	if err := s.checkFormat(files, dir); err != nil {
		return err
	}
	if err := files.MkdirAll(s.pebbleDir(), 0o750); err != nil {
		return fmt.Errorf("cannot write to the data folder %s: %w", dir, err)
	}
	lock, err := pebble.LockDirectory(s.pebbleDir(), files)
	if _, isFileError := errors.AsType[*fs.PathError](err); isFileError {
		return fmt.Errorf("cannot write to the data folder %s: %w", dir, err)
	} else if err != nil {
		return fmt.Errorf("the data folder %s is locked by another cassd: %w", dir, err)
	}
	if err := cmp.Or(raiseFormat(files, dir), s.beginAfresh()); err != nil {
		return errors.Join(fmt.Errorf("cannot write to the data folder %s: %w", dir, err), lock.Close())
	}
	if err := s.startPebble(files, s.pebbleDir(), lock); err != nil {
		return errors.Join(fmt.Errorf("cannot open the store in %s: %w", dir, nameCorruption(err)), lock.Close())
	}
	return nil
}

func (s *Store) startPebble(files vfs.FS, dir string, lock *pebble.Lock) (err error) {
	if err := checkSeals(files, dir, files.Remove); err != nil {
		return err
	}
	if err := watermark.Check(files, dir, files.Remove); err != nil {
		return err
	}
	options := s.pebbleOptions()
	s.logs.FS, options.FS = watermark.Wrap(files, dir), &s.logs
	if !s.config.SyncEveryCommit {
		s.lazyLog = lazysync.Wrap(&s.logs, dir, fsyncPeriod)
		options.FS = s.lazyLog
	}
	options.FS, options.Lock = failstop.Wrap(bigwrites.Wrap(options.FS), dir, &s.fault), lock
	options.EventListener = s.eventListener()
	s.db, err = pebble.Open(dir, options)
	if err != nil {
		return cmp.Or(s.Fault(), err)
	}
	if fault := s.Fault(); fault != nil {
		return errors.Join(fault, s.db.Close())
	}
	s.dirLock = lock
	return nil
}

// makeDurableDir makes a folder and its missing parents, and syncs each new entry, so that a power cut cannot lose it.
func makeDurableDir(files vfs.FS, dir string) error {
	parent := files.PathDir(dir)
	if _, err := files.Stat(dir); !errors.Is(err, fs.ErrNotExist) || parent == dir {
		return err
	}
	if err := cmp.Or(makeDurableDir(files, parent), files.MkdirAll(dir, 0o750)); err != nil {
		return err
	}
	return syncDir(files, parent)
}

func syncDir(files vfs.FS, dir string) error {
	handle, err := files.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(handle.Sync(), handle.Close())
}

// createEmpty makes a file that says all that it has to by its name.
func createEmpty(files vfs.FS, path string) error {
	file, err := files.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return file.Close()
}

func (s *Store) pebbleOptions() *pebble.Options {
	config := s.config
	options := &pebble.Options{
		Comparer: layout.Comparer(),
		Merger:   record.Merger(),
		// The format can be raised later, never lowered, and lazysync is unsafe above this one.
		FormatMajorVersion: pebble.FormatColumnarBlocks,
		Logger:             pebbleLogger{config.Logger, &s.fault},
		DisableWAL:         config.Memory,
		// Memtables are charged to the cache, so it must be several of them large.
		CacheSize:                   config.CacheBytes - config.CacheBytes/rowCacheShare,
		MemTableSize:                uint64(min(max(config.CacheBytes/8, 256<<10), 64<<20)),
		MemTableStopWritesThreshold: stalledMemtables,
		// Tokens scatter every flush over the whole table, so each compaction rewrites a level: make them few and large.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 24,
		LBaseMaxBytes:         max(config.CacheBytes, 64<<20),
		BytesPerSync:          16 << 20,
		// Range deletions left in a memtable slow the first read after each new one.
		FlushDelayDeleteRange: 100 * time.Millisecond,
	}
	if config.Memory {
		options.MaxManifestFileSize = 1 << 20 // it would grow to 128 MiB, which the limit on data does not count
	}
	// A file's index in one block saves a step in each read, but the block must stay small beside the cache.
	options.TargetFileSizes[0] = min(max(config.CacheBytes/32, 2<<20), 8<<20)
	options.Levels[0].IndexBlockSize = int(min(max(config.CacheBytes/1024, 4<<10), 256<<10))
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.Experimental.EnableColumnarBlocks = func() bool { return true }
	// Pebble would take a partition's later rows for old versions of its first, and move them out of the way.
	options.Experimental.SpanPolicyFunc = func([]byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{DisableValueSeparationBySuffix: true}, nil, nil
	}
	return options
}

// pebbleLogger keeps Pebble from ending the process, which may be somebody's test run.
type pebbleLogger struct {
	logger *slog.Logger
	fault  *failstop.Fault
}

func (l pebbleLogger) Infof(format string, args ...any) {
	l.logger.Debug("storage", "detail", fmt.Sprintf(format, args...))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.logger.Error("storage error", "detail", fmt.Sprintf(format, args...))
}

// Fatalf must not return. The error becomes the store's fault, and the panic fails the request that met it.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	err := l.fault.Keep(fmt.Errorf(format, args...))
	l.Errorf(format, args...)
	panic(err)
}
