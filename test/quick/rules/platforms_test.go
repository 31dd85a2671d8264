package rules_test

import (
	"fmt"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/ruletest"
)

// What docs/platforms.md promises, in intervals.
const (
	mimirLimit = 20
	mimirDelay = 4
	anyDelay   = 9
)

func split(t *testing.T, maxRules int) []byte {
	return ruletest.RuleFile(t, fmt.Sprintf("{maxRulesPerGroup: %d, interval: 1m}", maxRules))
}

type group struct {
	Name  string
	Rules []struct{ Record, Alert, Expr string }
}

func groupsOf(t *testing.T, file []byte) []group {
	t.Helper()
	var parsed struct{ Groups []group }
	lab.Must(t, yaml.Unmarshal(file, &parsed))
	return parsed.Groups
}

var recordName = regexp.MustCompile(`spread:[\w:]+`)

// crossings counts the most times that a change passes from one group to another on its way to an alert.
func crossings(groups []group) (most int) {
	type source struct{ group, crossings int }
	sources := map[string][]source{}
	for i, g := range groups {
		for _, rule := range g.Rules {
			own := source{group: i}
			for _, name := range recordName.FindAllString(rule.Expr, -1) {
				for _, input := range sources[name] {
					if input.group != i {
						input.crossings++
					}
					own.crossings = max(own.crossings, input.crossings)
				}
			}
			// SpreadSharedDrift is two steps further, which its shorter wait makes up for.
			if rule.Alert != "" && rule.Alert != "SpreadSharedDrift" {
				most = max(most, own.crossings)
			}
			sources[rule.Record] = append(sources[rule.Record], own)
		}
	}
	return most
}

func TestTheStatedDelayIsTheDepthOfTheChain(t *testing.T) {
	lab.Must(t, lab.Equal("for Mimir", crossings(groupsOf(t, split(t, mimirLimit))), mimirDelay))
	lab.Must(t, lab.Equal("with every rule apart", crossings(groupsOf(t, split(t, 1))), anyDelay))
}

// shuffledOrReversed shares the scenarios between the two, as each pass over them takes a minute.
func shuffledOrReversed(groups []string, scenario int) {
	if scenario%3 == 0 {
		ruletest.Reversed(groups, scenario)
	} else {
		ruletest.Shuffled(1)(groups, scenario)
	}
}

func TestSplitGroupsRaiseTheSameAlertsInAnyOrder(t *testing.T) {
	for name, c := range map[string]struct {
		maxRules, delay int
		order           ruletest.Order
	}{
		"for Mimir":        {mimirLimit, mimirDelay, shuffledOrReversed},
		"every rule apart": {1, anyDelay, ruletest.Reversed},
	} {
		t.Run(name, func(t *testing.T) {
			ruletest.InOrder(t, promtool(t), split(t, c.maxRules), c.order, ruletest.Lateness{Delay: c.delay, Settle: anyDelay})
		})
	}
}

func TestRulesConfinedToTheExportersNamespace(t *testing.T) {
	ruletest.RunConfined(t, promtool(t), ruletest.RuleFile(t, "workloadNamespaceLabel: exported_namespace"))
}
