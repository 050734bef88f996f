package integration

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cassd/cassd/compat/config"
	"github.com/cassd/cassd/integration/harness/script"
	"github.com/cassd/cassd/internal/clock"
	"github.com/cassd/cassd/server/node"
)

var (
	reference  = flag.String("reference", "", "play the scripts on the Cassandra at this loopback HOST:PORT, not on cassd")
	record     = flag.Bool("record", false, "rewrite the scripts' answers with those of -reference")
	wording    = flag.Bool("wording", false, "also compare the texts of errors and warnings")
	configured = flag.Bool("configured", false, "-reference runs with the settings in testdata/settings")
)

func TestScripts(t *testing.T) {
	if *record && *reference == "" {
		t.Fatal("-record needs -reference: answers come from Cassandra")
	}
	paths, err := filepath.Glob("testdata/scripts/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".txt")
		t.Run(name, func(t *testing.T) { playScript(t, name, path, node.Config{}) })
	}
	// To record this one, give the reference those settings.
	t.Run("settings", func(t *testing.T) {
		if *reference != "" && !*configured {
			t.Skip("the reference needs testdata/settings/cassandra.yaml, and -configured to say so")
		}
		loaded, err := config.Load(config.Sources{File: "testdata/settings/cassandra.yaml"})
		must(t, err)
		playScript(t, "settings", "testdata/settings/answers.txt", node.Config{Settings: &loaded.CQL})
	})
}

func playScript(t *testing.T, keyspace, path string, config node.Config) {
	text, err := os.ReadFile(path)
	must(t, err)
	steps, err := script.Parse(string(text))
	must(t, err)
	must(t, scriptServer(t, config).Play(keyspace, steps, func(step *script.Step, answer []string) {
		if *record {
			step.Answer = answer
		}
		got, want := answer, step.Answer
		if !*wording {
			got, want = script.Essence(got), script.Essence(want)
		}
		if !slices.Equal(got, want) {
			const indent = "\n      "
			t.Errorf("%s:%d: %s\nwant  %s\ngot   %s",
				path, step.Line, step.Text(), strings.Join(step.Answer, indent), strings.Join(answer, indent))
		}
	}))
	if *record {
		must(t, os.WriteFile(path, []byte(script.Format(steps)), 0o600))
	}
}

// scriptServer sets cassd's clock before each statement, so that only a script's pauses use up a TTL, however slow the
// machine is.
func scriptServer(t *testing.T, config node.Config) script.Server {
	if *reference != "" {
		return script.Server{Address: *reference, Before: time.Sleep}
	}
	serverClock, now := new(clock.Clock), time.Now().Truncate(time.Second)
	config.Clock = serverClock
	return script.Server{
		Address: startNode(t, config).Addr(),
		Before: func(pause time.Duration) {
			now = now.Add(pause + time.Microsecond)
			serverClock.Advance(now.Sub(serverClock.Now()))
		},
	}
}
