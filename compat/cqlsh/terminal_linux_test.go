package cqlsh

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/cassd/cassd/server/node"
)

const onTerminal = "CQLSH_TEST_ON_TERMINAL"

// TestMain is the shell when a test starts it on a terminal, since the line editor knows only the process's own.
func TestMain(m *testing.M) {
	if os.Getenv(onTerminal) == "" {
		os.Exit(m.Run())
	}
	options, err := LoadOptions("", Defaults{Getenv: os.Getenv, TTY: true})
	if err != nil {
		panic(err)
	}
	os.Exit(Run(options, Console{
		In: os.Stdin, Out: os.Stdout, Err: os.Stderr, IsTerminal: true,
		Interruptible: func() (context.Context, context.CancelFunc) {
			return signal.NotifyContext(context.Background(), os.Interrupt)
		},
	}))
}

// terminal is the keyboard and the screen of a shell, whose size begins as 0 by 0.
type terminal struct {
	*fixture
	master, slave *os.File
	shell         *exec.Cmd
	unread        string
}

func (f *fixture) onTerminal() *terminal {
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	if err != nil {
		f.Skip("there are no pseudo-terminals:", err)
	}
	raw, err := master.SyscallConn() // Fd would switch deadlines off.
	f.must(err)
	var number int
	f.must(raw.Control(func(fd uintptr) {
		f.must(unix.IoctlSetPointerInt(int(fd), unix.TIOCSPTLCK, 0))
		number, err = unix.IoctlGetInt(int(fd), unix.TIOCGPTN)
	}))
	f.must(err)
	slave, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	f.must(err)
	f.Cleanup(func() { _, _ = master.Close(), slave.Close() })
	self, err := os.Executable()
	f.must(err)
	shell := exec.CommandContext(f.Context(), self)
	shell.Env = append(os.Environ(), onTerminal+"=1", "TERM=xterm", "CQLSH_HOST="+f.env["CQLSH_HOST"], "CQLSH_PORT="+f.env["CQLSH_PORT"])
	shell.Stdin, shell.Stdout, shell.Stderr = slave, slave, slave
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	f.must(shell.Start())
	return &terminal{fixture: f, master: master, slave: slave, shell: shell}
}

// press types keys, and waits for a text to be shown.
func (t *terminal) press(keys, shown string) {
	t.Helper()
	_, err := t.master.WriteString(keys)
	t.must(err)
	t.must(t.master.SetReadDeadline(time.Now().Add(time.Minute)))
	for buffer := make([]byte, 4096); !strings.Contains(t.unread, shown); {
		n, err := t.master.Read(buffer)
		if err != nil {
			t.Fatalf("%q did not show %q, but %q: %v", keys, shown, t.unread, err)
		}
		t.unread += string(buffer[:n])
	}
	_, t.unread, _ = strings.Cut(t.unread, shown)
}

func TestLinesAreEditedOnATerminalWithoutASize(t *testing.T) {
	f := newFixture(t, node.Config{})
	for _, size := range []unix.Winsize{{}, {Row: 30, Col: 120}} {
		terminal := f.onTerminal()
		slave := int(terminal.slave.Fd())
		terminal.press("", "cqlsh> ")
		if size.Col > 0 {
			f.must(unix.IoctlSetWinsize(slave, unix.TIOCSWINSZ, &size))
		}
		terminal.press("INS\t", "INSERT INTO ")
		terminal.press("\x03", "^C")
		terminal.press("", "cqlsh> ")
		terminal.press("SELECT * FROM ks.pe\t;\r", "(0 rows)")
		terminal.press("LOGIN ann\r", "Password: ")
		terminal.press("secret\r", "cqlsh> ")
		terminal.press("EXIT\r", "EXIT")
		f.must(terminal.shell.Wait())
		if left, err := unix.IoctlGetWinsize(slave, unix.TIOCGWINSZ); err != nil || *left != size {
			t.Errorf("a terminal of %v was left as %v: %v", size, left, err)
		}
	}
}
