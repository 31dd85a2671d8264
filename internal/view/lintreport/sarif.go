package lintreport

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/lint"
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
	Results     []sarifResult `json:"results"`
	Invocations [1]struct {
		ExecutionSuccessful bool                `json:"executionSuccessful"`
		Notifications       []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	} `json:"invocations"`
}

type sarifNotification struct {
	Message sarifText `json:"message"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID               string    `json:"id"`
	ShortDescription sarifText `json:"shortDescription"`
	FullDescription  sarifText `json:"fullDescription"`
	Help             sarifText `json:"help"`
}

type sarifResult struct {
	RuleID       string          `json:"ruleId"`
	RuleIndex    int             `json:"ruleIndex"`
	Level        string          `json:"level"`
	Message      sarifText       `json:"message"`
	Locations    []sarifLocation `json:"locations"`
	Fingerprints struct {
		// GitHub reads no other name.
		Hash string `json:"primaryLocationLineHash"`
	} `json:"partialFingerprints"`
}

type sarifLocation struct {
	PhysicalLocation struct {
		ArtifactLocation struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region sarifRegion `json:"region"`
	} `json:"physicalLocation"`
}

type sarifRegion struct {
	StartLine   int `json:"startLine"`
	StartColumn int `json:"startColumn"`
	EndLine     int `json:"endLine"`
	EndColumn   int `json:"endColumn"`
}

var sarifLevels = map[lint.Severity]string{lint.Error: "error", lint.Advice: "warning"}

// In a SARIF message, square brackets can make a link.
var sarifEscapes = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`)

// NewSARIF leaves out what is waived or known, since not every reader honours a suppression.
func NewSARIF(r *lint.Result) SARIF {
	rules := lint.Rules()
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "kubectl-spread"
	for _, rule := range rules {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules,
			sarifRule{rule.Name, sarifText{rule.Summary}, sarifText{rule.Meaning}, sarifText{rule.Fix}})
	}
	for _, p := range newProblems(r) {
		subject := fmt.Sprintf("%s %s/%s", p.Kind, p.Namespace, p.Name)
		result := sarifResult{
			RuleID: p.Rule, RuleIndex: slices.Index(rules, lint.RuleNamed(p.Rule)), Level: sarifLevels[p.Severity],
			Message: sarifText{sarifEscapes.Replace(subject + ": " + p.Message + " Fix: " + p.Fix)}, Locations: []sarifLocation{locate(p)},
		}
		// It leaves out the line and the wording, so that an alert outlasts an edit of the file or a new release.
		hash := sha256.Sum256([]byte(p.Rule + " " + subject + " " + p.Field))
		result.Fingerprints.Hash = fmt.Sprintf("%x:1", hash[:8])
		run.Results = append(run.Results, result)
	}
	invocation := &run.Invocations[0]
	invocation.ExecutionSuccessful = true
	for _, n := range r.NotJudged {
		message := sarifText{sarifEscapes.Replace(heading(n) + ". " + n.Reason)}
		invocation.Notifications = append(invocation.Notifications, sarifNotification{message})
	}
	for _, n := range r.Neighbours {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{sarifText{sarifEscapes.Replace(harm(n))}})
	}
	return SARIF{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}
}

func locate(p lint.Problem) (location sarifLocation) {
	path, line := p.File, p.Line
	if path == objectfile.Stdin && p.Template != "" {
		// A line of Helm's output is no line of the template.
		path, line = p.Template, 1
	}
	location.PhysicalLocation.ArtifactLocation.URI = uriOf(path)
	location.PhysicalLocation.Region = sarifRegion{StartLine: line, StartColumn: 1, EndLine: line, EndColumn: 1}
	return location
}

// uriOf is relative where it can be, since a code host finds a file by its path in the repository.
func uriOf(path string) string {
	if path == objectfile.Stdin {
		return "stdin"
	}
	here, _ := os.Getwd()
	if inside, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(inside) {
		path = inside
	}
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(path))}
	if filepath.IsAbs(path) {
		uri.Scheme, uri.Path = "file", "/"+strings.TrimPrefix(uri.Path, "/")
	}
	return uri.String()
}
