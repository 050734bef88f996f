package main

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/cassd/cassd/compat/config"
)

// imageFolder is where the image's CASSANDRA_DATA_DIR puts the store, since a mounted cassandra.yaml often names a folder of
// some other machine.
const imageFolder = "/var/lib/cassandra/data"

// folderOnVolume returns the folder that cassandra.yaml names in place of the image's, if a volume is mounted for it: a store
// anywhere else would be lost with the container. A store that is already in the image's folder stays there.
func folderOnVolume(chosen string, sources config.Sources) string {
	const variable = "CASSANDRA_DATA_DIR=" + imageFolder
	if _, err := os.Stat(path.Join(imageFolder, "pebble")); err == nil || !slices.Contains(sources.Environment, variable) {
		return chosen
	}
	sources.Environment = slices.DeleteFunc(slices.Clone(sources.Environment), func(setting string) bool { return setting == variable })
	fromFile, err := config.Load(sources)
	if err != nil {
		return chosen
	}
	mounts, _ := os.ReadFile("/proc/self/mounts") // without it, nothing is known to be a volume
	if volume := volumeOf(fromFile.Dir, string(mounts)); volume != "" && volume != volumeOf(imageFolder, string(mounts)) {
		return fromFile.Dir
	}
	return chosen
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
