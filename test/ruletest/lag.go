package ruletest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"go.yaml.in/yaml/v3"
)

// Lateness is how many evaluations later than in one ordered group an alert may fire or resolve.
type Lateness struct {
	// Delay applies to every alert. SpreadSharedDrift may take two more, as it counts the others' conditions.
	Delay int
	// Settle comes on top: for SpreadSkewMinor to fire, for SpreadZoneUnavailable to resolve, and for any alert around an outage.
	Settle int
}

// Order arranges the names of the groups for one scenario.
type Order func(groups []string, scenario int)

// Reversed has every group read the previous evaluation of those before it.
func Reversed(groups []string, _ int) { slices.Reverse(groups) }

// Shuffled gives each scenario another order, the same in every run.
func Shuffled(seed uint64) Order {
	return func(groups []string, scenario int) {
		rand.New(rand.NewPCG(seed, uint64(scenario))).Shuffle(len(groups), func(i, j int) { groups[i], groups[j] = groups[j], groups[i] })
	}
}

// InOrder plays every scenario with the groups in another order. It fails unless the same alerts fire, none early,
// none with a break, and none later than allowed. The rules must be made for an interval of one minute.
func InOrder(t *testing.T, promtool string, rules []byte, order Order, late Lateness) {
	t.Helper()
	path, _ := install(t, promtool, rules)
	for i, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			groups := groupNames(t, rules)
			order(groups, i)
			t.Log("order:", groups)
			play(t, promtool, testFile{[]string{path}, "1m", groups, []testGroup{late.check(s)}})
		})
	}
}

func groupNames(t *testing.T, rules []byte) []string {
	var file struct{ Groups []struct{ Name string } }
	must(t, yaml.Unmarshal(rules, &file))
	var names []string
	for _, group := range file.Groups {
		names = append(names, group.Name)
	}
	return names
}

// check plays the scenario for longer, so that late alerts show, and false ones too.
func (l Lateness) check(s scenario) testGroup {
	longer := s
	longer.minutes += l.Delay + l.Settle
	var figures []figure
	wrong := func(format string, args ...any) {
		figures = append(figures, figure{longer.minutes, fmt.Sprintf(format, args...), nil})
	}
	unexpected := `count by (` + identity + `) (count_over_time(ALERTS{alertstate="firing"}[1d]))`
	for _, f := range s.fires {
		unexpected += fmt.Sprintf(" unless on (%s) count_over_time(%s[1d])", identity, f.series())
	}
	wrong("%s", unexpected)

	for _, f := range s.fires {
		first, last := f.edges(longer.minutes)
		delay := l.Delay + 2*bit(f.alert == sharedDrift)
		firesBy := f.from + f.slack + delay + l.Settle*(bit(f.alert == minor)+bit(s.hasGap()))
		resolvesBy := f.to + f.slack + delay + l.Settle*bit(f.alert == zoneUnavailable || s.hasGap())
		// An alert may be missed only if its cause goes before the longer wait is over.
		if f.to == s.minutes || f.to >= firesBy {
			wrong("absent(count_over_time(%s[1d]))", f.series())
		}
		wrong("%[1]s < %[2]d or %[1]s > %[3]d", first, f.from-f.slack, firesBy)
		wrong("%s < %d", last, f.to-f.slack)
		if f.to < s.minutes {
			wrong("%s > %d", last, resolvesBy)
		}
		wrong("count_over_time(%s[1d]) != %s - %s + 1", f.series(), last, first)

		// An alert that a lost zone inhibits must not outlast it.
		for _, zone := range s.fires {
			if zone.alert == zoneUnavailable && f.alert == awaiting && f.to <= zone.to {
				_, zoneLast := zone.edges(longer.minutes)
				wrong("max(%s) > max(%s)", last, zoneLast)
			}
		}
	}
	return testGroup{Interval: "1m", InputSeries: inputFor(longer), Queries: queriesFor(figures)}
}

// hasGap says whether scrapes or forecasts ever stop.
func (s scenario) hasGap() bool {
	answers := func(minute int) (n int) {
		for _, r := range s.at(minute) {
			n += bit(!r.down) + bit(r.forecasts)
		}
		return n
	}
	for minute := range s.minutes {
		if answers(minute) != answers(minute+1) {
			return true
		}
	}
	return false
}
