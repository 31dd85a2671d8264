package remedy

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// ZoneSpreads lists the ways to have new pods go to different zones, the mildest first. They begin with
// what the workload's findings would be mended by. A way with no edit says that its rules may do as they are.
func (c Case) ZoneSpreads() (ways [][]fix.Edit) {
	for _, finding := range []*catalog.Finding{catalog.KeyMissing, catalog.SelectorMissesPods, catalog.MatchLabelKeyMissing} {
		if !c.Has(finding) {
			continue
		}
		for _, tried := range c.fitted(finding).attempts {
			ways = append(ways, tried.edits, c.softened(tried).edits)
		}
	}
	if s := c.zoneConstraint(); s != nil {
		return append(ways, c.tightenings(s)...)
	}
	if c.onePerZone() {
		ways = append(ways, nil)
	}
	sets := []*spread.PeerSet{c.Peers[0]}
	if c.Replicas > 1 || len(c.Minimums) > 0 {
		sets = slices.Compact([]*spread.PeerSet{c.widestPeers(catalog.SingleZone), c.Peers[0]})
	}
	var hard [][]fix.Edit
	for _, set := range sets {
		for _, tried := range c.addConstraint(c.zones.Key, set).attempts {
			constraint := tried.edits[0].(fix.AddConstraint)
			constraint.WhenUnsatisfiable, constraint.NodeTaintsPolicy = corev1.DoNotSchedule, new(corev1.NodeInclusionPolicyHonor)
			ways, hard = append(ways, tried.edits), append(hard, []fix.Edit{constraint})
		}
	}
	return append(ways, hard...)
}

func (c Case) zoneConstraint() *spread.Standing {
	if i := slices.IndexFunc(c.Constraints, func(s *spread.Standing) bool { return c.zones.NamedBy(s.TopologyKey) }); i >= 0 {
		return c.Constraints[i]
	}
	return nil
}

func (c Case) onePerZone() bool {
	return slices.ContainsFunc(c.Pods[0].Template.AntiAffinity, func(term model.AffinityTerm) bool {
		return term.Required() && c.zones.NamedBy(term.TopologyKey) && term.Selector.Matches(c.Pods[0].Labels.Set)
	})
}

// LeavesZonesToChance says that its rules let so many pods all go to one zone. Whether they do then
// depends on how full the nodes are at that moment, which no trial can foresee.
func (c Case) LeavesZonesToChance(replicas int) bool {
	// This is that of the scheduler's default constraint.
	maxSkew := 5
	if s := c.zoneConstraint(); s != nil {
		maxSkew = s.MaxSkew
	}
	return replicas > 1 && replicas <= maxSkew && !c.onePerZone()
}

// tightenings are for a zone constraint that is there. Each starts a rollout, which is what moves the pods.
func (c Case) tightenings(s *spread.Standing) (ways [][]fix.Edit) {
	if !s.Measured {
		return nil
	}
	if s.Cause == "" {
		ways = append(ways, nil)
	}
	tightened := fix.EditConstraints{Keys: []string{s.TopologyKey}, Hard: s.Hard}
	if s.MaxSkew > 1 {
		tightened.MaxSkew = 1
	}
	if pod := c.Pods[0]; pod.RevisionLabel() != "" && pod.Template.Controller.Intermediate() {
		tightened.MatchLabelKeys = []string{pod.RevisionLabel()}
	}
	hard, soft := tightened, tightened
	hard.HonorTaints = true
	if s.Hard {
		soft.WhenUnsatisfiable = corev1.ScheduleAnyway
		return append(ways, []fix.Edit{tightened}, []fix.Edit{hard}, []fix.Edit{soft})
	}
	hard.WhenUnsatisfiable = corev1.DoNotSchedule
	if s.Cause == catalog.SkewMovable && s.MaxSkew == 1 {
		// This is the plan's lasting fix: the soft constraint has let it drift once already.
		return append(ways, []fix.Edit{hard}, []fix.Edit{soft})
	}
	return append(ways, []fix.Edit{soft}, []fix.Edit{hard})
}

// HeldByOwnRule says that its own rule on the zone keeps it out of some zone that has nodes.
func (c Case) HeldByOwnRule() bool {
	forbidden := func(zone string) bool { return !c.zones.Allows(c.CommonestRules(), zone) }
	return slices.ContainsFunc(c.zones.Names(c.zones.Domains(c.Nodes.All)), forbidden)
}

// SharesNoVolume says that some of its pods have a volume that a pod on another node could not use too.
func (c Case) SharesNoVolume() bool {
	return slices.ContainsFunc(c.Pods, func(pod *model.Pod) bool {
		return slices.ContainsFunc(pod.Claims, func(claim string) bool {
			volume := c.volumes[model.Key{Namespace: c.Namespace, Name: claim}]
			return volume == nil || volume.Access != model.ManyNodes || c.Type == "statefulset"
		})
	})
}

// VolumesHoldIt says that some of its pods have a volume that only one zone can mount.
func (c Case) VolumesHoldIt() bool {
	return slices.ContainsFunc(c.HeldPods(), func(held HeldPod) bool { return c.zones.Domains(held.nodes).Count() <= 1 })
}
