package spread

import "github.com/spread-exporter/spread-exporter/internal/placement"

// podCount is a number of pods on one node, or in one domain.
type podCount struct {
	number, pods int
}

// byNode counts the live pods of the cohorts on each node that has any. The list must not be changed.
func (a *analysis) byNode(cohorts []*cohort) []podCount {
	// Most selectors and sets of peers are one whole workload.
	if len(cohorts) > 0 && !severalWorkloads(cohorts) {
		if w := cohorts[0].workload; w != nil && len(w.cohorts) == len(cohorts) {
			if w.podsByNode == nil {
				w.podsByNode = a.countByNode(cohorts)
			}
			return w.podsByNode
		}
	}
	return a.countByNode(cohorts)
}

func (a *analysis) countByNode(cohorts []*cohort) []podCount {
	for _, c := range cohorts {
		for _, node := range c.nodes {
			a.tally.add(int(node), 1)
		}
	}
	return a.tally.take()
}

// byDomain sums counts by node, leaving out nodes that are not among the given ones.
func (a *analysis) byDomain(t *placement.Topology, byNode []podCount, among placement.Set) []podCount {
	for _, node := range byNode {
		if domain := t.DomainOf(node.number); domain != placement.NoDomain && among.Has(node.number) {
			a.tally.add(domain, node.pods)
		}
	}
	return a.tally.take()
}

// tally sums pods by node or domain, in time that depends on the pods alone.
type tally struct {
	pods    []int
	touched []int
}

func (t *tally) add(number, pods int) {
	if t.pods[number] == 0 {
		t.touched = append(t.touched, number)
	}
	t.pods[number] += pods
}

// take returns the sums, none of them 0, and empties the tally.
func (t *tally) take() []podCount {
	counts := make([]podCount, len(t.touched))
	for i, number := range t.touched {
		counts[i] = podCount{number, t.pods[number]}
		t.pods[number] = 0
	}
	t.touched = t.touched[:0]
	return counts
}
