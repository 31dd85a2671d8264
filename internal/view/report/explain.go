package report

import (
	"cmp"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Explanation gives the reasons behind one workload's figures.
type Explanation struct {
	Workload Workload `json:"workload"`
	// Missing is nil unless it lacks pods.
	Missing *Missing `json:"missing,omitempty"`
	// Topologies has one entry for each constraint, and one for the zones if no constraint is on them.
	Topologies []Topology `json:"topologies"`
	// Pending has the scheduler's messages, the commonest first.
	Pending []PendingPods `json:"pending"`
	Fixes   []Fix         `json:"fixes"`
	// Drain is for pods that are not ready, and that their budget would not let a drain evict.
	Drain Remedy `json:"drain,omitzero"`
	// Survival is the change with which it would survive any one zone, if no finding has one.
	Survival Remedy `json:"survival,omitzero"`
	// Peers are the sets that it shares with other workloads, and Volumes those that only some nodes can mount.
	Peers   []Peers        `json:"peers"`
	Volumes []Volume       `json:"volumes"`
	Notes   []catalog.Note `json:"notes,omitempty"`
	// Healing says whether drift can end by itself, and is empty when there is none.
	Healing []string `json:"healing"`
}

// Topology is how pods lie over the domains of one key.
type Topology struct {
	Key string `json:"key"`
	// Constraint is nil for the zones of a workload that has no constraint on them.
	Constraint *Constraint `json:"constraint"`
	Selector   string      `json:"selector,omitempty"`
	MinDomains int         `json:"minDomains,omitempty"`
	// OtherWorkloads are those whose pods the selector counts too.
	OtherWorkloads []string `json:"otherWorkloads,omitempty"`
	// Judged are the revisions that the figures are for. OtherRevisions have another constraint or other rules.
	Judged         []Revision `json:"judged"`
	OtherRevisions []Revision `json:"otherRevisions"`
	Domains        []Domain   `json:"domains"`
}

// Revision counts the live pods of one revision.
type Revision struct {
	Name string `json:"name"`
	Pods int    `json:"pods"`
}

// PendingPods are unbound pods to which the scheduler gave the same answer.
type PendingPods struct {
	Pods    int    `json:"pods"`
	Example string `json:"example"`
	Message string `json:"message"`
	// Blocked says that the message names topology spread.
	Blocked bool `json:"blocked"`
	// Advice says what would let them run, if they are blocked or their nodes are down.
	Advice string `json:"advice,omitempty"`
}

// Fix is a finding, with the change that mends it.
type Fix struct {
	Finding string `json:"finding"`
	Meaning string `json:"meaning"`
	Remedy
}

// Remedy is advice, with a change if one is proven.
type Remedy struct {
	Advice string `json:"advice"`
	// Where says what to do with Change. It stands alone where the remedy is no edit of a manifest.
	Where string `json:"where,omitempty"`
	// Change is YAML. It holds the fields to set, and those that say which entry is meant.
	Change string `json:"change,omitempty"`
}

// FixesOnce is Fixes as a person reads them: a remedy that mends several findings is given for the first.
func (e Explanation) FixesOnce() []Fix {
	fixes := slices.Clone(e.Fixes)
	for i, fix := range e.Fixes {
		if same := slices.IndexFunc(e.Fixes[:i], func(earlier Fix) bool { return earlier.Remedy == fix.Remedy }); same >= 0 {
			fixes[i].Remedy = Remedy{Advice: "As for " + e.Fixes[same].Finding + "."}
		}
	}
	return fixes
}

// Peers are pods of several workloads that stand in for each other.
type Peers struct {
	Kind        spread.PeerKind `json:"kind"`
	Name        string          `json:"name"`
	Pods        int             `json:"pods"`
	Members     []string        `json:"members"`
	Description string          `json:"description"`
}

// Volume is a PersistentVolume that holds a pod in place.
type Volume struct {
	Name  string `json:"name"`
	Pod   string `json:"pod"`
	Where string `json:"where"`
}

type explainer struct {
	remedy.Case
	zoneLabel string
}

// Explain explains one of the selection's workloads.
func Explain(s *Selection, w *spread.Workload) Explanation {
	s.explaining.Lock()
	defer s.explaining.Unlock()
	if s.advisor == nil {
		s.advisor = remedy.NewAdvisor(s.Snapshot, s.Options, s.Result)
		s.advisor.Partial, s.advisor.PlaysNothing = s.Partial, s.PlaysNothing
		if s.AutoscalersUnread {
			s.advisor.Autoscalers = nil
		}
	}
	e := explainer{s.advisor.For(w), s.Result.ZoneLabel}
	explanation := Explanation{Workload: NewWorkload(w), Topologies: []Topology{}, Fixes: e.fixes(), Healing: e.Healing()}
	if w.Ready < max(w.Replicas, len(w.Pods)) || len(outage.Down(s.Snapshot, s.Result)) > 0 {
		explanation.Missing = newMissing(s.Play().Find(w.Workload))
	}
	explanation.Pending, explanation.Drain = e.pending(explanation.Missing), newRemedy(e.FreeUnready())
	explanation.Peers, explanation.Volumes, explanation.Notes = e.peers(), e.volumes(), s.Result.Notes
	if workloads.On(w, s.Result.ZoneLabel) == nil && len(w.Pods) > 0 {
		explanation.Topologies = append(explanation.Topologies, e.zones())
	}
	for _, standing := range w.Constraints {
		explanation.Topologies = append(explanation.Topologies, e.constraint(standing))
	}
	slices.SortStableFunc(explanation.Topologies, func(a, b Topology) int {
		return cmp.Compare(a.rank(s.Result.ZoneLabel), b.rank(s.Result.ZoneLabel))
	})
	return explanation
}

func (t Topology) rank(zoneLabel string) int {
	if t.Key == zoneLabel {
		return 0
	}
	return 1
}

func (e explainer) constraint(s *spread.Standing) Topology {
	t := Topology{Key: s.TopologyKey, Constraint: new(newConstraint(s)), Selector: selectorText(s.Constraint), MinDomains: s.MinDomains}
	same := func(c model.Constraint) bool {
		return c.TopologyKey == s.TopologyKey && c.Hard == s.Hard && c.MaxSkew == s.MaxSkew && c.MinDomains == s.MinDomains &&
			c.HonorAffinity == s.HonorAffinity && c.HonorTaints == s.HonorTaints && selectorText(&c) == t.Selector
	}
	var judged, others, counted []*model.Pod
	for _, pod := range e.Pods {
		if pod.Template.Rules.Digest == s.Template.Rules.Digest && slices.ContainsFunc(pod.Template.Constraints, same) {
			judged = append(judged, pod)
		} else {
			others = append(others, pod)
		}
	}
	var strangers []model.Workload
	if s.Selector != nil {
		for _, cohort := range e.Index.Selected(e.Namespace, s.Selector.Requirements) {
			counted = append(counted, cohort.Live...)
			if len(cohort.Live) > 0 && cohort.Workload != e.Workload.Workload {
				strangers = append(strangers, cohort.Workload)
			}
		}
	}
	t.OtherWorkloads = workloads.Names(e.Namespace, slices.Compact(strangers))
	t.Judged, t.OtherRevisions = revisions(judged), revisions(others)
	t.Domains = e.domains(s.Template.Rules, s.Constraint, counted, s.Domains)
	return t
}

func (e explainer) zones() Topology {
	var known []spread.DomainPods
	for _, zone := range e.Zones {
		known = append(known, spread.DomainPods{Domain: zone.Zone, Pods: zone.Pods, State: zone.State})
	}
	key := e.zoneLabel
	return Topology{
		Key: key, Judged: revisions(e.Pods), OtherRevisions: []Revision{},
		Domains: e.domains(e.CommonestRules(), &model.Constraint{TopologyKey: key}, e.Pods, known),
	}
}

func selectorText(c *model.Constraint) string {
	if c.Selector == nil {
		return ""
	}
	return c.Selector.Text
}

func revisions(pods []*model.Pod) []Revision {
	counts := map[string]int{}
	for _, pod := range pods {
		counts[pod.Revision()]++
	}
	list := []Revision{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Revision{name, counts[name]})
	}
	return list
}

func (e explainer) pending(missing *Missing) []PendingPods {
	// The scheduler's message names only the first filter that each node fails.
	constrained := missing != nil && slices.ContainsFunc(missing.Stuck, func(s Stuck) bool { return s.Obstacle == catalog.ObstacleSpreadConstraint })
	byMessage := map[string][]*model.Pod{}
	for _, pod := range e.Pods {
		if pod.Node == "" {
			message := cmp.Or(pod.Detail.WhyPending, "The scheduler has not tried it yet.")
			byMessage[message] = append(byMessage[message], pod)
		}
	}
	list := []PendingPods{}
	for message, pods := range byMessage {
		example := slices.MinFunc(pods, func(a, b *model.Pod) int { return cmp.Compare(a.Name, b.Name) })
		advice := e.RestoreNodes(example)
		if (example.Blocked || constrained && len(byMessage) == 1) && advice == "" {
			advice = e.Unblock(example)
		}
		list = append(list, PendingPods{len(pods), example.Name, message, example.Blocked, advice})
	}
	slices.SortFunc(list, func(a, b PendingPods) int { return cmp.Or(b.Pods-a.Pods, cmp.Compare(a.Message, b.Message)) })
	return list
}

func (e explainer) fixes() []Fix {
	fixes := []Fix{}
	for _, finding := range e.Findings {
		fixes = append(fixes, Fix{finding.Name, finding.Meaning, newRemedy(e.Mend(finding))})
	}
	return fixes
}

func newRemedy(from remedy.Remedy) Remedy {
	r := Remedy{Advice: from.Advice, Where: from.Where}
	if from.Change != nil {
		// A change holds only strings and numbers, which always encode.
		r.Change, _ = terminal.YAML(from.Change)
	}
	return r
}

func (e explainer) peers() []Peers {
	list := []Peers{}
	for _, set := range e.Peers {
		if len(set.Members) > 1 {
			list = append(list, Peers{set.Kind, set.Name, len(set.Pods), workloads.Names(e.Namespace, set.Members), e.DescribePeers(set)})
		}
	}
	return list
}

func (e explainer) volumes() []Volume {
	list := []Volume{}
	for _, held := range e.HeldPods() {
		list = append(list, Volume{held.Volume.Name, held.Pod.Name, held.Where})
	}
	return list
}
