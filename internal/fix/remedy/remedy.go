// Package remedy fits advice to a diagnosis. A judged workload goes in; what mends each
// of its findings, and whether its drift can heal, come out.
package remedy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Remedy is the advice on one finding of one workload.
type Remedy struct {
	Advice string
	// Where says what to do with Change. It stands alone where the remedy is no edit of a manifest.
	Where string
	// Change has passed fix.Evaluate, and prints as YAML. It holds the fields to set, and those that say which entry is meant.
	Change any
	// inTemplate is for Advice that asks in words for a change to the pod template.
	inTemplate bool
	trial
}

func editTemplate(advice string) Remedy {
	return Remedy{Advice: advice, inTemplate: true}
}

// try is for a remedy with a single change to try.
func try(advice, where string, edits ...fix.Edit) Remedy {
	return Remedy{Advice: advice, trial: trial{attempts: []attempt{{edits: edits, where: where}}}}
}

// Advisor holds the indexes of one snapshot. It is not safe for concurrent use.
type Advisor struct {
	Nodes *placement.Nodes
	Index *workloads.Index
	// Autoscalers is nil when they were not read.
	Autoscalers model.Autoscalers
	// Partial says that some pods may be out of sight, so that nothing is known of room.
	Partial bool
	// PlaysNothing is for a cluster too large to play changes on. None is then shown.
	PlaysNothing bool

	snapshot *model.Snapshot
	options  spread.Options
	zones    *placement.Zones
	notes    []catalog.Note
	volumes  map[model.Key]*model.Volume
	proofs   *fix.Evaluator
	cluster  *sim.Cluster
}

// NewAdvisor takes a snapshot, with the options and the result of its analysis.
func NewAdvisor(snapshot *model.Snapshot, options spread.Options, result *spread.Result) *Advisor {
	a := &Advisor{
		Nodes: placement.NewNodes(snapshot.Nodes, options.PassingTaints), Index: workloads.NewIndex(snapshot),
		Autoscalers: model.NewAutoscalers(snapshot),
		snapshot:    snapshot, options: options, notes: result.Notes, volumes: map[model.Key]*model.Volume{},
	}
	a.zones = a.Nodes.Zones(result.ZoneLabel)
	for _, volume := range snapshot.Volumes {
		a.volumes[volume.Claim] = volume
	}
	return a
}

// Case is the advice on one workload.
type Case struct {
	*Advisor
	*spread.Workload
}

// For turns to one workload.
func (a *Advisor) For(w *spread.Workload) Case {
	return Case{a, w}
}

// Advise gives the advice on one of the workload's findings in words, and plays nothing.
func (c Case) Advise(finding *catalog.Finding) string {
	return cmp.Or(c.fitted(finding).Advice, finding.Fix)
}

// HasChangeToTry says whether Mend would try a change.
func (c Case) HasChangeToTry(finding *catalog.Finding) bool {
	return len(c.fitted(finding).attempts) > 0
}

// Mend gives the advice on one of the workload's findings, with a change if one is proven.
func (c Case) Mend(finding *catalog.Finding) Remedy {
	r := c.fitted(finding)
	r.Advice = cmp.Or(r.Advice, finding.Fix)
	if r.mended == nil {
		r.mended = func(result *fix.Result) bool { return !result.After.Has(finding) }
	}
	if r.inTemplate && !c.PlaysNothing {
		r.Advice = sentences(r.Advice, c.evaluator().RolloutOutage(c.Workload.Workload))
	}
	return c.prove(r)
}

// fitted leaves Advice empty where the catalog's fits.
func (c Case) fitted(finding *catalog.Finding) Remedy {
	switch finding {
	case catalog.KeyMissing:
		return c.correctKey()
	case catalog.PodsOutsideDomains:
		return c.requireKeys()
	case catalog.SelectorMissesPods:
		return c.withSelector(c.correctSelector)
	case catalog.MatchLabelKeyMissing:
		return c.correctLabelKeys()
	case catalog.TooFewDomains:
		return c.lowerMinDomains()
	case catalog.OffLimitsDomain:
		return c.honorPolicies()
	case catalog.OneDomain:
		return c.addDomains()
	case catalog.NoMatchingNode:
		return c.loosenSelector()

	case catalog.SingleZone, catalog.MajorityInOneZone, catalog.ZoneImbalance, catalog.AntiAffinityOnly:
		return c.spreadOverZones(finding)
	case catalog.SingleNode, catalog.NodeConcentration:
		return c.spreadOverNodes(finding)
	case catalog.VolumePinned:
		return Remedy{Advice: c.moveData()}
	case catalog.VolumeUnreachable:
		return c.reachVolumes()
	case catalog.CannotBeReplaced:
		return c.makeReplaceable()
	case catalog.WebhookInOneZone:
		return c.spreadWebhook()
	case catalog.ZoneOverloaded:
		return Remedy{Advice: sentences(c.ServiceFault(finding).Sentence, finding.Fix)}

	case catalog.PDBMissing:
		return c.addBudget()
	case catalog.PDBOverlap:
		return c.keepOneBudget()
	case catalog.PDBNeverAllows, catalog.PDBClosesAtMinimum, catalog.PDBRoundsUp, catalog.PDBSyncFailed:
		return c.mendBudget(finding)
	case catalog.AnnotationInvalid:
		return Remedy{Advice: strings.Join(c.InvalidAnnotations, " ")}
	}
	return Remedy{}
}

// withSelector is for a change that must select the workload's pods and no others.
func (c Case) withSelector(change func(*metav1.LabelSelector) Remedy) Remedy {
	selector, err := c.Index.Selector(c.Workload)
	if err != nil {
		return Remedy{Where: "First give its pod template a label of its own, because " + err.Error() + "."}
	}
	return change(selector)
}

// PodSpec says where a change to the workload's pods belongs. An operator would undo one made to what it owns.
func (c Case) PodSpec() string {
	switch {
	case c.Owner != nil && c.Owner.Controller.Kind != "":
		return "the pod settings of " + workloads.Name(c.Owner.Controller.Kind, c.Owner.Controller.Name)
	case c.Pods[0].Template.Controller.Intermediate() || c.Type == "statefulset":
		return "spec.template.spec"
	}
	return "the pod settings of " + workloads.Name(c.Type, c.Name)
}

// PlanCommand is the command that says how to move the workload's pods.
func (c Case) PlanCommand() string {
	return c.command("plan")
}

func (c Case) command(verb string) string {
	return "kubectl spread " + verb + " -n " + terminal.Word(c.Namespace) + " " + terminal.Word(workloads.Name(c.Type, c.Name))
}

// CommonestRules are those of most of its pods.
func (c Case) CommonestRules() *model.Rules {
	pods := map[*model.Rules]int{}
	for _, pod := range c.Pods {
		pods[pod.Template.Rules]++
	}
	return slices.MaxFunc(slices.Collect(maps.Keys(pods)), func(a, b *model.Rules) int {
		return cmp.Or(cmp.Compare(pods[a], pods[b]), slices.Compare(a.Digest[:], b.Digest[:]))
	})
}
