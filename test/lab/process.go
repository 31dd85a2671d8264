package lab

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

// Process is a running program whose output goes to a file. It is killed when
// its T ends, and the end of its log is shown if that T failed.
type Process struct {
	LogPath string

	t    T
	name string
	cmd  *exec.Cmd
	done chan struct{}
}

// Tool returns the path of a pinned program, building it if need be.
func Tool(t T, name string) string {
	t.Helper()
	path, err := tools.Path(t.Context(), name)
	Must(t, err)
	return path
}

// StartTool starts a pinned program.
func StartTool(t T, name string, args ...string) *Process {
	t.Helper()
	return StartCommand(t, exec.Command(Tool(t, name), args...))
}

// StartCommand starts any command. Streams that the caller has not set go to the log.
func StartCommand(t T, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, name: filepath.Base(cmd.Path), cmd: cmd, done: make(chan struct{})}
	p.LogPath = filepath.Join(t.TempDir(), p.name+".log")
	logFile, err := os.Create(p.LogPath)
	Must(t, err)
	defer logFile.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = logFile
	}
	if cmd.Stderr == nil {
		cmd.Stderr = logFile
	}
	cmd.SysProcAttr = childAttributes()

	started := make(chan error)
	go func() {
		// Pdeathsig follows the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(p.done)
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reads the outcome from ProcessState.
		}
	}()
	Must(t, <-started)
	t.Cleanup(func() {
		if t.Failed() && p.Running() {
			t.Logf("the log of %s ends:\n%s", p.name, p.tail())
		}
		p.Kill()
	})
	return p
}

// Run runs a command that must succeed, and returns its standard output.
func Run(t T, cmd *exec.Cmd) string {
	t.Helper()
	var stdout strings.Builder
	cmd.Stdout = &stdout
	StartCommand(t, cmd).Succeed()
	return stdout.String()
}

// PID is the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the process has yet to exit.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Log returns all that the process has printed so far.
func (p *Process) Log() string {
	p.t.Helper()
	content, err := os.ReadFile(p.LogPath)
	Must(p.t, err)
	return string(content)
}

func (p *Process) tail() string {
	lines := strings.Split(strings.TrimSpace(p.Log()), "\n")
	return strings.Join(lines[max(0, len(lines)-12):], "\n")
}

// Signal sends a signal, unless the process has exited.
func (p *Process) Signal(signal os.Signal) {
	_ = p.cmd.Process.Signal(signal)
}

// Wait waits for the process to exit by itself, and returns its exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.done:
	case <-p.t.Context().Done():
		p.t.Fatalf("interrupted while %s ran", p.name)
	case <-time.After(3 * Patience):
		p.t.Fatalf("%s did not exit", p.name)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Succeed waits for the process, and fails unless it exits with 0.
func (p *Process) Succeed() {
	p.t.Helper()
	if code := p.Wait(); code != 0 {
		p.t.Fatalf("%s %s exited with %d:\n%s", p.name, strings.Join(p.cmd.Args[1:], " "), code, p.tail())
	}
}

// Stop asks the process to exit, waits for it and returns its exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process at once, as a crash would.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// Await polls check like Eventually, but fails at once if the process exits.
func (p *Process) Await(what string, check func() error) {
	p.t.Helper()
	p.awaitWithin(Patience, what, check)
}

func (p *Process) awaitWithin(patience time.Duration, what string, check func() error) {
	p.t.Helper()
	Within(p.t, patience, what, func() error {
		if !p.Running() {
			p.t.Fatalf("%s exited (%v) before %s:\n%s", p.name, p.cmd.ProcessState, what, p.tail())
		}
		return check()
	})
}

// AwaitURL waits until url answers 200.
func (p *Process) AwaitURL(url string) {
	p.t.Helper()
	p.Await(url+" answers", func() error {
		_, err := Get(url)
		return err
	})
}

// Get returns the body at url. Any status but 200 is an error.
func Get(url string) (string, error) {
	response, err := (&http.Client{Timeout: time.Minute}).Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.200s", url, response.Status, body)
	}
	return string(body), err
}

// FreeAddress returns a loopback host:port that nothing listens on. The port is
// below the ephemeral range, so no outgoing connection takes it during a restart.
func FreeAddress(t T) string {
	t.Helper()
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", 20000+rand.IntN(12000))
		// Holding the UDP port tells every lab on this machine that the TCP port is spoken for.
		claim, err := net.ListenPacket("udp", address)
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if listener, err := net.Listen("tcp", address); err == nil {
			Must(t, listener.Close())
			return address
		}
	}
	t.Fatalf("found no free loopback port")
	return ""
}
