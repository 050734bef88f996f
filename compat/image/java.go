package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cassd/cassd/internal/text"
)

const (
	envFile      = "cassandra-env.sh"
	maxFileBytes = 1 << 20
	// pipeDelay is how long a process that cassandra-env.sh has left running may hold up the start.
	pipeDelay = 100 * time.Millisecond
)

// optionsFiles are those of every release, because a set-up edits the one that its own image has.
var optionsFiles = []string{"jvm.options", "jvm-server.options", "jvm8-server.options", "jvm11-server.options", "jvm17-server.options"}

// JavaFiles are the files from which Cassandra's start script makes Java's command line.
type JavaFiles struct {
	// Folder holds them, and Originals holds them as they were before anybody edited them.
	Folder, Originals string
	// Environment is what cassandra-env.sh inherits, and Output takes what it prints.
	Environment []string
	Output      io.Writer
	// Refusal, if set, is why no script may run.
	Refusal error
}

// Read returns the variables that the files set. The options files add to JVM_OPTS.
func (f JavaFiles) Read(ctx context.Context, jvmOptions string) (map[string]string, error) {
	var properties, others []string
	for _, name := range optionsFiles {
		content, err := f.readEdited(name)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(content) {
			switch line = strings.TrimSpace(line); {
			case strings.HasPrefix(line, "-D"):
				properties = append(properties, line)
			case strings.HasPrefix(line, "-"):
				others = append(others, line)
			}
		}
	}
	variables := map[string]string{"JVM_OPTS": join(jvmOptions, properties)}
	script, err := f.readEdited(envFile)
	if err == nil && script != "" {
		variables, err = f.source(ctx, script, variables["JVM_OPTS"])
	}
	if err != nil {
		return nil, err
	}
	// Cassandra's own script would refuse some mixtures of these, which mean nothing here, so it has not seen them.
	variables["JVM_OPTS"] = join(variables["JVM_OPTS"], others)
	return variables, nil
}

func join(options string, more []string) string {
	return strings.TrimSpace(options + " " + strings.Join(more, " "))
}

// readEdited returns "" for a file that is missing, or that nobody has edited.
func (f JavaFiles) readEdited(name string) (string, error) {
	content, err := text.ReadFile(filepath.Join(f.Folder, name), maxFileBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if original, _ := os.ReadFile(filepath.Join(f.Originals, name)); err != nil || bytes.Equal(content, original) {
		return "", err
	}
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content)), nil
}

// harness runs the script on its standard input, and prints the variables that matter, each with a NUL after it. A copy of
// Cassandra's own script asks for Java's version, and takes a heap size without a size for its young part only under G1.
const harness = `IFS= read -r -d '' cassd_script
exec 3>&1 >&2 < /dev/null
java() { printf 'openjdk version "1.8.0_402"\nOpenJDK 64-Bit Server VM\n'; }
JAVA=java JAVA_VERSION=17 JVM_VENDOR=OpenJDK JVM_ARCH=64-Bit JVM_OPTS="-XX:+UseG1GC $JVM_OPTS"
eval "cassd_source() { :; $cassd_script
}" || exit
cassd_source 3>&-
for cassd_name in JVM_OPTS JVM_EXTRA_OPTS JMX_PORT LOCAL_JMX MAX_HEAP_SIZE HEAP_NEWSIZE $(compgen -e -X '!CASS*'); do
  printf '%s=%s\0' "$cassd_name" "${!cassd_name-}" >&3
done`

func (f JavaFiles) source(ctx context.Context, script, jvmOptions string) (map[string]string, error) {
	path := filepath.Join(f.Folder, envFile)
	if f.Refusal != nil {
		return nil, fmt.Errorf("%s: %w", path, f.Refusal)
	}
	var printed strings.Builder
	bash := exec.CommandContext(ctx, "bash", "-c", harness, path)
	bash.Env = append(slices.Clone(f.Environment), "JVM_OPTS="+jvmOptions)
	bash.Stdin, bash.Stdout, bash.Stderr, bash.WaitDelay = strings.NewReader(script), &printed, f.Output, pipeDelay
	if err := bash.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, fmt.Errorf("%s has failed, and the lines above say why: %w", path, err)
	}
	if printed.Len() == 0 {
		return nil, fmt.Errorf("%s calls exit, which would end Cassandra's start too", path)
	}
	variables := map[string]string{}
	for assignment := range strings.SplitSeq(strings.TrimSuffix(printed.String(), "\x00"), "\x00") {
		name, value, _ := strings.Cut(assignment, "=")
		variables[name] = value
	}
	variables["JVM_OPTS"] = strings.TrimPrefix(variables["JVM_OPTS"], "-XX:+UseG1GC ")
	return variables, nil
}

// JMXProperties are those that name the port which is cassd's admin port.
var JMXProperties = []string{"-Dcassandra.jmx.local.port", "-Dcassandra.jmx.remote.port", "-Dcom.sun.management.jmxremote.port"}

// JMXPort returns the port that the last such property among Java's options names, or "".
func JMXPort(options string) (port string) {
	for option := range strings.FieldsSeq(options) {
		if name, value, _ := strings.Cut(option, "="); slices.Contains(JMXProperties, name) {
			port = value
		}
	}
	return port
}

// HeapBytes returns the size that the last -Xmx among Java's options gives, or 0 if there is none that Java would take.
func HeapBytes(options string) (heap int64) {
	for option := range strings.FieldsSeq(strings.ToLower(options)) {
		size, isHeap := strings.CutPrefix(option, "-xmx")
		digits := strings.TrimRight(size, "kmgt")
		shift, isUnit := map[string]int{"": 0, "k": 10, "m": 20, "g": 30, "t": 40}[size[len(digits):]]
		if count, err := strconv.ParseUint(digits, 10, 62-shift); isHeap && isUnit && err == nil {
			heap = int64(count) << shift
		}
	}
	return heap
}
