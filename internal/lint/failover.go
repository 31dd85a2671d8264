package lint

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
)

// judgeFailover loses each zone of an imagined cluster, so that only the constraint can keep the pods from coming back.
// It is nil if they do come back.
func (l *linter) judgeFailover(w *workload, index, zones int) *proposal {
	all := w.podSpec().TopologySpreadConstraints
	alone, standIn := l.imagine(w, all[index:index+1], zones)
	_, lost := alone.firstLoss(standIn)
	if lost == nil {
		return nil
	}
	p := &proposal{workload: w, hash: nextRevision, fault: fault{
		rule: BlocksFailover, at: w.constraints().item(index).at("whenUnsatisfiable"),
		message: fmt.Sprintf("With one of %d zones dead, lost pods stay away however much room is left. %s", zones, lost.Obstacles[0].Sentence),
	}}

	// The change must also get the pods past the other constraints.
	imagined, standIn := l.imagine(w, all, zones)
	outcome, lost := imagined.firstLoss(standIn)
	if lost == nil {
		return p
	}
	remedy := imagined.Remedies(outcome, []*forecast.Workload{lost})[lost]
	switch {
	case remedy == nil || remedy.Result == nil:
	case l.Cluster != nil:
		p.edits = slices.Concat(remedy.Edits, []fix.Edit{fix.Soften(w.sample.Template, all[index].TopologyKey)})
	default:
		p.accept(remedy.Result)
		if edit, _ := remedy.Edits[0].(fix.EditConstraints); edit.WhenUnsatisfiable != corev1.ScheduleAnyway {
			p.fix += " " + catalog.KarpenterCondition
		}
	}
	return p
}

// firstLoss finds a zone from whose loss the workload does not recover. Both results are nil if there is none.
func (t *trial) firstLoss(w *workload) (*forecast.Outcome, *forecast.Workload) {
	for _, zone := range t.Zones() {
		outcome := t.Today(forecast.Scenario{Zone: zone})
		if lost := outcome.Find(w.name()); lost != nil && !lost.Recovers() && len(lost.Obstacles) > 0 {
			return outcome, lost
		}
	}
	return nil, nil
}

// adoptRemedies gives a constraint that blocks on the cluster itself the change that whatif would give it there.
func (t *trial) adoptRemedies(proposals []*proposal) {
	blocked, of := map[*forecast.Outcome][]*forecast.Workload{}, map[*forecast.Workload]*proposal{}
	for _, p := range proposals {
		if outcome, lost := t.firstLoss(p.workload); lost != nil && p.rule == BlocksFailover {
			blocked[outcome], of[lost] = append(blocked[outcome], lost), p
		}
	}
	for _, zone := range t.Zones() {
		outcome := t.Today(forecast.Scenario{Zone: zone})
		for lost, remedy := range t.Remedies(outcome, blocked[outcome]) {
			if remedy.Result != nil && remedy.Obstacle == catalog.ObstacleSpreadConstraint {
				of[lost].objection = remedy.Withheld[remedy.Obstacle]
				of[lost].accept(remedy.Result)
			}
		}
	}
}
