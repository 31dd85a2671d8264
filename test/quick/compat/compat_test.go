// Package compat holds the project to its latest release. The records in
// testdata list what that release offered. Whatever they list must still be
// there, in the same shape; anything may be added.
//
// At a release, renew them with:
//
//	go -C test test ./quick/compat -update
package compat

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

var update = flag.Bool("update", false, "record this checkout as the latest release")

// surface maps each name that users may rely on to its traits, such as a type or a default.
type surface map[string][]string

func (s surface) add(name string, traits ...string) {
	s[name] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s[name], traits))))
}

// String has one line for each name, with a tab before each trait.
func (s surface) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		fmt.Fprintln(&text, strings.Join(slices.Concat([]string{name}, s[name]), "\t"))
	}
	return text.String()
}

func parseSurface(text string) surface {
	s := surface{}
	for line := range strings.Lines(text) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		s.add(fields[0], fields[1:]...)
	}
	return s
}

// breaks lists what the release had and the present lacks.
func breaks(released, present surface) []string {
	var found []string
	for _, name := range slices.Sorted(maps.Keys(released)) {
		traits, exists := present[name]
		if !exists {
			found = append(found, name+" is gone")
			continue
		}
		for _, trait := range released[name] {
			if !slices.Contains(traits, trait) {
				found = append(found, fmt.Sprintf("%s lost %q; it has %q", name, trait, traits))
			}
		}
	}
	return found
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// source reads a file of the checkout.
func source(path string) string {
	return string(must(os.ReadFile(filepath.Join(tools.Root(), path))))
}

// record returns what the release offered. Under -update it first saves the present in its place.
func record(t *testing.T, name string, present func() string) string {
	t.Helper()
	path := filepath.Join("testdata", name+".txt")
	if *update {
		if err := os.WriteFile(path, []byte(present()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 {
		t.Fatalf("%s holds no record: %v", path, err)
	}
	return string(text)
}

func TestReleasedNamesKeepTheirShape(t *testing.T) {
	for name, read := range map[string]func(*testing.T) surface{
		"metrics":    func(*testing.T) surface { return metrics() },
		"rules":      func(*testing.T) surface { return rules(ruleFile()) },
		"dashboards": func(*testing.T) surface { return dashboards(dashboardFiles()...) },
		"chart": func(*testing.T) surface {
			return chart(source(schemaFile), source(valuesFile), source(ruleDefaultsFile))
		},
		"routes": func(*testing.T) surface { return routes(handler()) },
		"json":   func(*testing.T) surface { return jsonFields(outputs) },
		"flags":  flags,
	} {
		t.Run(name, func(t *testing.T) {
			present := read(t)
			for _, fault := range breaks(parseSurface(record(t, name, present.String)), present) {
				t.Error(fault)
			}
		})
	}
}
