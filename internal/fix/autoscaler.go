package fix

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// autoscalerObjection is to a change with which the workload ends worse once the autoscalers have
// acted, and to one that sets a hard zone constraint, or keeps it, under which Karpenter leaves pods waiting.
func autoscalerObjection(r *Result, zones *placement.Zones) Objection {
	hard := setsHardConstraint(r, zones)
	for _, loss := range r.Losses {
		if loss.After == nil {
			continue
		}
		after := loss.After.AfterScaleUp()
		left := fmt.Sprintf("Losing %s could leave %d of %d ready until it returns.", loss.Subject(), after.ReadyAtWorst, after.Ready)
		switch before := loss.Before; {
		case hard && loss.Zone != "" && loss.After.Certainty == catalog.Unknown && OnKarpenter(zones.Nodes(), r.After.Pods):
			return Objection{KarpenterAddsNoNode,
				fmt.Sprintf("%s Whether it would recover from losing %s without one cannot be told.", catalog.KarpenterAddsNoNode, loss.Zone)}
		case hard && asksForLostZone(loss.After):
			return Objection{KarpenterAddsNoNode, catalog.KarpenterAddsNoNode + " " + left}
		case before == nil || before.ScaledUp == nil || after.Certainty == catalog.Unknown:
		case after.ReadyAtWorst < min(before.ScaledUp.ReadyAtWorst, after.Ready):
			return Objection{WorseAfterScaleUp, "It would end worse than today once the autoscaler has acted. " + left}
		}
	}
	return Objection{}
}

func setsHardConstraint(r *Result, zones *placement.Zones) bool {
	patch, _ := r.Patch.(PodSpecPatch)
	return slices.ContainsFunc(patch.Constraints, func(c ConstraintPatch) bool {
		// Naming the revision's label changes nothing in a zone's loss.
		labelKeys := ConstraintPatch{TopologyKey: c.TopologyKey, WhenUnsatisfiable: c.WhenUnsatisfiable, MaxSkew: c.MaxSkew, MatchLabelKeys: c.MatchLabelKeys}
		return c.WhenUnsatisfiable == corev1.DoNotSchedule && zones.NamedBy(c.TopologyKey) && (c.MatchLabelKeys == nil || c != labelKeys)
	})
}

// asksForLostZone says that some of the workload's pods wait, in some order of events, while Karpenter asks for a node in the lost zone.
func asksForLostZone(w *forecast.Workload) bool {
	return w.AfterScaleUp().AsksForLostZone
}

// beatenAfterScaleUp says that a change costs nothing on today's nodes, and lets an autoscaler bring more pods back.
func (best *Remedy) beatenAfterScaleUp(played *forecast.Workload) bool {
	return best.autoscaled && hindered(played) <= hindered(best.Played) && beats(played.AfterScaleUp(), best.Played.AfterScaleUp())
}

// OnKarpenter says whether pods run on Karpenter's nodes, or may. It is for where nothing can be played.
func OnKarpenter(nodes *placement.Nodes, pods []*model.Pod) bool {
	karpenters := nodes.WithKey(catalog.KarpenterPoolLabel).Or(nodes.WithKey(catalog.KarpenterProvisionerLabel))
	return !karpenters.Empty() && slices.ContainsFunc(pods, func(pod *model.Pod) bool {
		node, known := nodes.Number(pod.Node)
		return known && karpenters.Has(node) || nodes.Eligibility(pod.Template.Rules).Suited.Meets(karpenters)
	})
}
