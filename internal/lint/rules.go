package lint

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

// WaiveAnnotation lists the rules that do not apply to the object that carries it.
const WaiveAnnotation = "spread-exporter/lint-waive"

// Severity says whether a problem fails the run by itself.
type Severity string

// The severities.
const (
	Error  Severity = "error"
	Advice Severity = "advice"
)

// Rule is a finding of the catalog, a condition of the forecast, or one that only a manifest can have.
type Rule struct {
	// Meaning says exactly when it holds.
	Name, Summary, Meaning, Fix string
	Severity                    Severity
	// IsCondition marks one of whatif's, which is a problem only under --fail-on.
	IsCondition bool
}

// The rules that only a manifest can have.
var (
	InvalidManifest = &Rule{
		Name: "invalid_manifest", Severity: Error,
		Summary: "The API server would refuse a field, or drop it",
		Meaning: "A kind, an apiVersion or a field is one that the API does not have, or has a value that it refuses in the object or in its pods.",
		Fix:     "Correct the field.",
	}
	UnknownTopologyKey = &Rule{
		Name: "unknown_topology_key", Severity: Error,
		Summary: "A topology key is a near miss of a well-known one",
		Meaning: "The key of a constraint or of a pod affinity term is close to a well-known node label, and no node is known to carry it.",
		Fix:     "Correct the topologyKey.",
	}
	RolloutStalls = &Rule{
		Name: "rollout_stalls", Severity: Error,
		Summary: "The rollout cannot finish on this cluster",
		Meaning: "A new pod is refused, finds no node, cannot get its disk, or waits for another pod, in this rollout or in the next.",
		Fix:     "Add nodes that suit the pods, loosen the rule that refuses them, or run fewer replicas.",
	}
	BlocksFailover = &Rule{
		Name: "blocks_failover", Severity: Advice,
		Summary: "A hard zone constraint refuses replacements while a zone is dead",
		Meaning: "A DoNotSchedule zone constraint still counts a dead zone, or its minDomains needs that zone, so the lost pods stay Pending.",
		Fix:     "Set whenUnsatisfiable: ScheduleAnyway.",
	}
	RolloutSkews = &Rule{
		Name: "rollout_skews", Severity: Advice,
		Summary: "A constraint counts the old pods of a rollout",
		Meaning: "A rollout that surges can end uneven, because matchLabelKeys lacks the label of the revision.",
		Fix:     "Name the label that marks a revision in matchLabelKeys.",
	}
	NoSpread = &Rule{
		Name: "no_spread", Severity: Advice,
		Summary: "Nothing asks for the pods to be in several zones",
		Meaning: "The workload can have two or more pods, and has no constraint or anti-affinity on a key other than the hostname.",
		Fix:     "Add a zone constraint.",
	}
	MinimumAboveReplicas = &Rule{
		Name: "minimum_above_replicas", Severity: Advice,
		Summary: "The declared minimum is above the replicas",
		Meaning: "The workload declares that it needs more ready pods than its replicas, or than its autoscaler's minimum.",
		Fix:     "Lower " + catalog.MinReadyAnnotation + ", or run more replicas.",
	}
)

var rules = slices.Concat(
	[]*Rule{InvalidManifest, UnknownTopologyKey, RolloutStalls, BlocksFailover, RolloutSkews, NoSpread, MinimumAboveReplicas},
	findingRules(), conditionRules(),
)

func findingRules() []*Rule {
	var made []*Rule
	for _, finding := range catalog.Findings() {
		rule := &Rule{Name: finding.Name, Summary: finding.Summary, Meaning: finding.Meaning, Fix: finding.Fix, Severity: Advice}
		if finding.Ineffective || slices.Contains(catalog.BlockingBudgetFindings(), finding) {
			rule.Severity = Error
		}
		made = append(made, rule)
	}
	return made
}

// severe are the conditions under which a workload stops working.
var severe = []forecast.Condition{
	forecast.Condition(catalog.ImpactDown), forecast.Condition(catalog.ImpactBelowMinimum), forecast.Condition(catalog.ImpactLosesMajority),
}

func conditionRules() []*Rule {
	var made []*Rule
	for _, condition := range forecast.Conditions() {
		rule := &Rule{
			Name: string(condition), Severity: Error, IsCondition: true, Summary: "The loss of a zone meets the condition " + string(condition),
			Meaning: "Once the manifests are applied, whatif would fail on it: for one of their workloads, or for another that they harm.",
			Fix:     "Remove what holds the pods up, or waive " + string(condition) + ".",
		}
		if condition != forecast.NotRecovered && condition != forecast.DrainBlocked {
			rule.Fix = "Run enough pods outside each zone to do without it, or waive " + rule.Name + "."
		}
		made = append(made, rule)
	}
	return made
}

// FailOn gives the rules that the words of --fail-on choose. With no cluster, all has no condition.
func FailOn(words []string, againstCluster bool) (chosen []*Rule, err error) {
	for _, word := range words {
		switch rule := RuleNamed(word); {
		case word == All || word == string(Advice):
			chosen = append(chosen, slices.DeleteFunc(Rules(), func(r *Rule) bool {
				return r.IsCondition && (word != All || !againstCluster || !slices.Contains(severe, forecast.Condition(r.Name)))
			})...)
		case rule == nil:
			return nil, fmt.Errorf("there is no rule %q; choose from %s", word, strings.Join(FailOnWords(), ", "))
		case rule.IsCondition && !againstCluster:
			return nil, fmt.Errorf("%s is judged on a cluster, so give --against or --against-cluster", word)
		default:
			chosen = append(chosen, rule)
		}
	}
	return chosen, nil
}

// All chooses every rule, and the conditions under which a workload stops working.
const All = "all"

// FailOnWords lists what FailOn takes.
func FailOnWords() []string {
	words := []string{All, string(Advice)}
	for _, rule := range rules {
		words = append(words, rule.Name)
	}
	return words
}

// Rules lists every rule.
func Rules() []*Rule {
	return slices.Clone(rules)
}

// RuleNamed returns nil if there is no such rule.
func RuleNamed(name string) *Rule {
	if i := slices.IndexFunc(rules, func(r *Rule) bool { return r.Name == name }); i >= 0 {
		return rules[i]
	}
	return nil
}
