package rebalance

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// tally follows one constraint's counts while pods move.
type tally struct {
	*spread.Standing
	nodes       *placement.Nodes
	topology    *placement.Topology
	eligibility *placement.Eligibility
	usable      placement.Set
	// pods are those that the selector matches, by name.
	pods []*placement.Pod
	// skewBefore is that at the start of the trial, which earlier remedies may have changed.
	skewBefore int
}

func (p *Player) newTally(namespace string, s *spread.Standing) *tally {
	nodes := p.state.Nodes
	t := &tally{Standing: s, nodes: nodes, topology: nodes.Topology(s.TopologyKey), eligibility: nodes.Eligibility(s.Template.Rules)}
	t.usable = t.eligibility.DomainStates(t.topology).Usable
	for _, cohort := range p.index.Selected(namespace, s.Selector.Requirements) {
		for _, pod := range cohort.Live {
			t.pods = append(t.pods, p.state.Find(pod))
		}
	}
	slices.SortFunc(t.pods, func(a, b *placement.Pod) int { return strings.Compare(a.Name, b.Name) })
	t.skewBefore = t.skew()
	return t
}

func (t *tally) domainOf(pod *placement.Pod) int {
	if pod.At() == placement.NoNode {
		return placement.NoDomain
	}
	return t.topology.DomainOf(pod.At())
}

// byUsableDomain gives the counted pods of each usable domain that has any.
func (t *tally) byUsableDomain() map[int][]*placement.Pod {
	counted, pods := t.eligibility.CountedNodes(t.Constraint), map[int][]*placement.Pod{}
	for _, pod := range t.pods {
		if domain := t.domainOf(pod); domain != placement.NoDomain && t.usable.Has(domain) && counted.Has(pod.At()) {
			pods[domain] = append(pods[domain], pod)
		}
	}
	return pods
}

// skew is over the usable domains, so it is within maxSkew exactly when min moves is 0.
func (t *tally) skew() int {
	filled := t.byUsableDomain()
	fewest, most := math.MaxInt, 0
	for _, pods := range filled {
		fewest, most = min(fewest, len(pods)), max(most, len(pods))
	}
	if len(filled) < t.usable.Count() || len(filled) == 0 {
		return most
	}
	return most - fewest
}

func (t *tally) nodesOf(domain int) placement.Set {
	return t.nodes.WithLabel(t.TopologyKey, t.topology.Name(domain))
}

// layout spells the counts, as in 12/9/9, or the skew when the domains are too many to list.
func (t *tally) layout() string {
	if t.Domains == nil {
		return fmt.Sprint("skew ", t.skew())
	}
	filled := t.byUsableDomain()
	var counts []string
	for _, domain := range t.Domains {
		if domain.State == catalog.DomainUsable {
			counts = append(counts, strconv.Itoa(len(filled[t.topology.Find(domain.Domain)])))
		}
	}
	return strings.Join(counts, "/")
}

// fullest gives, for each controller, the most of its pods in one domain.
func (t *tally) fullest() map[model.Reference]int {
	most := map[model.Reference]int{}
	for _, pods := range t.byUsableDomain() {
		own := map[model.Reference]int{}
		for _, pod := range pods {
			controller := pod.Template.Controller
			own[controller]++
			most[controller] = max(most[controller], own[controller])
		}
	}
	return most
}

// mended says that the gravest constraint is met, and that no other is left worse than it was and
// above its maxSkew. As in the alerts, skew over hostnames is let pass.
func (t *trial) mended() bool {
	for i, c := range slices.Concat(t.tallies, t.others) {
		skew := c.skew()
		if skew > c.MaxSkew && (i == 0 || skew > c.skewBefore && c.TopologyKey != corev1.LabelHostname) {
			return false
		}
	}
	return true
}
