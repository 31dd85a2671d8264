package lint

import (
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// SARIF is a log in version 2.1.0 of the format that code review tools read.
type SARIF struct {
	Schema  string     `json:"$schema"`
	Version string     `json:"version"`
	Runs    []sarifRun `json:"runs"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	Help             sarifText `json:"help"`
}

type sarifResult struct {
	RuleID    string          `json:"ruleId"`
	RuleIndex int             `json:"ruleIndex"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			StartLine int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

var sarifLevels = map[Severity]string{Error: "error", Advice: "warning"}

// In a SARIF message, square brackets can make a link.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// SARIF leaves out what is waived, since not every reader honours a suppression.
func (r *Result) SARIF() SARIF {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "kubectl-spread"
	for _, rule := range rules {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule.Name, sarifText{rule.Summary}, sarifText{rule.Fix}})
	}
	for _, p := range r.Problems {
		var location sarifLocation
		location.PhysicalLocation.ArtifactLocation.URI = uriOf(p.File)
		location.PhysicalLocation.Region.StartLine = p.Line
		message := fmt.Sprintf("%s %s/%s: %s Fix: %s", p.Kind, p.Namespace, p.Name, p.Message, p.Fix)
		run.Results = append(run.Results, sarifResult{
			RuleID: p.Rule, RuleIndex: slices.Index(rules, RuleNamed(p.Rule)), Level: sarifLevels[p.Severity],
			Message: sarifText{sarifEscapes.Replace(message)}, Locations: []sarifLocation{location},
		})
	}
	return SARIF{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func uriOf(path string) string {
	if path == objectfile.Stdin {
		return "stdin"
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
