package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/cassd/cassd/compat/image"
	"github.com/cassd/cassd/server/node"
)

// logAsCassandra sends the log where Cassandra's goes: to standard output, and to system.log if its folder is there.
// It returns a function that adds the error with which the server has ended, if any, to that file.
func (o *serverOptions) logAsCassandra(stdout io.Writer) (finish func(error)) {
	// Scripts pipe the output into `grep -m 1`, and Go would end the server when that has gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	folder := cmp.Or(os.Getenv("CASSANDRA_LOG_DIR"), image.LogFolder)
	file, err := image.OpenSystemLog(folder)
	o.output, finish = stdout, func(error) {}
	if err == nil {
		o.output = everyWriter{stdout, file}
		finish = func(cause error) {
			if cause != nil {
				slog.New(slog.NewTextHandler(file, nil)).Error("The server has stopped", "error", cause)
			}
			_ = file.Close() // there is nowhere left to report that
		}
	}
	o.Logger = slog.New(cassandraWording{slog.NewTextHandler(o.output, nil)})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.Logger.Info("There will be no system.log: to have one, mount a folder that the server's user can write to",
			"folder", folder, "user", image.CurrentUser(), "cause", err)
	}
	return finish
}

// everyWriter goes on when one of its writers fails, unlike io.MultiWriter.
type everyWriter []io.Writer

func (writers everyWriter) Write(line []byte) (int, error) {
	for _, writer := range writers {
		_, _ = writer.Write(line)
	}
	return len(line), nil
}

// cassandraWording gives the line that scripts wait for most the whole of Cassandra's text.
type cassandraWording struct{ slog.Handler }

func (h cassandraWording) Handle(ctx context.Context, record slog.Record) error {
	if record.Message != node.ListeningMessage {
		return h.Handler.Handle(ctx, record)
	}
	address, encryption := "", "unencrypted"
	for attribute := range record.Attrs {
		switch {
		case attribute.Key == "address":
			address = attribute.Value.String()
		case attribute.Equal(slog.Bool("encrypted", true)):
			encryption = "encrypted"
		}
	}
	message := fmt.Sprintf("%s on /%s (%s)...", record.Message, address, encryption)
	return h.Handler.Handle(ctx, slog.NewRecord(record.Time, record.Level, message, record.PC))
}

// logMilestones writes the other lines of Cassandra's start that set-ups wait for. They come when clients can connect,
// since that is what the set-ups take them to mean.
func (o *serverOptions) logMilestones(n *node.Node) {
	o.Logger.Info(fmt.Sprintf("Node /%s state jump to NORMAL", n.RingAddr()))
	if !n.HasFounded() {
		return
	}
	// Cassandra says so with logins off too. cassd then makes the role when they are first turned on.
	role := "cassandra"
	if o.Auth {
		role = cmp.Or(o.Logins.User, role)
	}
	o.Logger.Info(fmt.Sprintf("Created default superuser role '%s'", role))
}
