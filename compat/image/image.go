// Package image does inside the container image what the official image's scripts do round Java: it leaves root, takes
// folders over, reads cassandra-env.sh and the options files, keeps system.log, and lets the container's tools find its server.
// It is a part of the server, not a supported API.
package image

import (
	"slices"
	"strings"
)

// The image's own paths, which container/lay-out.sh makes.
const (
	// Volume is the image's VOLUME, and DataFolder is where the store goes unless something moves it.
	Volume     = "/var/lib/cassandra"
	DataFolder = Volume + "/data"
	LogFolder  = "/var/log/cassandra"
	InitFolder = "/docker-entrypoint-initdb.d"
	// Originals holds the files that people edit, as the image came with them.
	Originals = "/usr/share/cassd/originals"

	bitnamiVolume = "/bitnami"
	// BitnamiDataFolder is where the store goes if a volume is mounted on it or above it.
	BitnamiDataFolder = bitnamiVolume + "/cassandra/data"
)

// ServerUser is the user that a server which was started as root becomes.
var ServerUser = User{UID: 999, GID: 999, Home: "/home/cassandra"}

// IsOwnFolder reports whether a folder is in one that the image leaves open to every user, so that nobody need have chosen it.
func IsOwnFolder(folder string) bool {
	open := []string{Volume, LogFolder, bitnamiVolume, ServerUser.Home, "/etc/cassandra", "/tmp", "/var/tmp"}
	return slices.ContainsFunc(open, func(own string) bool { return strings.HasPrefix(folder+"/", own+"/") })
}
