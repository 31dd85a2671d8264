package rebalance

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// quotas is a stage as it is used up.
type quotas struct {
	*count
	all   *placement.Nodes
	stage Stage
	left  map[string]int
	// open nodes may take a replacement. Closed ones are in a domain whose quota is 0, and get the taint.
	open, closed placement.Set
}

func newQuotas(all *placement.Nodes, c *count, stage Stage) *quotas {
	q := &quotas{count: c, all: all, stage: stage, left: maps.Clone(stage.Quotas), open: all.None(), closed: all.None()}
	if stage.Default > 0 {
		q.open = all.WithKey(c.TopologyKey)
	}
	for name, left := range q.left {
		q.set(name, left)
	}
	return q
}

func (q *quotas) set(domain string, left int) {
	q.left[domain] = left
	if nodes := q.all.WithLabel(q.TopologyKey, domain); left > 0 {
		q.open = q.open.Or(nodes)
	} else {
		q.open, q.closed = q.open.Without(nodes), q.closed.Or(nodes)
	}
}

func (q *quotas) take(node int) {
	domain := q.topology.Name(q.topology.DomainOf(node))
	left, listed := q.left[domain]
	if !listed {
		left = q.stage.Default
	}
	q.set(domain, left-1)
}

// wanted names the domains that are to take pods, if they can be listed.
func (stage Stage) wanted() string {
	full := func(domain string) bool { return stage.Quotas[domain] == 0 || stage.Default > 0 }
	return cmp.Or(terminal.Some(slices.DeleteFunc(slices.Sorted(maps.Keys(stage.Quotas)), full)), "emptier domains")
}
