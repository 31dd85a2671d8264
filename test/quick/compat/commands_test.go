package compat

import (
	"context"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/view/web"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// hiddenFlags are kubectl's, which the plugin takes and leaves out of its help.
var hiddenFlags = []string{
	"as-group", "as-uid", "as-user-extra", "certificate-authority", "client-certificate", "client-key", "cluster",
	"disable-compression", "insecure-skip-tls-verify", "server", "tls-server-name", "token", "user",
}

// flags asks the built programs.
func flags(t *testing.T) surface {
	dir := t.TempDir()
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir, "./cmd/spread-exporter", "./cmd/kubectl-spread")
	build.Dir = tools.Root()
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	run := func(program string, args ...string) (string, bool) {
		output, err := exec.Command(filepath.Join(dir, program), args...).CombinedOutput()
		return string(output), err == nil
	}

	s := surface{}
	help, _ := run("spread-exporter", "--help")
	addExporterFlags(s, help)
	// Only Linux has this one.
	delete(s, "spread-exporter --web.systemd-socket")

	help, _ = run("kubectl-spread", "--help")
	addPluginFlags(s, "kubectl spread", help)
	// The commands are in groups, between the examples and the flags.
	commands, _, _ := strings.Cut(help, "\nFlags:\n")
	for _, match := range regexp.MustCompile(`(?m)^  ([a-z]+)  +[A-Z]`).FindAllStringSubmatch(commands, -1) {
		command := match[1]
		help, _ := run("kubectl-spread", command, "--help")
		addPluginFlags(s, "kubectl spread "+command, help)
	}
	for _, name := range hiddenFlags {
		if _, accepted := run("kubectl-spread", "--"+name+"=true", "--help"); accepted {
			s.add("kubectl spread --" + name)
		}
	}
	return s
}

var (
	kingpinFlag = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) --(\[no-\])?([\w.-]+)(?:=(\S+))?( \.\.\.)?`)
	cobraFlag   = regexp.MustCompile(`(?m)^ +(?:(-\w), )?--([\w.-]+)( \S+)?  +(.*?)(?: \(default (.*)\))?$`)
)

func addExporterFlags(s surface, help string) {
	for _, match := range kingpinFlag.FindAllStringSubmatch(help, -1) {
		name, value := "spread-exporter --"+match[3], strings.Trim(match[4], `"`)
		addFlag(s, name, match[1], match[2] == "")
		// A placeholder is in capitals.
		if value != strings.ToUpper(value) || strings.HasPrefix(value, ":") {
			s.add(name, "default "+value)
		}
		if match[5] != "" {
			s.add(name, "repeats")
		}
	}
}

func addPluginFlags(s surface, command, help string) {
	s.add(command)
	for _, match := range cobraFlag.FindAllStringSubmatch(help, -1) {
		name := command + " --" + match[2]
		addFlag(s, name, match[1], match[3] != "")
		if match[3] == " strings" {
			s.add(name, "takes a list")
		}
		if match[5] != "" {
			s.add(name, "default "+strings.Trim(match[5], `"`))
		}
		if formats, ok := strings.CutPrefix(match[4], "Output format: "); ok {
			s.add(name, strings.Split(formats, ", ")...)
		}
	}
}

func addFlag(s surface, name, short string, takesValue bool) {
	if takesValue {
		s.add(name, "takes a value")
	} else {
		s.add(name, "switch")
	}
	if short != "" {
		s.add(name, short)
	}
}

func handler() http.Handler {
	return web.New(web.Options{Profiling: true}).Handler()
}

// routes requests each path that the web package names, since a handler cannot list its own.
func routes(handler http.Handler) surface {
	root := os.DirFS(filepath.Join(tools.Root(), "internal", "view", "web"))
	var paths []string
	for _, file := range must(fs.Glob(root, "*.go")) {
		for _, match := range regexp.MustCompile(`"GET (/[\w/.-]*)`).FindAllSubmatch(must(fs.ReadFile(root, file)), -1) {
			paths = append(paths, string(match[1]))
		}
	}
	for _, asset := range must(fs.ReadDir(root, "assets")) {
		paths = append(paths, "/"+asset.Name())
	}

	// A profile would otherwise take half a minute.
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	s := surface{}
	for _, path := range paths {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(ended, http.MethodGet, path, nil))
		if answer.Code == http.StatusOK || answer.Code == http.StatusServiceUnavailable {
			s.add("GET "+path, "before the first read: "+http.StatusText(answer.Code))
		}
	}
	return s
}
