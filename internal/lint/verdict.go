package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// decide sets the problems and the losses of zones beside the baseline, and says whether any fails the run. With no cluster, z is nil.
func (l *linter) decide(z *zoneLoss) {
	var faults []*gate.Fault
	for _, p := range l.result.Problems {
		faults = append(faults, p.fault)
	}
	if z != nil {
		faults = append(faults, z.faults...)
	}
	l.result.Baseline = gate.NewBaseline("lint", l.Flags(), faults)
	l.result.Since = l.Baseline.Compare(faults, func(f *gate.Fault) bool {
		if rule := RuleNamed(f.Condition); rule != nil && !rule.IsCondition {
			return f.Severity >= severities[Error] || slices.Contains(l.FailOn, rule)
		}
		return z != nil && z.gate.Asks(f) && !z.waived(f)
	})
	if z != nil {
		z.noteFaults()
	} else if l.Baseline != nil && l.Baseline.Flags != "" {
		l.result.Since.LacksEvidence()
	}
	for i := range l.result.Problems {
		p := &l.result.Problems[i]
		p.Known = p.fault.Known
		l.result.Failed = l.result.Failed || !p.Known && (p.Severity == Error || slices.Contains(l.FailOn, RuleNamed(p.Rule)))
	}
}

// Flags say to a baseline what the manifests were tried on. They are empty with no cluster.
func (o Options) Flags() string {
	switch {
	case o.Cluster == nil:
		return ""
	case o.ScaleUp:
		return "--against --scale-up"
	}
	return "--against"
}

// severities are as a baseline stores them.
var severities = map[Severity]int{Advice: 1, Error: 2}

// recorded leaves the numbers of list items out of the field, so that a fault stays known when those move.
func (f fault) recorded(severity Severity) *gate.Fault {
	o := f.at.object
	key := gate.KeyOf(model.Workload{Namespace: o.meta.Namespace, Name: o.meta.Name, Type: strings.ToLower(o.Kind.Kind)}, f.rule.Name)
	path := slices.DeleteFunc(slices.Clone(f.at.path), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
	recorded := &gate.Fault{Key: key, Severity: severities[severity]}
	if f.rule != RolloutStalls {
		recorded.Detail = strings.TrimSpace(strings.Join(path, ".") + " " + f.detail)
		return recorded
	}
	// A stall is reported at the field that would mend it, which can change while it lasts.
	if recorded.Reasons = []string{string(f.obstacle)}; severity == Error {
		recorded.Severity += f.unplaced
	}
	return recorded
}

// waived also goes by the impact, since a workload that may be down may meet the milder conditions too.
func (z *zoneLoss) waived(f *gate.Fault) bool {
	w := z.byName[f.Workload()]
	return w != nil && (slices.Contains(w.waivers(), f.Condition) || slices.Contains(w.waivers(), string(f.Impact)))
}

// noteFaults makes problems of the conditions that are met, and doubts of those that may be.
func (z *zoneLoss) noteFaults() {
	var met, waived, doubted []*gate.Fault
	for _, f := range z.faults {
		switch {
		case f.Known || !z.gate.Asks(f):
		case z.waived(f):
			waived = append(waived, f)
		case f.Doubt:
			doubted = append(doubted, f)
		default:
			met = append(met, f)
		}
	}
	groups := gravest(met)
	fixes := z.fixes(groups)
	for _, group := range groups {
		z.result.Problems = append(z.result.Problems, z.problemOf(group, fixes[group[0]]))
	}
	for _, group := range gravest(waived) {
		z.result.Waived = append(z.result.Waived, z.problemOf(group, ""))
	}

	if z.result.Doubts = z.lacks(); len(z.result.Doubts) > 0 {
		z.result.Since.LacksEvidence()
	}
	z.result.Doubts = append(z.result.Doubts, gate.Lines(doubted, z.gate.Heading)...)
	if len(met)+len(z.result.Doubts) == 0 {
		// What is waived is as good as known.
		accepted := gate.NewBaseline("", "", slices.DeleteFunc(slices.Clone(z.faults), func(f *gate.Fault) bool { return !f.Known && !z.waived(f) }))
		z.result.Doubts = z.gate.Zoneless(z.after.analysis.Zoneless, accepted)
	}
}

func (z *zoneLoss) problemOf(faults []*gate.Fault, change string) Problem {
	f := faults[0]
	rule := cmp.Or(RuleNamed(f.Condition), RuleNamed(string(z.gate.Conditions[0])))
	if w := z.byName[f.Workload()]; w != nil {
		return fault{rule: rule, at: w.at("spec", "replicas"), message: z.sentence(faults), fix: change}.problem()
	}
	return fault{
		rule: rule, at: z.rivalOf(f.Workload()).at("spec", "replicas"), detail: f.Type + " " + f.Label(),
		message: fmt.Sprintf("The manifests harm %s in %s. %s", workloads.Name(f.Type, f.Name), f.Namespace, z.sentence(faults)),
		fix:     z.neighbourFix(f),
	}.problem()
}

// rivalOf is the first manifest whose pods may share nodes with a neighbour's, or else the first of all.
func (z *zoneLoss) rivalOf(neighbour model.Workload) *workload {
	cluster := z.after.Cluster()
	suited := func(pod *model.Pod) placement.Set { return cluster.State.Nodes.Eligibility(pod.Template.Rules).Suited }
	pods := cluster.Pods(cluster.Workload(neighbour))
	return z.workloads[max(slices.IndexFunc(z.workloads, func(w *workload) bool {
		return len(pods) > 0 && pods[0].Template.Rules != nil && w.sample.Template.Rules != nil && suited(w.sample).Meets(suited(pods[0].Pod))
	}), 0)]
}
