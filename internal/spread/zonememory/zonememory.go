// Package zonememory remembers which zones suited which placement rules, so that
// a zone whose nodes are deleted or tainted still counts, as down. What each
// analysis saw goes in; the input for the next comes out.
package zonememory

import (
	"maps"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/incremental"
)

// Memory forgets a zone when it has not been seen for a span of time. It is not
// safe for concurrent use.
type Memory struct {
	span   time.Duration
	zones  sightings
	suited map[model.Digest]sightings

	analyzer incremental.Analyzer
}

// sightings says when each zone was last seen.
type sightings map[string]time.Time

// New returns a Memory that reaches back over span. With 0 it remembers nothing.
func New(span time.Duration) *Memory {
	return &Memory{span: span, zones: sightings{}, suited: map[model.Digest]sightings{}}
}

// Analyze runs the analysis with what is remembered, and remembers what it saw.
// Its results share the workloads that have not changed.
func (m *Memory) Analyze(snapshot *model.Snapshot, options spread.Options, now time.Time) *spread.Result {
	options.Memory = m.recall(now.Add(-m.span))
	result := m.analyzer.Analyze(snapshot, options)
	m.zones.note(result.Seen.Zones, now)
	for rules, zones := range result.Seen.Suited {
		if m.suited[rules] == nil {
			m.suited[rules] = sightings{}
		}
		m.suited[rules].note(zones, now)
	}
	return result
}

func (m *Memory) recall(since time.Time) spread.Memory {
	recalled := spread.Memory{Zones: m.zones.after(since), Suited: make(map[model.Digest][]string, len(m.suited))}
	for rules, seen := range m.suited {
		if zones := seen.after(since); len(zones) > 0 {
			recalled.Suited[rules] = zones
		} else {
			delete(m.suited, rules)
		}
	}
	return recalled
}

func (s sightings) note(zones []string, now time.Time) {
	for _, zone := range zones {
		s[zone] = now
	}
}

// after lists the zones seen after a time, and forgets the rest.
func (s sightings) after(since time.Time) []string {
	maps.DeleteFunc(s, func(_ string, seen time.Time) bool { return !seen.After(since) })
	return slices.Sorted(maps.Keys(s))
}
