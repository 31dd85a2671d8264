package remedy

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const someRevisions = "It concerns only some of its pods, such as those of another revision."

// edit changes the constraints for which mend returns true.
func (c Case) edit(mend func(*spread.Standing, *fix.EditConstraints) bool) Remedy {
	var edits []fix.Edit
	where := "Set in " + c.PodSpec()
	for _, s := range c.Constraints {
		if edit := (fix.EditConstraints{Keys: []string{s.TopologyKey}, Hard: s.Hard}); mend(s, &edit) {
			if edits = append(edits, edit); edit.TopologyKey != "" {
				where += ", in place of " + s.TopologyKey
			}
		}
	}
	if len(edits) == 0 {
		return Remedy{Where: someRevisions}
	}
	return try("", where+":", edits...)
}

func (c Case) correctSelector(own *metav1.LabelSelector) Remedy {
	return c.edit(func(s *spread.Standing, change *fix.EditConstraints) bool {
		change.LabelSelector = own
		return !slices.ContainsFunc(c.Pods, func(pod *model.Pod) bool { return s.Selector.Matches(pod.Labels.Set) })
	})
}

func (c Case) correctLabelKeys() Remedy {
	key := c.Pods[0].RevisionLabel()
	if key == "" {
		return editTemplate("These pods have no revision label, so remove matchLabelKeys.")
	}
	return c.edit(func(s *spread.Standing, change *fix.EditConstraints) bool {
		change.MatchLabelKeys, change.DropLabelKeys = []string{key}, s.MissingLabelKeys
		return len(s.MissingLabelKeys) > 0
	})
}

func (c Case) lowerMinDomains() Remedy {
	// A domain that is down is to be brought back, not written out of the manifest.
	for _, s := range c.Constraints {
		if s.SchedulerDomains < s.MinDomains && s.Usable+s.Down >= s.MinDomains {
			return Remedy{Advice: fmt.Sprintf("Bring back the nodes of %s. Lower minDomains only if that is gone for good.", downDomains(s))}
		}
	}
	return c.edit(func(s *spread.Standing, change *fix.EditConstraints) bool {
		// For pods that it blocks, the change is the one in fix.Loosenings.
		if change.MinDomains = new(int32(0)); c.Blocked == 0 {
			change.MinDomains = new(int32(max(s.SchedulerDomains, 1)))
		}
		return s.SchedulerDomains < s.MinDomains
	})
}

// minDomainsWouldBlock says that leaving out the domains which take no pod would leave too few.
func minDomainsWouldBlock(s *spread.Standing) bool {
	return s.Usable < s.MinDomains
}

func (c Case) honorPolicies() Remedy {
	offLimits := func(s *spread.Standing) bool { return s.Hard && s.OffLimits > 0 }
	for _, s := range c.Constraints {
		if offLimits(s) && minDomainsWouldBlock(s) {
			return Remedy{Advice: fmt.Sprintf("Add nodes that suit the pods in another domain. Leaving that domain out of the count would not help: "+
				"%s would remain, and minDomains is %d.", terminal.Count(s.Usable, "usable domain"), s.MinDomains)}
		}
	}
	r := c.edit(func(s *spread.Standing, change *fix.EditConstraints) bool {
		change.HonorAffinity, change.HonorTaints = !s.HonorAffinity, !s.HonorTaints
		return offLimits(s)
	})
	r.Advice = "Have the scheduler count only the nodes that the pods can use."
	return r
}

func (c Case) addDomains() Remedy {
	inOneZone := len(c.Zones) == 1 && slices.ContainsFunc(c.Constraints, func(s *spread.Standing) bool { return c.zones.NamedBy(s.TopologyKey) })
	if inOneZone && c.zones.Domains(c.Nodes.All).Count() > 1 && !c.allowsAnotherZone(c.Zones[0].Zone) {
		return editTemplate("Its own rule on the zone allows only " + terminal.Zone(c.Zones[0].Zone) + ". Widen that rule, or drop the constraint.")
	}
	return Remedy{}
}

// betaLabelAdvice is for a zone constraint on nodes that have only the old zone label.
func (c Case) betaLabelAdvice() string {
	i := slices.IndexFunc(c.notes, func(note catalog.Note) bool { return note.Code == catalog.NoteBetaZoneLabel })
	if i < 0 || !slices.ContainsFunc(c.Constraints, func(s *spread.Standing) bool { return s.TopologyKey == c.zones.Key }) {
		return ""
	}
	return c.notes[i].Message
}

func (c Case) correctKey() Remedy {
	if advice := c.betaLabelAdvice(); advice != "" {
		return Remedy{Advice: advice}
	}
	r := c.edit(func(s *spread.Standing, change *fix.EditConstraints) bool {
		if key := strings.ToLower(s.TopologyKey); strings.Contains(key, "zone") {
			change.TopologyKey = c.zones.Key
		} else if strings.Contains(key, "host") {
			change.TopologyKey = corev1.LabelHostname
		}
		return s.SchedulerDomains == 0 && !s.Measured && change.TopologyKey != s.TopologyKey && !c.Nodes.WithKey(change.TopologyKey).Empty()
	})
	if len(r.attempts) == 0 {
		return Remedy{Where: "Label each node with: kubectl label node NODE KEY=VALUE"}
	}
	return r
}

func (c Case) requireKeys() Remedy {
	if advice := c.betaLabelAdvice(); advice != "" {
		return Remedy{Advice: advice}
	}
	var keys fix.RequireNodeKeys
	for _, s := range c.Constraints {
		if s.TopologyKey != corev1.LabelHostname {
			keys = append(keys, s.TopologyKey)
		}
	}
	// A pod that its volume holds on such a node could never run again under that affinity.
	if len(keys) == 0 || len(c.HeldPods()) > 0 {
		return Remedy{Advice: "Label every node with the key."}
	}
	return try("", "Set in "+c.PodSpec()+":", keys)
}

// loosenSelector drops the entries that keep the pods from the nearest node.
func (c Case) loosenSelector() Remedy {
	fits := slices.DeleteFunc(c.Nodes.Fits(c.CommonestRules()), func(fit placement.Fit) bool { return fit.UnmetAffinity })
	if len(fits) == 0 {
		return Remedy{Where: "No node meets the required node affinity."}
	}
	nearest := slices.MinFunc(fits, func(a, b placement.Fit) int { return len(a.UnmetSelector) - len(b.UnmetSelector) })
	if len(nearest.UnmetSelector) == 0 {
		return Remedy{Where: someRevisions}
	}
	var edits []fix.Edit
	for _, entry := range nearest.UnmetSelector {
		key, _, _ := strings.Cut(entry, "=")
		edits = append(edits, fix.DropNodeSelector{Key: key})
	}
	return try("", "Correct or remove in "+c.PodSpec()+":", edits...)
}
