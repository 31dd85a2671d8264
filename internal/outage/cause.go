package outage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Cause is why pods are stuck. It is equal for all pods that one step would free.
type Cause struct {
	Code     catalog.Obstacle
	Sentence string
	// Step says what to do now. It names no change to a manifest, as only explain proves those.
	Step string
}

// Unknown is the code of pods of which it cannot be told whether they come back.
const Unknown catalog.Obstacle = "unknown"

func unknown(why string) Cause {
	return Cause{Unknown, why, "Watch whether they come back. kubectl describe has their Events."}
}

// precedence puts first a webhook, behind which every other step would wait.
func (c Cause) precedence() int {
	switch c.Code {
	case catalog.ObstacleWebhook:
		return 0
	case Unknown:
		return 2
	}
	return 1
}

func (p *player) causeOf(run *sim.Run, r *sim.Replica) (_ Cause, stuck bool) {
	met := run.Obstacle(r)
	if refusal, refused := p.lastRefusal(r.Workload.Subject); refused && r.Replaced() {
		return refusal, true
	}
	switch doubt := run.Unknown(r, met); {
	case met.Admission != nil:
		return p.refusal(met.Admission), true
	case met.Code != "":
		return p.hindrance(r, met), true
	case doubt != "" || r.State != sim.Ready:
		return unknown(cmp.Or(doubt, r.Doubt, r.Workload.Doubt, "Nothing shows that their replacements would become ready.")), true
	case p.Partial:
		return unknown(sim.DoubtOtherNamespaces), true
	}
	return Cause{}, false
}

func (p *player) hindrance(r *sim.Replica, met sim.Obstacle) Cause {
	cause := Cause{met.Code, p.Explain(met, r.Pod), met.Code.Remedy()}
	awaitsNode := met.Code == catalog.ObstacleStuckTerminating || met.Code == catalog.ObstacleNeverEvicted ||
		met.Cause == sim.AttachedToSilentNode || met.Refusal.Filter == placement.VolumeInUse
	switch reach := p.State.Reach(r.Pod); {
	case len(r.Pod.ClaimNames()) > 0 && (len(p.zones) > 0 || !reach.Empty()) && reach.Without(p.down).Without(p.NotReady).Empty() && (awaitsNode || met.Code == catalog.ObstacleVolume):
		return Cause{catalog.ObstacleVolume, "Their volumes can be mounted only on nodes that are down.",
			p.bringBackOr("restore the data into new volumes elsewhere.")}
	case awaitsNode && p.freed[r.Original.ID]:
		cause.Step = "Once the machines are surely off, delete their Nodes."
	case awaitsNode:
		cause.Step = p.bringBack() + ". Deleting the Nodes would not be enough."
	case met.Cause == sim.AwaitsEarlierPod:
		cause.Step = catalog.RemedyEarlierPod
	case met.Code == catalog.ObstacleVolume:
		cause.Step = "Add a node that suits the pods where their volumes are, or free the volumes."
	case met.Code == catalog.ObstacleNoSuitableNode:
		cause.Step = p.bringBackOr("add nodes that suit the pods.")
	case met.Code == catalog.ObstacleSpreadConstraint:
		cause.Step = p.bringBackOr("loosen the constraint. If a change works when it is played, explain shows it beside the Pending pods.")
	case met.Code == catalog.ObstacleNoRoom:
		cause.Step = "Add nodes where the pods may run, or see why the autoscaler does not."
	}
	if p.karpenterAddsNoNode(r.Pod) && (met.Code == catalog.ObstacleNoRoom || met.Code == catalog.ObstacleSpreadConstraint) {
		if cause.Sentence += " " + catalog.KarpenterAddsNoNode; met.Code == catalog.ObstacleNoRoom {
			cause.Step = p.bringBackOr("add nodes in the other zones by hand.")
		}
	}
	return cause
}

func (p *player) karpenterAddsNoNode(pod *placement.Pod) bool {
	return len(p.zones) > 0 && slices.ContainsFunc(pod.Template.Scheduling.Rules.HardKeys, p.Zones.NamedBy) &&
		fix.OnKarpenter(p.State.Nodes, []*model.Pod{pod.Pod})
}

// bringBackOr offers the nodes' return, if any is down, before another step.
func (p *player) bringBackOr(step string) string {
	if len(p.zones) == 0 && p.NotReady.Empty() {
		return strings.ToUpper(step[:1]) + step[1:]
	}
	return p.bringBack() + ", or " + step
}

// bringBack is the start of a sentence.
func (p *player) bringBack() string {
	var names []string
	onlyCordoned := true
	for _, zone := range p.zones {
		names, onlyCordoned = append(names, terminal.Zone(zone.Name)), onlyCordoned && zone.Cordoned > 0
	}
	switch {
	case len(names) == 0:
		return "Bring back the nodes that are down"
	case onlyCordoned && !p.down.Meets(p.NotReady):
		return "Uncordon " + terminal.Some(names) + " once the work there is done"
	}
	return "Bring " + terminal.Some(names) + " back"
}
