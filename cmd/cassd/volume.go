package main

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/compat/image"
)

// adoptBitnamiVolume moves the store to where a set-up for Bitnami's image has its volume, since data that went anywhere else
// would be lost with the container. A store that is only in the image's folder stays there.
func adoptBitnamiVolume() error {
	const variable = "CASSANDRA_DATA_DIR"
	if !isInImage() || os.Getenv(variable) != image.DataFolder {
		return nil
	}
	mounts, _ := os.ReadFile("/proc/self/mounts") // without it, nothing is known to be a volume
	if volumeOf(image.BitnamiDataFolder, string(mounts)) == "" || hasStore(image.DataFolder) && lacksStore(image.BitnamiDataFolder) {
		return nil
	}
	return os.Setenv(variable, image.BitnamiDataFolder)
}

func hasStore(folder string) bool {
	_, err := os.Stat(path.Join(folder, "pebble"))
	return err == nil
}

// lacksStore is false also for a folder that cannot be read.
func lacksStore(folder string) bool {
	_, err := os.Stat(path.Join(folder, "pebble"))
	return errors.Is(err, fs.ErrNotExist)
}

// folderOnVolume returns the folder that cassandra.yaml names in place of the image's, if a volume is mounted for it, or
// if it was made for the server, as in an image with data baked in. A mounted cassandra.yaml often names a folder of some
// other machine, where a store would be lost with the container. A store that is already in the image's folder stays there.
func folderOnVolume(chosen string, sources config.Sources) string {
	const variable = "CASSANDRA_DATA_DIR=" + image.DataFolder
	if hasStore(image.DataFolder) || !slices.Contains(sources.Environment, variable) {
		return chosen
	}
	sources.Environment = slices.DeleteFunc(slices.Clone(sources.Environment), func(setting string) bool { return setting == variable })
	fromFile, err := config.Load(sources)
	if err != nil || !path.IsAbs(fromFile.Dir) {
		return chosen
	}
	mounts, _ := os.ReadFile("/proc/self/mounts") // without it, nothing is known to be a volume
	volume := volumeOf(fromFile.Dir, string(mounts))
	if volume != "" && volume != volumeOf(image.DataFolder, string(mounts)) || volume == "" && isPrepared(fromFile.Dir) {
		return fromFile.Dir
	}
	return chosen
}

// isPrepared reports whether a folder, or the nearest one above it that exists, is open to the server and is not the image's own.
func isPrepared(folder string) bool {
	for {
		actual, err := filepath.EvalSymlinks(folder)
		if err != nil && folder != path.Dir(folder) {
			folder = path.Dir(folder)
			continue
		}
		return err == nil && os.Geteuid() != 0 && image.CanWrite(actual) && !image.IsOwnFolder(actual)
	}
}

func isWithin(name, folder string) bool {
	return strings.HasPrefix(filepath.Clean(name)+string(filepath.Separator), filepath.Clean(folder)+string(filepath.Separator))
}

// volumeOf returns the innermost mount point that holds a folder, or "" if that is the root.
func volumeOf(folder, mounts string) (volume string) {
	for line := range strings.Lines(mounts) {
		fields := strings.Fields(line)
		if len(fields) < 2 {
			continue
		}
		point := strings.ReplaceAll(fields[1], `\040`, " ")
		if len(point) > len(volume) && strings.HasPrefix(path.Clean(folder)+"/", point+"/") {
			volume = point
		}
	}
	return volume
}
