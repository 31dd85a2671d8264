package dashboards

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// Units.
const (
	count = "none"
	share = "percentunit"
	// With any other unit, Grafana shows a name such as 007 as the number 7.
	text      = "string"
	perMinute = "suffix:/min"
)

// Green, yellow, orange and red always judge. The rest only tell things apart.
const (
	good    = "green"
	passing = "yellow"
	warning = "orange"
	bad     = "red"
	neutral = "text"
	blue    = "blue"
	purple  = "purple"
	teal    = "#2BB5B8"
	pink    = "#E585C4"
	brown   = "#A1785C"
	slate   = "#8291A8"
)

type fieldConfig struct {
	Defaults  defaults   `json:"defaults"`
	Overrides []override `json:"overrides"`
}

type defaults struct {
	Unit       string      `json:"unit"`
	Decimals   *int        `json:"decimals,omitempty"`
	Min        *int        `json:"min,omitempty"`
	Color      *color      `json:"color,omitempty"`
	Thresholds *thresholds `json:"thresholds,omitempty"`
	Custom     any         `json:"custom,omitempty"`
}

type color struct {
	Mode  string `json:"mode"`
	Fixed string `json:"fixedColor,omitempty"`
}

type thresholds struct {
	Mode  string `json:"mode"`
	Steps []step `json:"steps"`
}

type step struct {
	From  *float64 `json:"value"`
	Color string   `json:"color"`
}

func from(value float64, hue string) step { return step{&value, hue} }

type override struct {
	Matcher    matcher    `json:"matcher"`
	Properties []property `json:"properties"`
}

type matcher struct {
	ID      string `json:"id"`
	Options string `json:"options"`
}

type property struct {
	ID    string `json:"id"`
	Value any    `json:"value"`
}

func named(field string, properties ...property) override {
	return override{matcher{"byName", field}, properties}
}

func matching(pattern string, properties ...property) override {
	return override{matcher{"byRegexp", "/" + pattern + "/"}, properties}
}

func hue(name string) property { return property{"color", color{"fixed", name}} }

// zoneHues go by the last character, which is how providers tell their zones apart.
var zoneHues = []override{
	matching("^.*[a1]$", hue(blue)), matching("^.*[b2]$", hue(purple)), matching("^.*[c3]$", hue(teal)),
	matching("^.*[d4]$", hue(pink)), matching("^.*[e5]$", hue(brown)), matching("^.*[f6]$", hue(slate)),
}

var podStateHues = []override{
	named(catalog.PodReady, hue(good)), named(catalog.PodUnready, hue(passing)),
	named(catalog.PodUnscheduled, hue(warning)), named(catalog.PodBlocked, hue(bad)),
}

// An eviction that somebody asked for is no fault; the other causes are.
var causeHues = []override{
	named(string(catalog.CauseEvictionAPI), hue(blue)), named(string(catalog.CausePreemption), hue(passing)),
	named(string(catalog.CauseTaint), hue(warning)), named(string(catalog.CauseNodeLost), hue(bad)),
	named(string(catalog.CauseKubelet), hue("dark-red")), named(string(catalog.CauseOther), hue(slate)),
}

var evictorHues = []override{
	named(string(catalog.Descheduler), hue(purple)), named(string(catalog.Karpenter), hue(teal)),
	named(string(catalog.ClusterAutoscaler), hue(pink)), named(string(catalog.VPA), hue(brown)), named(unclaimed, hue(slate)),
}
