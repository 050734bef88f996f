//go:build unix

package cqlsh

import "golang.org/x/sys/unix"

// assumeWidth gives a terminal that has no width the usual one, since the line editor asks the terminal, and on hearing
// zero edits nothing ever after. Under `docker exec -it` the true size comes a moment later, and replaces this one.
// The height stays zero, which tells the assumed size from a true one when it is taken back.
func assumeWidth() (takeBack func()) {
	size, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ)
	if err != nil || size.Col > 0 {
		return func() {}
	}
	assumed := unix.Winsize{Row: size.Row, Col: 80}
	_ = unix.IoctlSetWinsize(unix.Stdout, unix.TIOCSWINSZ, &assumed) // Lines can still be read, if not edited.
	return func() {
		if now, err := unix.IoctlGetWinsize(unix.Stdout, unix.TIOCGWINSZ); err == nil && *now == assumed {
			_ = unix.IoctlSetWinsize(unix.Stdout, unix.TIOCSWINSZ, size)
		}
	}
}
