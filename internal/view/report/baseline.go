package report

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// The conditions of a check's faults, besides the findings. Baselines store them.
const (
	aboveMaxSkew  = "skew"
	atLevel       = "level"
	countsNothing = "counts_nothing"
	unsettled     = "unsettled"
)

// as lets a baseline cover the problem. One about missing evidence has no fault, and so none does.
func (p Problem) as(condition, detail string, severity int) Problem {
	p.fault = &gate.Fault{Key: gate.KeyOf(model.Workload{Namespace: p.Namespace, Name: p.Name, Type: p.Type}, condition), Severity: severity}
	p.fault.Detail = detail
	return p
}

// atItsLevel lets a baseline cover the problem until an outage deepens, or a risk gains a reason.
func (p Problem) atItsLevel(w *spread.Workload) Problem {
	p = p.as(atLevel, "", 0)
	if w.Level == catalog.LevelOutage {
		outage := forecast.OutageOf(w)
		p.fault.Impact, p.fault.Severity = outage.Impact, outage.Severity
	} else {
		p.fault.Impact, p.fault.Reasons = catalog.ImpactNone, w.Risks()
	}
	return p
}

// rollingOut keeps a pod that is known to be Pending from covering a rollout that has not ended.
func rollingOut(w *spread.Workload) string {
	if spec := workloads.Detail(w); workloads.SeveralRevisions(w) || spec != nil && spec.Rollout != "" {
		return "rollout"
	}
	return ""
}

func (c *Check) faults() (faults []*gate.Fault) {
	for _, p := range slices.Concat(c.Failures, c.Doubts) {
		if p.fault != nil {
			faults = append(faults, p.fault)
		}
	}
	return faults
}

// compare records the faults that any criteria would find, and drops the problems that the baseline knows.
func (c *Check) compare(s *Selection, criteria Criteria) {
	var strictest Check
	everything := Criteria{Findings: catalog.Findings(), Level: catalog.LevelRisk, budgetsUnread: criteria.budgetsUnread}
	for _, w := range s.Result.Workloads {
		strictest.hold(w, everything)
	}
	c.Baseline = gate.NewBaseline("check", "", strictest.faults())

	// A fault that these criteria let pass is neither new nor mended.
	own, unasked, chosen := sets.New(c.faults()...), sets.New(strictest.faults()...), s.Result.Names()
	conditions := append(criteria.failOn(), aboveMaxSkew, countsNothing, unsettled)
	if criteria.Level != "" {
		conditions = append(conditions, atLevel)
	}
	c.Since = criteria.Baseline.Compare(slices.Concat(c.faults(), strictest.faults()), func(f *gate.Fault) bool {
		return own.Has(f) || !unasked.Has(f) && slices.Contains(conditions, f.Condition) && (chosen[f.Workload()] || criteria.Filter.Spans(f.Workload()))
	})
	if slices.ContainsFunc(c.Doubts, func(p Problem) bool { return p.fault == nil }) {
		c.Since.LacksEvidence()
	}
	known := func(p Problem) bool { return p.fault != nil && p.fault.Known }
	c.Failures, c.Doubts = slices.DeleteFunc(c.Failures, known), slices.DeleteFunc(c.Doubts, known)
}
