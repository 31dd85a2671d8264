package spread

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// findPodless returns the workloads that want pods and have no live one, sorted.
func (n *namespace) findPodless(withPods map[model.Workload]*workloadAnalysis) []*Workload {
	// Without its ReplicaSets, a Deployment only seems to have no pod.
	unattributed := map[model.Workload]bool{}
	for _, c := range n.cohorts {
		if deployment, named := c.template.NamesakeDeployment(); named && len(c.live) > 0 && n.controllerOf(c) == nil {
			unattributed[deployment] = true
		}
	}
	var podless []*Workload
	for _, owner := range n.owners {
		name, _ := owner.WantsPods()
		if w := withPods[name]; (w == nil || len(w.cohorts) == 0) && !unattributed[name] {
			podless = append(podless, &Workload{
				Workload: name, Owner: owner, NamespaceLabels: n.object.Labels,
				Muted: owner.Muted || n.object.Muted, Replicas: owner.Replicas, replicasKnown: true, Level: catalog.LevelOutage,
				mutedFindings: findingsMutedBy(owner.Mute, n.object.Mute),
				Peers:         []*PeerSet{{Kind: PeersOfWorkload, Name: name.Name, Members: []model.Workload{name}, Size: owner.Replicas}},
			})
		}
	}
	// Dumps that were taken at different times can hold two objects of one name.
	slices.SortFunc(podless, func(a, b *Workload) int { return cmp.Or(a.Compare(b.Workload), cmp.Compare(a.Owner.UID, b.Owner.UID)) })
	podless = slices.CompactFunc(podless, func(a, b *Workload) bool { return a.Workload == b.Workload })
	if len(podless) > 0 {
		n.podless = placement.NewSelectorIndex(podless, func(w *Workload) labels.Set { return w.Owner.Detail.PodLabels })
	}
	return podless
}

// headcount is a number of pods, with and without those of absent workloads that keep no state.
// A declared minimum is of all, and a quorum that is only guessed at is of its likely members.
type headcount struct {
	all, members int
	// guessed says that pods may be missing from the count.
	guessed bool
}

// wantedUnder counts the pods that a selector would match if each workload had all that it wants.
// A majority is of those, so it does not shrink as members are lost.
func (n *namespace) wantedUnder(selector *model.Selector) headcount {
	cohorts := n.pods.Selected(selector)
	selected := map[*workloadAnalysis]int{}
	for _, c := range judgedOnly(cohorts) {
		selected[c.workload] += len(c.live)
	}
	wanted := n.absentUnder(selector, cohorts)
	for w, pods := range selected {
		if pods == len(w.Pods) {
			pods = w.Replicas
		} else if w.Unmade() > 0 {
			// It selects only some of the workload's pods, and those that are gone could be of either sort.
			wanted.guessed = true
		}
		wanted.all, wanted.members = wanted.all+pods, wanted.members+pods
		wanted.guessed = wanted.guessed || !w.replicasKnown
	}
	return wanted
}

// absentUnder is the part of wantedUnder for workloads with no live pod. The cohorts are those that the selector matches.
func (n *namespace) absentUnder(selector *model.Selector, cohorts []*cohort) (absent headcount) {
	if n.podless == nil && !slices.ContainsFunc(cohorts, func(c *cohort) bool { return c.onlyTrace }) {
		return absent
	}
	ownersRead := slices.ContainsFunc(judgedOnly(cohorts), func(c *cohort) bool { return c.workload.Owner != nil })
	for _, c := range cohorts {
		// If its peers' objects were read, a StatefulSet that is missing has been deleted.
		if deleted := ownersRead && c.template.Controller.Kind == "StatefulSet" && n.controllerOf(c) == nil; c.onlyTrace && !deleted {
			absent.all, absent.members = absent.all+c.terminating, absent.members+c.terminatingWithState
		}
	}
	if n.podless == nil {
		return absent
	}
	podless := n.podless.Selected(selector)
	for _, w := range podless {
		absent.all += w.Replicas
	}
	absent.members += wantedWithOwnState(podless, cohorts)
	return absent
}

// wantedWithOwnState counts the pods of podless workloads for which eachHasOwnState would hold, beside those of the cohorts.
func wantedWithOwnState(podless []*Workload, cohorts []*cohort) (pods int) {
	users := map[string]int{}
	for _, w := range podless {
		for _, claim := range w.Owner.Detail.Claims {
			users[claim] += w.Replicas
		}
	}
	if len(users) > 0 {
		for _, c := range cohorts {
			for _, pod := range c.live {
				for _, claim := range pod.Claims {
					users[claim]++
				}
			}
		}
	}
	own := func(claim string) bool { return users[claim] == 1 }
	for _, w := range podless {
		if w.Type == "statefulset" || slices.ContainsFunc(w.Owner.Detail.Claims, own) {
			pods += w.Replicas
		}
	}
	return pods
}
