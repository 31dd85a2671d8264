package outage

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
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

const (
	obstacleWebhook catalog.Obstacle = "webhook"
	obstacleRefused catalog.Obstacle = "refused"
)

func unknown(why string) Cause {
	return Cause{Unknown, why, "Watch whether they come back. kubectl describe has their Events."}
}

// precedence puts first a webhook, behind which every other step would wait.
func (c Cause) precedence() int {
	switch c.Code {
	case obstacleWebhook:
		return 0
	case Unknown:
		return 2
	}
	return 1
}

func (p *player) causeOf(run *sim.Run, r *sim.Replica) (_ Cause, stuck bool) {
	met := run.Obstacle(r)
	if refusal, refused := lastRefusal(r.Workload.Subject); refused && r.Replaced() {
		return refusal, true
	}
	switch doubt := run.Unknown(r, met); {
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

// whyUnmade is for pods that a workload wants, and that do not exist.
func (p *player) whyUnmade(w *Workload, subject *spread.Workload) Cause {
	if refusal, refused := lastRefusal(subject); refused {
		return refusal
	}
	if spec := workloads.Detail(subject); subject.Type == "statefulset" && len(w.Stuck) > 0 && (spec == nil || !spec.Parallel) {
		// They wait for an earlier member.
		return w.Stuck[0].Cause
	}
	return unknown("Their controller has not made the pods, and does not say why. A webhook or a quota may refuse them.")
}

var (
	unansweredWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	// The name of the pod would make each workload's refusal a cause of its own.
	refusedPod = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)
)

// lastRefusal is what the API server answered when the workload's controller last asked for a pod, if it refused.
func lastRefusal(subject *spread.Workload) (_ Cause, refused bool) {
	spec := workloads.Detail(subject)
	if spec == nil || spec.Refusal == "" {
		return Cause{}, false
	}
	if match := unansweredWebhook.FindStringSubmatch(spec.Refusal); match != nil {
		return webhookIsDown(match[1]), true
	}
	return refusedBy("The API server refuses the new pods: " + refusedPod.ReplaceAllString(spec.Refusal, "")), true
}

func webhookIsDown(name string) Cause {
	return Cause{obstacleWebhook, "The webhook " + name + " fails closed and does not answer, so the API server refuses new pods.",
		"Get a pod of that webhook ready. If it refuses its own pods, save its configuration and remove it until one is ready; " +
			"what it enforces lapses meanwhile."}
}

func refusedBy(sentence string) Cause {
	return Cause{obstacleRefused, sentence, "Mend the object that refuses the pods, or their template."}
}
