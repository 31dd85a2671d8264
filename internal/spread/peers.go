package spread

import (
	"maps"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// PeerKind says what makes pods each other's peers.
type PeerKind string

// The kinds of peers.
const (
	PeersOfWorkload     PeerKind = "workload"
	PeersOfRevision     PeerKind = "revision"
	PeersOfBudget       PeerKind = "budget"
	PeersOfAntiAffinity PeerKind = "anti_affinity"
)

// PeerSet is pods that stand in for each other. Its members share it.
type PeerSet struct {
	Kind PeerKind
	// Name is that of the workload, revision or budget, or the selector of the anti-affinity term.
	Name string
	// Selector is the budget's or the term's, and nil for the other kinds.
	Selector *model.Selector
	// Members are the workloads with a pod in it, sorted.
	Members []model.Workload
	// Pods are live, and in no order.
	Pods []*model.Pod
	// Size also counts the pods that its workloads want and lack, such as a member stuck terminating in a lost zone.
	Size int
	// Quorum says that there are three or more, and each belongs to a StatefulSet or has a claim of its own.
	Quorum bool
	// FullestZone has most of them, FullestZonePods, and comes first by name on a tie.
	FullestZone     string
	FullestZonePods int
	// Zones counts those that are usable or down for them.
	Zones int
	// Findings are those of single_zone, single_node and majority_in_one_zone that hold for the set.
	Findings []*catalog.Finding

	ready, placed int
}

// MajorityAvoidable says whether some placement over their zones would leave each with under half of the peers.
func (p *PeerSet) MajorityAvoidable() bool {
	if p.Zones == 0 {
		return false
	}
	fullestAtBest := (p.Size + p.Zones - 1) / p.Zones
	return 2*fullestAtBest < p.Size
}

// findPeers gives each workload its sets of peers. The workloads are sorted.
func (a *analysis) findPeers(all []*workloadAnalysis) {
	for _, w := range all {
		a.addPeers(&PeerSet{Kind: PeersOfWorkload, Name: w.Name, Pods: w.Pods, Size: w.Replicas}, w.cohorts)
		w.addRevisionPeers()
	}
	// Budgets or terms with one selector make one set.
	seen := map[string]bool{}
	isNew := func(parts ...string) bool {
		key := strings.Join(parts, "\x00")
		defer func() { seen[key] = true }()
		return !seen[key]
	}
	for _, w := range all {
		for _, b := range w.coverage.spanning {
			if isNew(w.Namespace, b.Selector.Text) {
				set := &PeerSet{Kind: PeersOfBudget, Name: b.Name, Selector: b.Selector, Size: w.wantedUnder(b.Selector).members}
				a.addPeers(set, judgedOnly(w.pods.Selected(b.Selector)))
			}
		}
	}
	for _, w := range all {
		for _, term := range w.zoneAntiAffinity() {
			if namespaces := a.namespacesOf(term); isNew(append(namespaces, term.Selector.Text)...) {
				a.addTermPeers(term, namespaces)
			}
		}
	}
}

// addRevisionPeers keeps a small canary from hiding where the revision that serves is.
func (w *workloadAnalysis) addRevisionPeers() {
	first := w.cohorts[0].revision()
	if !slices.ContainsFunc(w.cohorts[1:], func(c *cohort) bool { return c.revision() != first }) {
		return
	}
	cohorts, ready := map[string][]*cohort{}, map[string]int{}
	for _, c := range w.cohorts {
		revision := c.revision()
		cohorts[revision] = append(cohorts[revision], c)
		ready[revision] += c.ready
	}
	for _, revision := range slices.Sorted(maps.Keys(cohorts)) {
		if ready[revision] > 0 && 3*ready[revision] >= w.Ready {
			w.addPeers(&PeerSet{Kind: PeersOfRevision, Name: revision}, cohorts[revision])
		}
	}
}

func (w *workloadAnalysis) zoneAntiAffinity() []model.AffinityTerm {
	var terms []model.AffinityTerm
	for _, c := range w.cohorts {
		for _, term := range c.template.AntiAffinity {
			if term.Selector != nil && w.zones.NamedBy(term.TopologyKey) {
				terms = append(terms, term)
			}
		}
	}
	slices.SortFunc(terms, func(a, b model.AffinityTerm) int { return strings.Compare(a.Selector.Text, b.Selector.Text) })
	return terms
}

// namespacesOf lists the namespaces with pods that a term looks at.
func (a *analysis) namespacesOf(term model.AffinityTerm) []string {
	candidates := term.Namespaces
	if term.NamespaceSelector != nil {
		candidates = slices.Collect(maps.Keys(a.namespaces))
	}
	return slices.DeleteFunc(sortedSet(candidates), func(name string) bool {
		n := a.namespaces[name]
		return n == nil || !term.Covers(name, n.object.Labels)
	})
}

func (a *analysis) addTermPeers(term model.AffinityTerm, namespaces []string) {
	var cohorts []*cohort
	wanted := 0
	for _, name := range namespaces {
		cohorts = append(cohorts, judgedOnly(a.namespaces[name].pods.Selected(term.Selector))...)
		wanted += a.namespaces[name].wantedUnder(term.Selector).members
	}
	if len(cohorts) == 0 {
		return
	}
	// Most terms select just their own workload, which is a set already.
	if first := cohorts[0].workload; severalWorkloads(cohorts) || len(cohorts) < len(first.cohorts) || wanted > first.Replicas {
		a.addPeers(&PeerSet{Kind: PeersOfAntiAffinity, Name: term.Selector.Text, Selector: term.Selector, Size: wanted}, cohorts)
	}
}

// addPeers completes the set from its cohorts, and hands it to each member.
func (a *analysis) addPeers(set *PeerSet, cohorts []*cohort) {
	for _, c := range cohorts {
		set.ready += c.ready
		if set.Kind != PeersOfWorkload {
			set.Pods = append(set.Pods, c.live...)
		}
		if w := c.workload; len(w.Peers) == 0 || w.Peers[len(w.Peers)-1] != set {
			w.Peers, set.Members = append(w.Peers, set), append(set.Members, w.Workload.Workload)
		}
	}
	slices.SortFunc(set.Members, model.Workload.Compare)
	set.Size = max(set.Size, len(set.Pods))
	set.Quorum = set.Size >= 3 && eachHasOwnState(set.Pods)
	a.judgePeers(set, cohorts)
}

func (a *analysis) judgePeers(set *PeerSet, cohorts []*cohort) {
	byNode, placed := a.byNode(cohorts), 0
	for _, node := range byNode {
		placed += node.pods
	}
	set.placed = placed
	for _, zone := range a.byDomain(a.zones.Topology, byNode, a.nodes.All) {
		name := a.zones.Name(zone.number)
		if zone.pods > set.FullestZonePods || zone.pods == set.FullestZonePods && name < set.FullestZone {
			set.FullestZone, set.FullestZonePods = name, zone.pods
		}
	}
	eligibilities := a.eligibilitiesOf(cohorts)
	view := a.zoneView(eligibilities)
	set.Zones = view.Usable.Count() + view.down()
	// Pods with required pod affinity are where they are on purpose, but excuse no other peers.
	free := 0
	for _, c := range cohorts {
		if !c.workload.together {
			free += len(c.nodes)
		}
	}
	if free < 2 {
		return
	}
	if placed >= 2 && set.FullestZonePods == placed && a.allowAnotherZone(eligibilities, set.FullestZone) {
		set.Findings = append(set.Findings, catalog.SingleZone)
	}
	if placed >= 2 && len(byNode) == 1 && len(a.nodes.List) > 1 && !a.nodes.Virtual.Has(byNode[0].number) {
		set.Findings = append(set.Findings, catalog.SingleNode)
	}
	if set.Quorum && len(set.Pods) >= 3 && 2*set.FullestZonePods >= len(set.Pods) && a.allowAnotherZone(eligibilities, set.FullestZone) {
		set.Findings = append(set.Findings, catalog.MajorityInOneZone)
	}
}

// allowAnotherZone says whether the cluster has another zone that some pod's own rule on the zone allows.
func (a *analysis) allowAnotherZone(eligibilities []*placement.Eligibility, home string) bool {
	return slices.ContainsFunc(a.zoneNames, func(zone string) bool {
		allows := func(e *placement.Eligibility) bool { return a.zones.Allows(e.Rules, zone) }
		return zone != home && slices.ContainsFunc(eligibilities, allows)
	})
}

func eachHasOwnState(pods []*model.Pod) bool {
	var claimants []*model.Pod
	for _, pod := range pods {
		if pod.Template.Controller.Kind == "StatefulSet" {
			continue
		}
		if len(pod.Claims) == 0 {
			return false
		}
		claimants = append(claimants, pod)
	}
	users := map[model.Key]int{}
	for _, pod := range claimants {
		for _, claim := range pod.Claims {
			users[model.Key{Namespace: pod.Namespace(), Name: claim}]++
		}
	}
	return !slices.ContainsFunc(claimants, func(pod *model.Pod) bool {
		return !slices.ContainsFunc(pod.Claims, func(claim string) bool { return users[model.Key{Namespace: pod.Namespace(), Name: claim}] == 1 })
	})
}
