package rebalance

import (
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// quotas is a stage as it is used up.
type quotas struct {
	*tally
	stage Stage
	left  map[string]int
	// open nodes may take a replacement. Closed ones are in a domain whose quota is 0, and get the taint.
	open, closed placement.Set
}

func newQuotas(c *tally, stage Stage) *quotas {
	q := &quotas{tally: c, stage: stage, left: maps.Clone(stage.Quotas), open: c.nodes.None(), closed: c.nodes.None()}
	if stage.Default > 0 {
		q.open = c.nodes.WithKey(c.TopologyKey)
	}
	for name, left := range q.left {
		q.set(name, left)
	}
	return q
}

func (q *quotas) set(domain string, left int) {
	q.left[domain] = left
	if nodes := q.nodes.WithLabel(q.TopologyKey, domain); left > 0 {
		q.open = q.open.Or(nodes)
	} else {
		q.open, q.closed = q.open.Without(nodes), q.closed.Or(nodes)
	}
}

func (q *quotas) take(pod *placement.Pod) {
	domain := q.topology.Name(q.domainOf(pod))
	left, listed := q.left[domain]
	if !listed {
		left = q.stage.Default
	}
	q.set(domain, left-1)
}

func (q *quotas) failure(pod *model.Pod, refusal placement.Refusal, needed, placed int) *Failure {
	f := &Failure{Refusal: refusal, Needed: needed, Placed: placed, Pod: pod}
	for _, domain := range slices.Sorted(maps.Keys(q.stage.Quotas)) {
		if q.stage.Quotas[domain] > 0 && q.stage.Default == 0 {
			f.Wanted = append(f.Wanted, domain)
		}
	}
	return f
}
