// Command generate writes every generated file of the repository, or the rule
// files and dashboards alone from a user's settings.
package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/alecthomas/kingpin/v2"

	"github.com/spread-exporter/spread-exporter/dashboards"
	"github.com/spread-exporter/spread-exporter/rules"
)

// output is a generated file, by its path from the top of the checkout.
type output struct {
	path   string
	render func() ([]byte, error)
}

func repositoryOutputs() []output {
	config := rules.Default()
	docs := []output{{"docs/alerts.md", rules.Reference}, page("metrics.md")}
	return slices.Concat(ruleOutputs("rules", config), dashboardOutputs("dashboards", config.WorkloadNamespaceLabel), chartOutputs(), docs)
}

func dashboardOutputs(dir, namespaceLabel string) []output {
	var outputs []output
	files := dashboards.Files(namespaceLabel)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		outputs = append(outputs, output{filepath.Join(dir, name), files[name]})
	}
	return outputs
}

func ruleOutputs(dir string, config rules.Config) []output {
	return []output{
		{filepath.Join(dir, "spread.rules.yaml"), config.RuleFile},
		{filepath.Join(dir, "spread.prometheusrule.yaml"), config.PrometheusRuleFile},
	}
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	app := kingpin.New("generate", "Write the generated files. Run it at the top of the checkout.")
	check := app.Flag("check", "Write nothing, and fail if a file is stale.").Bool()
	settings := app.Flag("settings", "Generate only the rule files and dashboards, from this file. See docs/alerts.md.").PlaceHolder("FILE").String()
	out := app.Flag("out", "The folder for the files of --settings.").PlaceHolder("DIR").String()
	if _, err := app.Parse(args); err != nil {
		return err
	}
	outputs, err := chooseOutputs(*settings, *out)
	if err != nil {
		return err
	}
	apply := write
	if *check {
		apply = compare
	}
	var problems []error
	for _, o := range outputs {
		content, err := o.render()
		if err != nil {
			return fmt.Errorf("rendering %s: %w", o.path, err)
		}
		problems = append(problems, apply(o.path, content))
	}
	return errors.Join(problems...)
}

func chooseOutputs(settings, out string) ([]output, error) {
	if (settings == "") != (out == "") {
		return nil, errors.New("--settings and --out go together")
	}
	if settings == "" {
		if _, err := os.Stat("go.mod"); err != nil {
			return nil, fmt.Errorf("run this at the top of the checkout: %w", err)
		}
		return repositoryOutputs(), nil
	}
	text, err := os.ReadFile(settings)
	if err != nil {
		return nil, err
	}
	config, err := rules.Load(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", settings, err)
	}
	boards := dashboardOutputs(filepath.Join(out, "dashboards"), config.WorkloadNamespaceLabel)
	return append(ruleOutputs(out, config), boards...), nil
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}

func compare(path string, want []byte) error {
	got, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(got, want) {
		return fmt.Errorf("%s is stale; generate it again", path)
	}
	return nil
}
