package remedy

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Obstacle says why no eviction would mend a constraint's skew, and is empty if its cause is movable.
func (c Case) Obstacle(s *spread.Standing) string {
	switch s.Cause {
	case catalog.SkewDomainDown:
		if OthersCanEvenOut(s) {
			return "The skew lasts until each node that is down is back or removed. Meanwhile " +
				terminal.Count(s.MinMoves, "move") + " would even out the nodes that are up."
		}
		return "No node is up for it in " + downDomains(s) + ", so no pod can move there. Do not evict until it is back."
	case catalog.SkewVolumePinned:
		return c.moveData()
	case catalog.SkewNoMoveHelps:
		if i := slices.IndexFunc(s.Domains, func(d spread.DomainPods) bool { return d.State == catalog.DomainOffLimits }); i >= 0 {
			return fmt.Sprintf("The usable domains are even, but %s is off limits now and still has %s. "+
				"The skew lasts until it suits them again, or they are replaced.", s.Domains[i].Domain, terminal.Count(s.Domains[i].Pods, "pod"))
		}
		return "The usable domains are already even, so the skew lasts until there are more of them."
	}
	return ""
}

// OthersCanEvenOut is for a hostname constraint with a node down. In a large cluster some node always is,
// and unlike a zone it is not worth waiting for.
func OthersCanEvenOut(s *spread.Standing) bool {
	return s.Cause == catalog.SkewDomainDown && s.TopologyKey == corev1.LabelHostname && s.MinMoves > 0
}

// Healing says whether drift can end by itself, and is empty when there is none.
func (c Case) Healing() []string {
	drifted := c.Drifted()
	if len(drifted) == 0 {
		return c.healingWithoutDrift()
	}
	switch worst := drifted[0]; worst.Cause {
	case catalog.SkewDomainDown:
		if len(c.HeldPods()) > 0 {
			return []string{"Not yet. " + c.Obstacle(worst)}
		}
		return []string{"Not yet. " + c.Obstacle(worst), "Once it is back: " + c.newPods(worst)}
	case catalog.SkewVolumePinned:
		return []string{heldForGood}
	case catalog.SkewNoMoveHelps:
		return []string{"No. " + c.Obstacle(worst)}
	default:
		if minDomainsWouldBlock(worst) {
			return []string{fmt.Sprintf("No. Moving pods would only even out the %s, and minDomains is %d.",
				terminal.Count(worst.Usable, "usable domain"), worst.MinDomains)}
		}
		return []string{c.newPods(worst), "To see whether it can be mended now: " + c.PlanCommand()}
	}
}

const heldForGood = "No. A replacement pod follows its volume, so neither eviction nor a rollout moves it."

func (c Case) healingWithoutDrift() []string {
	uneven := []*catalog.Finding{catalog.SingleZone, catalog.ZoneImbalance, catalog.AntiAffinityOnly, catalog.VolumePinned}
	switch {
	case !slices.ContainsFunc(uneven, c.Has):
		return []string{}
	case c.volumesHold(c.zones.Topology, c.Peers[0].FullestZone):
		return []string{heldForGood}
	}
	return []string{"No. The scheduler never moves a running pod."}
}

// newPods says whether anything will make the new pods that alone can fill an empty domain.
func (c Case) newPods(s *spread.Standing) string {
	const never = "The scheduler never moves a running pod, so only new pods can even it out"
	hpa, detail := c.Autoscalers.Of(c.Workload.Workload), workloads.Detail(c.Workload)
	switch unsettled := workloads.Unsettled(c.Workload); {
	case detail == nil && workloads.SeveralRevisions(c.Workload):
		return fmt.Sprintf("Perhaps. %s. Pods of several revisions run, so a rollout would make some, unless it is paused.", never)
	case detail != nil && detail.Deleting:
		return fmt.Sprintf("No. %s, and %s.", never, unsettled)
	case detail != nil && detail.Refusal != "":
		return fmt.Sprintf("Not yet. %s, and %s.", never, unsettled)
	case unsettled != "":
		return fmt.Sprintf("Perhaps. %s, and some are on their way (%s).", never, unsettled)
	case c.Autoscalers == nil:
		return fmt.Sprintf("Only if it is scaled up. %s.", never)
	case hpa == nil:
		return fmt.Sprintf("No. %s, and no autoscaler was found that would make them.", never)
	case hpa.Current >= hpa.Max:
		return fmt.Sprintf("No. %s, and HPA %s is at maxReplicas (%d), so it makes no new pods.", never, hpa.Name, hpa.Max)
	}
	room := fmt.Sprintf("%s. HPA %s can add %s under load", never, hpa.Name, terminal.Count(hpa.Max-hpa.Current, "pod"))
	fullest, needed := 0, 0
	for _, domain := range s.Domains {
		fullest = max(fullest, domain.Pods)
	}
	for _, domain := range s.Domains {
		if domain.State != catalog.DomainOffLimits {
			needed += max(fullest-s.MaxSkew-domain.Pods, 0)
		}
	}
	if needed > hpa.Max-hpa.Current {
		return fmt.Sprintf("Only in part. %s, and it would take %d.", room, needed)
	}
	return fmt.Sprintf("Perhaps. %s, which could be enough.", room)
}
