package docs

import (
	"errors"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

// A console block whose command reads from examples/ must show what that command prints.
func TestExamplesPrintWhatThePagesShow(t *testing.T) {
	plugin := built(t, "kubectl-spread")
	checked := map[string]int{}
	for path, page := range pages(t) {
		for _, block := range all("(?s)```console\n(.*?)```", page) {
			command, shown, _ := strings.Cut(block, "\n")
			args, isPlugin := strings.CutPrefix(command, "$ kubectl spread ")
			if !isPlugin || !strings.Contains(args, "examples/") {
				continue
			}
			checked[path]++
			printed := run(t, plugin, strings.Fields(args))
			// A page may leave out the command that the text ends with.
			if !strings.Contains(shown, "\nNext: ") {
				printed, _, _ = strings.Cut(printed, "\nNext: ")
			}
			if !excerpt(shown).MatchString(printed) {
				t.Errorf("%s shows:\n%s\nbut the command prints:\n%s", path, block, printed)
			}
		}
	}
	for _, path := range []string{"README.md", "docs/plugin.md", "docs/whatif.md", "docs/lint.md"} {
		if checked[path] == 0 {
			t.Errorf("%s has no example to check", path)
		}
	}
}

// run allows exit code 1, with which a command says that it found a fault.
func run(t *testing.T, program string, args []string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = tools.Root()
	output, err := cmd.CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1) {
		t.Fatalf("%v: %v: %s", args, err, output)
	}
	return string(output)
}

// excerpt matches a whole output, where a line of three dots stands for one or more lines.
func excerpt(shown string) *regexp.Regexp {
	var pattern strings.Builder
	for line := range strings.Lines(shown) {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)+`)
		} else {
			pattern.WriteString(regexp.QuoteMeta(line))
		}
	}
	return regexp.MustCompile("^" + pattern.String() + "$")
}
