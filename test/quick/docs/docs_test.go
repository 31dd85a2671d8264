// Package docs checks that what the manual names exists, and that its examples are true.
package docs

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(tools.Root(), path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages maps each page's path to its text.
func pages(t *testing.T) map[string]string {
	paths, err := fs.Glob(os.DirFS(tools.Root()), "docs/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	texts := map[string]string{}
	for _, path := range append(paths, "README.md", "CHANGELOG.md") {
		texts[path] = read(t, path)
	}
	return texts
}

// all returns the first group of each match.
func all(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// anchors are made from headings as GitHub makes them.
func anchors(page string) []string {
	headings := all(`(?m)^#+ (.*)`, page)
	for i, heading := range headings {
		headings[i] = strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	}
	return headings
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := pages(t)
	for path, page := range pages {
		for _, link := range all(`\]\(([^):]+)\)`, page) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(filepath.Join(tools.Root(), target)); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, link)
			} else if anchor != "" && !slices.Contains(anchors(pages[target]), anchor) {
				t.Errorf("%s links to %s, but there is no such heading", path, link)
			}
		}
		if path != "README.md" && !strings.Contains(pages["README.md"], "("+path+")") {
			t.Errorf("the README does not list %s", path)
		}
	}
}

func TestTheWrittenPagesStayShort(t *testing.T) {
	const mostWords = 14_000
	words := 0
	for path, page := range pages(t) {
		if !slices.Contains([]string{"CHANGELOG.md", "docs/alerts.md", "docs/metrics.md"}, path) {
			words += len(strings.Fields(page))
		}
	}
	if words > mostWords {
		t.Errorf("the README and the written pages have %d words, and may have %d", words, mostWords)
	}
}

func TestThePageOnDumpsAsksForEveryKind(t *testing.T) {
	if !strings.Contains(read(t, "docs/dumps.md"), dump.Command) {
		t.Errorf("docs/dumps.md lacks the command %s", dump.Command)
	}
}

const flagPattern = `(?:^|[\s\x60])(--[a-z][a-z.-]*[a-z])`

// helps maps the words that start each of the project's commands to its flags.
func helps(t *testing.T) map[string][]string {
	help := func(program string, args ...string) string {
		output, err := exec.Command(built(t, program), append(args, "--help")...).CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, output)
		}
		return strings.ReplaceAll(string(output), "--[no-]", "--")
	}
	flags := map[string][]string{
		"spread-exporter":       all(flagPattern, help("spread-exporter")),
		"go run ./cmd/generate": all(flagPattern, help("generate")),
		"kubectl spread":        all(flagPattern, help("kubectl-spread")),
	}
	for _, command := range []string{"explain", "check", "plan", "drill", "whatif", "fix", "lint", "report"} {
		flags["kubectl spread "+command] = all(flagPattern, help("kubectl-spread", command))
	}
	return flags
}

// A flag after one of the project's commands must be that command's. A flag that
// stands alone must be of any of them.
func TestFlagsExist(t *testing.T) {
	flags := helps(t)
	var anyCommand []string
	for _, known := range flags {
		anyCommand = append(anyCommand, known...)
	}
	checked := 0
	for path, page := range pages(t) {
		page = strings.ReplaceAll(page, "\\\n", " ")
		for _, code := range slices.Concat(all("`([^`\n]+)`", page), strings.Split(strings.Join(all("(?s)```(?:sh|console)\n(.*?)```", page), ""), "\n")) {
			code = strings.TrimPrefix(strings.TrimPrefix(code, "$ "), "bin/")
			code, _, _ = strings.Cut(code, " | ")
			var known []string
			longest := ""
			for command := range flags {
				if strings.HasPrefix(code, command+" ") && len(command) > len(longest) {
					longest, known = command, flags[command]
				}
			}
			if strings.HasPrefix(code, "--") {
				known = anyCommand
			}
			for _, flag := range all(flagPattern, code) {
				if known == nil {
					break
				}
				if checked++; !slices.Contains(known, flag) {
					t.Errorf("%s has `%s`, but %s is no such flag", path, code, flag)
				}
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d flags were found to check", checked)
	}
}

func TestMetricsAlertsAndTargetsExist(t *testing.T) {
	pack := string(ruletest.RuleFile(t, "runbookURL: https://wiki.example/spread"))
	known := slices.Concat(all(`(?m)- (?:record|alert): (\S+)`, pack), all(`(?m)^([a-z0-9-]+):`, read(t, "Makefile")))
	// The kind of a drill's record looks like an alert's name.
	known = append(known, all(`"kind": "(\w+)"`, read(t, "internal/drill/testdata/record-v1.json"))...)
	// This obstacle looks like a metric.
	known = append(known, string(catalog.ObstacleSpreadConstraint))
	for _, metric := range catalog.Metrics() {
		known = append(known, metric.Name)
	}
	for path, page := range pages(t) {
		for _, name := range slices.Concat(
			all(`\b(spread[_:][a-z0-9_:]*[a-z0-9])[^*_\w]`, page), all(`\b(Spread[A-Z]\w+)`, page), all("(?m)(?:^|`)make ([a-z0-9-]+)", page),
		) {
			if !slices.Contains(known, name) {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
	}
}
