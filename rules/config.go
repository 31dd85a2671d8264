// Package rules builds the Prometheus rule pack. A Config goes in; a rule file,
// a PrometheusRule, a Helm template or the reference page comes out.
package rules

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"go.yaml.in/yaml/v3"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Config is every setting of the pack, from Default or Load. docs/alerts.md describes each.
type Config struct {
	Selector         string         `yaml:"selector"`
	RunbookURL       string         `yaml:"runbookURL"`
	StatusPageURL    string         `yaml:"statusPageURL"`
	GrafanaURL       string         `yaml:"grafanaURL"`
	WorkloadLabels   []string       `yaml:"workloadLabels"`
	NamespaceLabels  []string       `yaml:"namespaceLabels"`
	Interval         model.Duration `yaml:"interval"`
	SlowInterval     model.Duration `yaml:"slowInterval"`
	OutageHold       model.Duration `yaml:"outageHold"`
	ZoneMemory       model.Duration `yaml:"zoneMemory"`
	ShardMemory      model.Duration `yaml:"shardMemory"`
	EvictionGap      model.Duration `yaml:"evictionGap"`
	MinExcessPercent float64        `yaml:"minExcessPercent"`
	// MaxRulesPerGroup splits larger groups, unless it is 0. It implies LagTolerant.
	MaxRulesPerGroup int `yaml:"maxRulesPerGroup"`
	// LagTolerant is for an evaluator whose rules may read the previous result of another.
	LagTolerant bool `yaml:"lagTolerant"`
	// WorkloadNamespaceLabel is namespace or exported_namespace.
	WorkloadNamespaceLabel string                 `yaml:"workloadNamespaceLabel"`
	Alerts                 map[string]AlertConfig `yaml:"alerts"`
	PrometheusRule         Metadata               `yaml:"prometheusRule"`
}

// AlertConfig changes one alert. A field left unset keeps its default.
type AlertConfig struct {
	Enabled  *bool           `yaml:"enabled"`
	For      *model.Duration `yaml:"for"`
	Severity string          `yaml:"severity"`
}

// Metadata names the PrometheusRule object.
type Metadata struct {
	Name      string            `yaml:"name"`
	Namespace string            `yaml:"namespace,omitempty"`
	Labels    map[string]string `yaml:"labels,omitempty"`
}

// formerRunbookURL was once the default, and so is in copies of the settings. No pager can open it.
const formerRunbookURL = "docs/alerts.md"

// Without honor_labels, Prometheus renames a scraped label that the target has too.
const (
	ownNamespaceLabel      = "namespace"
	exportedNamespaceLabel = "exported_namespace"
)

// Default returns the settings of the committed rule files, with every alert listed.
func Default() Config {
	c := Config{
		Selector:         `job="spread-exporter"`,
		WorkloadLabels:   []string{"team"},
		NamespaceLabels:  []string{"team"},
		Interval:         model.Duration(30 * time.Second),
		SlowInterval:     model.Duration(2 * time.Minute),
		OutageHold:       model.Duration(10 * time.Minute),
		ZoneMemory:       model.Duration(24 * time.Hour),
		ShardMemory:      model.Duration(24 * time.Hour),
		EvictionGap:      model.Duration(15 * time.Minute),
		MinExcessPercent: catalog.DefaultMinExcessPercent,
		Alerts:           map[string]AlertConfig{},
		PrometheusRule:   Metadata{Name: "spread-exporter"},

		WorkloadNamespaceLabel: ownNamespaceLabel,
	}
	for _, a := range alerts {
		c.Alerts[a.Name] = c.alert(a)
	}
	return c
}

// Load lays a YAML settings file over the defaults.
func Load(settings []byte) (Config, error) {
	c := Default()
	decoder := yaml.NewDecoder(bytes.NewReader(settings))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		return Config{}, err
	}
	c.WorkloadNamespaceLabel = cmp.Or(c.WorkloadNamespaceLabel, ownNamespaceLabel)
	return c, c.validate()
}

// alert returns an alert's settings with no field left unset.
func (c Config) alert(a alert) AlertConfig {
	set := c.Alerts[a.Name]
	if set.Enabled == nil {
		set.Enabled = new(true)
	}
	if set.For == nil {
		set.For = new(model.Duration(a.For))
	}
	if set.Severity == "" {
		set.Severity = a.Severity
	}
	return set
}

// withAddresses readies the addresses for a path to follow, and points the runbooks at the exporter if they have no other home.
func (c Config) withAddresses() Config {
	c.StatusPageURL, c.GrafanaURL = strings.TrimSuffix(c.StatusPageURL, "/"), strings.TrimSuffix(c.GrafanaURL, "/")
	if c.RunbookURL == formerRunbookURL {
		c.RunbookURL = ""
	}
	if c.StatusPageURL != "" && c.RunbookURL == "" {
		c.RunbookURL = c.StatusPageURL + "/runbooks"
	}
	return c
}

const matcherPattern = ` *[a-zA-Z_]\w* *(=|!=|=~|!~) *"([^"\\[:cntrl:]]|\\[\\"])*" *`

// Settings are pasted into PromQL, YAML and templates, so each is held to a shape that is safe there.
var (
	selectorShape = regexp.MustCompile(`^` + matcherPattern + `(,` + matcherPattern + `)*$`)
	urlShape      = regexp.MustCompile(`^[^\s[:cntrl:]{}#]*$`)
	baseURLShape  = regexp.MustCompile(`^(https?://[^\s[:cntrl:]{}#?]+)?$`)
	severityShape = regexp.MustCompile(`^[\w.-]+$`)
	labelKeyShape = regexp.MustCompile(`^[a-zA-Z0-9][\w./-]*$`)
)

// Prometheus forgets a sample after five minutes, so a slower group would leave gaps.
const longestInterval = model.Duration(4 * time.Minute)

func (c Config) validate() error {
	var problems []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	require(selectorShape.MatchString(c.Selector),
		`selector: want label matchers without braces, such as job="spread-exporter"; got %q`, c.Selector)
	require(urlShape.MatchString(c.RunbookURL), "runbookURL: want an address with no space, brace or #; got %q", c.RunbookURL)
	const wantBaseURL = "%s: want an address that starts with http:// or https://, with no space, brace, ? or #; got %q"
	require(baseURLShape.MatchString(c.StatusPageURL), wantBaseURL, "statusPageURL", c.StatusPageURL)
	require(baseURLShape.MatchString(c.GrafanaURL), wantBaseURL, "grafanaURL", c.GrafanaURL)
	for _, key := range slices.Concat(c.WorkloadLabels, c.NamespaceLabels) {
		require(labelKeyShape.MatchString(key), "workloadLabels, namespaceLabels: %q is not a Kubernetes label key", key)
	}
	require(c.Interval > 0 && c.Interval <= longestInterval, "interval: want above 0 and at most %s; got %s", longestInterval, c.Interval)
	require(c.SlowInterval > 0 && c.SlowInterval <= longestInterval, "slowInterval: want above 0 and at most %s; got %s", longestInterval, c.SlowInterval)
	require(c.OutageHold > c.Interval, "outageHold: want longer than interval (%s); got %s", c.Interval, c.OutageHold)
	require(c.EvictionGap > c.Interval, "evictionGap: want longer than interval (%s); got %s", c.Interval, c.EvictionGap)
	// An alert that forgets its subject before it has waited can never fire.
	require(c.ZoneMemory > *c.alert(zoneUnavailable).For, "zoneMemory: want longer than %s waits; got %s", zoneUnavailable.Name, c.ZoneMemory)
	require(c.ShardMemory > *c.alert(exporterDown).For, "shardMemory: want longer than %s waits; got %s", exporterDown.Name, c.ShardMemory)
	require(c.MinExcessPercent >= 0 && c.MinExcessPercent <= 100, "minExcessPercent: want 0 to 100; got %v", c.MinExcessPercent)
	require(c.MaxRulesPerGroup >= 0, "maxRulesPerGroup: want 0 or more; got %d", c.MaxRulesPerGroup)
	require(c.WorkloadNamespaceLabel == ownNamespaceLabel || c.WorkloadNamespaceLabel == exportedNamespaceLabel,
		"workloadNamespaceLabel: want %s or %s; got %q", ownNamespaceLabel, exportedNamespaceLabel, c.WorkloadNamespaceLabel)
	// A hold that ends before its gap has reached every rule holds nothing.
	require(!c.toleratesLag() || c.OutageHold > c.settleTime(),
		"outageHold: want longer than %d intervals with lagTolerant or maxRulesPerGroup; got %s", longestChain, c.OutageHold)
	require(c.PrometheusRule.Name != "", "prometheusRule.name: must not be empty")

	var names []string
	for _, a := range alerts {
		names = append(names, a.Name)
		severity := c.alert(a).Severity
		require(severityShape.MatchString(severity), "alerts.%s.severity: want one word; got %q", a.Name, severity)
	}
	for _, name := range slices.Sorted(maps.Keys(c.Alerts)) {
		require(slices.Contains(names, name), "alerts: none is called %q; there are %v", name, names)
	}
	return errors.Join(problems...)
}
