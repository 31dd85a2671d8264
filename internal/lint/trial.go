package lint

import (
	"cmp"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// trial is a cluster on which zones are lost and changes are proved.
type trial struct {
	*forecast.Forecaster
	*fix.Evaluator
	snapshot *model.Snapshot
	analysis *spread.Result
	scaleUp  bool
}

func (l *linter) newTrial(snapshot *model.Snapshot) *trial {
	analysis := spread.Analyze(snapshot, l.Analysis)
	forecaster := forecast.New(snapshot, analysis, l.Pools)
	return &trial{forecaster, remedy.NewEvaluator(snapshot, l.Analysis, forecaster), snapshot, analysis, l.ScaleUp}
}

// An imagined cluster is kept small.
const mostImaginedZones, mostImaginedPods = 16, 1000

// imagine gives a cluster of one roomy node in each zone, where nothing but the constraints and the tolerations can be in
// the way. On it runs a Deployment that has those and the workload's labels.
func (l *linter) imagine(w *workload, constraints []corev1.TopologySpreadConstraint, zones int) (*trial, *workload) {
	zones = min(zones, mostImaginedZones)
	standIn := &workload{object: &object{meta: w.meta}}
	standIn.Kind, standIn.meta.Annotations = appsv1.SchemeGroupVersion.WithKind(deployment), nil
	standIn.spec.Selector, standIn.spec.Template.Labels = w.spec.Selector, w.spec.Template.Labels
	spec := corev1.PodSpec{Containers: []corev1.Container{{}}, Tolerations: w.podSpec().Tolerations}
	keys := []string{l.Analysis.ZoneLabel, corev1.LabelHostname}
	for _, c := range constraints {
		if !l.isZoneKey(c.TopologyKey) {
			c.MinDomains = nil
		}
		spec.TopologySpreadConstraints, keys = append(spec.TopologySpreadConstraints, c), append(keys, c.TopologyKey)
		// More pods than fill every zone past maxSkew would show nothing new.
		standIn.replicas = max(standIn.replicas, zones*(int(c.MaxSkew)+1))
	}
	standIn.replicas, standIn.spec.Template.Spec = min(max(standIn.replicas, zones), w.most, mostImaginedPods), spec
	standIn.owner = standIn.convert(&l.converter)

	empty := &model.Snapshot{Owners: map[types.UID]*model.Owner{}}
	for zone := range zones {
		node := &corev1.Node{Status: corev1.NodeStatus{
			Allocatable: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(2*mostImaginedPods, resource.DecimalSI)},
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		}}
		node.Name, node.Labels = fmt.Sprint("zone-", zone), map[string]string{}
		for _, key := range keys {
			node.Labels[key] = node.Name
		}
		empty.Nodes = append(empty.Nodes, l.converter.Convert(node).(*model.Node))
	}
	cluster := sim.New(empty, spread.Analyze(empty, l.Analysis))
	cluster.RollOut(cluster.Workload(standIn.name()), standIn.revision(thisRevision, standIn.replicas), 0)
	return l.newTrial(cluster.Snapshot()), standIn
}

// proposal is a problem, with the edits that may mend it, the mildest first.
type proposal struct {
	fault
	workload *workload
	// hash is the revision that the edits are rolled out as.
	hash  string
	edits []fix.Edit
	// objection is why a milder edit is not offered.
	objection fix.Objection
}

// prove notes each problem, with the first of its edits that passes as its fix.
func (l *linter) prove(on *trial, proposals []*proposal) {
	for {
		// One evaluation takes one change for each workload.
		var round []*proposal
		var changes []fix.Change
		taken := map[*workload]bool{}
		for _, p := range proposals {
			if w := p.workload; len(p.edits) > 0 && !taken[w] {
				taken[w], round = true, append(round, p)
				changes = append(changes, fix.Change{Workload: w.name(), Edits: p.edits[:1], Manifest: new(w.revision(p.hash, w.replicas))})
			}
		}
		if len(round) == 0 {
			break
		}
		for i, result := range on.Evaluate(changes) {
			if p := round[i]; result.Passed() {
				p.accept(result)
			} else {
				p.edits, p.objection = p.edits[1:], cmp.Or(p.objection, result.Objection)
			}
		}
	}
	for _, p := range proposals {
		p.fix = cmp.Or(p.fix, "None is offered. "+cmp.Or(p.objection.Sentence, "No change to the constraint brings the pods back."))
		l.note(p.fault)
	}
}

func (p *proposal) accept(result *fix.Result) {
	p.edits, p.fix = nil, strings.TrimSpace(result.Sentence()+" "+result.Outage())
	if p.objection.Code == fix.KarpenterAddsNoNode {
		p.fix += " " + p.objection.Sentence
	}
}
