package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// onTerminal runs the plugin with a pseudo-terminal as its standard output.
func onTerminal(t *testing.T, env string, args ...string) string {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)
	defer screen.Close()
	must(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	must(err)
	terminal, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	must(err)

	cmd := exec.Command("kubectl-spread", args...)
	cmd.Env, cmd.Stdout = []string{"TERM=xterm", env}, terminal
	must(cmd.Start())
	must(terminal.Close())
	// Reading ends in an error once the other side has closed.
	shown, _ := io.ReadAll(screen)
	must(cmd.Wait())
	return string(shown)
}

// The scripts show that a pipe gets no colour.
func TestColorOnATerminal(t *testing.T) {
	record := filepath.Join("..", "..", "internal", "drill", "testdata", "record-v1.json")
	for _, c := range []struct {
		env, format string
		color       bool
	}{
		{"NO_COLOR=", "", true},
		{"NO_COLOR=1", "", false},
		{"TERM=dumb", "", false},
		{"NO_COLOR=", "json", false},
	} {
		args := []string{"drill", "--show", record}
		if c.format != "" {
			args = append(args, "-o", c.format)
		}
		shown := onTerminal(t, c.env, args...)
		if !strings.Contains(shown, "zone-c") || strings.Contains(shown, "\x1b[") != c.color {
			t.Errorf("with %s and -o %q, want colour %v:\n%q", c.env, c.format, c.color, shown)
		}
	}
}
