package lint

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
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

// Rule is a finding of the catalog, or one that only a manifest can have.
type Rule struct {
	// Meaning says exactly when it holds.
	Name, Summary, Meaning, Fix string
	Severity                    Severity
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
		Meaning: "A new pod finds no node, cannot get its disk, or waits for another pod, in this rollout or in the next.",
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
	findingRules(),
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
