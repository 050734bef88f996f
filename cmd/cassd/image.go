package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/compat/image"
	"github.com/cassd/cassd/compat/nodetool"
	"github.com/cassd/cassd/server/initdb"
)

// isInImage reports whether the process has the image round it. The Dockerfile sets the variable.
func isInImage() bool { return os.Getenv("CASSD_IN_IMAGE") != "" }

// imageVariables are those that the image sets for scripts that are written for the official one.
var imageVariables = []string{"CASSANDRA_HOME", "CASSANDRA_CONFIG"}

// leaveRoot makes a server that the image has started as root the image's user, and gives that user the store's folder,
// if one is named. It comes before any file is read: the user can edit those, and must not choose what it is given.
func leaveRoot(store string) error {
	if !isInImage() || os.Geteuid() != 0 {
		return nil
	}
	user := image.ServerUser
	if folder, err := filepath.Abs(store); store != "" && err == nil {
		user.TakeOverStore(folder)
	}
	user.TakeOver(image.LogFolder)
	user.TakeOverUnreadable(os.Getenv("CASSANDRA_CONF"))
	if err := user.Become(); err != nil {
		const warning = "cassd: the server stays root, because this container may not change its user (%v): %s\n"
		_, err = fmt.Fprintf(os.Stderr, warning, err, userRemedy)
		return err
	}
	return os.Setenv("HOME", user.Home)
}

const userRemedy = "start the container with --user cassandra, or `user: cassandra` in a compose file"

// scriptRefusal returns why the server may run no script, or nil. Root would run what other users can edit.
func scriptRefusal() error {
	if isInImage() && os.Geteuid() == 0 {
		return errors.New("cassd runs no shell script as root: " + userRemedy)
	}
	return nil
}

// namedStore returns the store's folder as far as flags and variables tell, or "" if the store is in memory.
func (o *serverOptions) namedStore(dataGiven bool) string {
	switch {
	case o.Memory:
		return ""
	case dataGiven:
		return o.Dir
	default:
		return os.Getenv("CASSANDRA_DATA_DIR")
	}
}

// readJavaFiles puts into the environment what cassandra-env.sh and the options files set.
func (o *serverOptions) readJavaFiles(ctx context.Context) error {
	if !isInImage() || os.Getenv("CASSANDRA_CONF") == "" {
		return nil
	}
	files := image.JavaFiles{
		Folder: os.Getenv("CASSANDRA_CONF"), Originals: image.Originals, Environment: os.Environ(), Output: o.output,
		Refusal: scriptRefusal(),
	}
	variables, err := files.Read(ctx, os.Getenv("JVM_OPTS"))
	if err != nil {
		return err
	}
	for name, value := range variables {
		if value != os.Getenv(name) {
			err = errors.Join(err, os.Setenv(name, value))
		}
	}
	// The image itself gives the variable the usual port, so only another one can be the user's word.
	const portVariable = "CASSANDRA_JMX_PORT_NUMBER"
	port := cmp.Or(image.JMXPort(javaOptions()), variables["JMX_PORT"])
	if port != "" && cmp.Or(os.Getenv(portVariable), nodetool.DefaultPort) == nodetool.DefaultPort {
		err = errors.Join(err, os.Setenv(portVariable, port))
	}
	return err
}

func javaOptions() string { return os.Getenv("JVM_OPTS") + " " + os.Getenv("JVM_EXTRA_OPTS") }

// adoptJava gives those of Java's settings that have a counterpart in cassd their effect.
func (o *serverOptions) adoptJava(cassandra *config.Config, given func(flag string) bool) {
	if !isInImage() {
		return
	}
	honoured := slices.Concat(imageVariables, image.JMXProperties, []string{"LOCAL_JMX", "MAX_HEAP_SIZE"})
	cassandra.NoEffect = slices.DeleteFunc(cassandra.NoEffect, func(name string) bool { return slices.Contains(honoured, name) })
	if os.Getenv("LOCAL_JMX") == "yes" && !given("admin") {
		o.Admin.Host = "127.0.0.1"
	}
	heap := image.HeapBytes("-Xmx" + os.Getenv("MAX_HEAP_SIZE") + " " + javaOptions())
	if heap == 0 {
		return
	}
	if !given("cache") {
		o.CacheBytes = min(o.CacheBytes, cacheShare(heap, o.Memory))
	}
	o.Logger.Info("MAX_HEAP_SIZE or -Xmx bounds the default cache",
		"heap", humanize.IBytes(uint64(heap)), "cache", humanize.IBytes(uint64(o.CacheBytes)))
}

// noteUnusedScripts logs that the image's folder of init scripts has some that will not be run.
func (o *serverOptions) noteUnusedScripts() {
	if _, isChosen := os.LookupEnv("CASSD_INIT"); isChosen || o.initPath != "" || !isInImage() {
		return
	}
	if scripts, _ := initdb.Find(image.InitFolder, slog.New(slog.DiscardHandler)); len(scripts) > 0 {
		o.Logger.Info("The init scripts in " + image.InitFolder + " are left alone, as the official image leaves them, because a " +
			"wrapper or a command of your own has started the server: to have cassd run them, set CASSD_INIT=" + image.InitFolder)
	}
}

// refuseScriptsAsRoot is scriptRefusal for a list of init scripts.
func refuseScriptsAsRoot(scripts []string) error {
	for _, script := range scripts {
		if err := scriptRefusal(); err != nil && strings.EqualFold(filepath.Ext(script), ".sh") {
			return fmt.Errorf("%s: %w", script, err)
		}
	}
	return nil
}

// withRemedy adds to an error about a file's permissions who the server is, and what to do.
func (o *serverOptions) withRemedy(err error) error {
	failed, isFileError := errors.AsType[*fs.PathError](err)
	if !isFileError || os.Geteuid() < 0 {
		return err
	}
	isOfStore := !o.Memory && (isWithin(failed.Path, o.Dir) || isWithin(o.Dir, failed.Path))
	var remedy string
	switch {
	case errors.Is(failed, syscall.EROFS) && isOfStore:
		remedy = "mount a writable volume or a tmpfs on " + o.Dir + ", or use --memory"
	case !errors.Is(failed, fs.ErrPermission):
		return err
	case os.Geteuid() == 0:
		remedy = "run it as the owner of " + failed.Path
	case isOfStore:
		remedy = fmt.Sprintf("give it the folder with `chown -R %d:%d`, or run it as the folder's owner", os.Geteuid(), os.Getegid())
	default:
		remedy = "give it access to " + failed.Path + " with chmod or chown"
	}
	return fmt.Errorf("%w. The server runs as the user %s: %s", err, image.CurrentUser(), remedy)
}
