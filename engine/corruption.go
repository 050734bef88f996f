package engine

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// nameCorruption gives an error that comes of a failed checksum the file's path.
func nameCorruption(err error) error {
	if err == nil {
		return nil
	}
	if damage := pebble.ExtractDataCorruptionInfo(err); damage != nil {
		return fmt.Errorf("the file %s is damaged: %w", damage.Path, err)
	}
	return err
}

// eventListener logs each damaged file, and the store's fault, once. Pebble would end the process for the first, and repeat the
// second at each attempt.
func (s *Store) eventListener() *pebble.EventListener {
	logger := s.config.Logger
	var damaged sync.Map
	var stopping sync.Once
	return &pebble.EventListener{
		DataCorruption: func(info pebble.DataCorruptionInfo) {
			if _, isKnown := damaged.LoadOrStore(info.Path, true); !isKnown {
				logger.Error("A file is damaged, and reads that need it will fail", "file", info.Path, "error", info.Details.Error())
			}
		},
		// A compaction that meets damage can never succeed, and writers would end up waiting for it for ever.
		CompactionEnd: func(info pebble.CompactionInfo) {
			if pebble.IsCorruptionError(info.Err) {
				_ = s.fault.Keep(nameCorruption(info.Err))
			}
		},
		BackgroundError: func(err error) {
			if refusal := s.refusal(); refusal != nil {
				stopping.Do(func() { logger.Error("Storage has failed", "error", refusal) })
			} else if !pebble.IsCorruptionError(err) {
				logger.Error("Storage's background work failed", "error", err.Error())
			}
		},
	}
}

// Pebble takes a bad record in its manifest for the end of a torn write, and would open an older state without a word. So
// a clean stop, like a snapshot, leaves an empty file whose name holds the manifest's name and checksum. No later start
// appends to that manifest.
const sealPrefix = "cassd-seal."

func sealOf(files vfs.FS, dir, manifest string) (string, error) {
	file, err := files.Open(files.PathJoin(dir, manifest))
	if err != nil {
		return "", err
	}
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%s%s.%08x", sealPrefix, manifest, sum.Sum32()), errors.Join(err, file.Close())
}

func sealManifest(files vfs.FS, dir string) error {
	names, err := files.List(dir)
	manifests := slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, "MANIFEST-") })
	if err != nil || len(manifests) == 0 {
		return err
	}
	latest := slices.MaxFunc(manifests, func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
	seal, err := sealOf(files, dir, latest)
	if err != nil {
		return err
	}
	return createEmpty(files, files.PathJoin(dir, seal))
}

// checkSeals checks the manifest against its seal, if it has one, and then gives the seal's path to done.
func checkSeals(files vfs.FS, dir string, done func(seal string) error) error {
	names, err := files.List(dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		sealed, isSeal := strings.CutPrefix(name, sealPrefix)
		if !isSeal {
			continue
		}
		manifest, _, _ := strings.Cut(sealed, ".")
		switch seal, err := sealOf(files, dir, manifest); {
		case errors.Is(err, fs.ErrNotExist): // Pebble says so, unless it has moved on to another
		case err != nil:
			return err
		case seal != name:
			return fmt.Errorf("the file %s is damaged: it has changed since cassd stopped", files.PathJoin(dir, manifest))
		}
		if err := done(files.PathJoin(dir, name)); err != nil {
			return err
		}
	}
	return nil
}
