package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// cost is how many ready pods fewer the zone's loss would leave.
func (f *LastingFix) cost() int {
	return max(f.ReadyAfterToday-f.ReadyAfter, f.ReadyAtWorstToday-f.ReadyAtWorst)
}

// offer is a lasting fix that has yet to be priced.
type offer struct {
	*Workload
	change forecast.Change
	// nodes are where its rollout leaves the pods.
	nodes map[*model.Pod]string
}

// Each fix is priced alone, by a forecast of its own, while they are few and the cluster is small enough.
const (
	fixesToPrice = 40
	podsToPrice  = 400_000
)

// priceAll fills in what each fix would cost in the loss of a zone.
func (p planner) priceAll(offers []offer) {
	if len(offers) == 0 {
		return
	}
	atOnce := 1
	if len(offers) > fixesToPrice || len(offers)*len(p.Snapshot.Pods) > podsToPrice {
		atOnce = len(offers)
	}
	today := p.loseEachZone(p.Snapshot, nil)
	for batch := range slices.Chunk(offers, atOnce) {
		if batch = p.safeOnKarpenter(batch); len(batch) > 0 {
			p.price(batch, today)
		}
	}
}

// safeOnKarpenter withdraws the offers that would make an outage worse there, and returns the others.
func (p planner) safeOnKarpenter(offers []offer) []offer {
	if !slices.ContainsFunc(offers, func(o offer) bool { return forecast.OnKarpenter(p.Nodes, o.subject.Pods) }) {
		return offers
	}
	snapshot, changes := p.rolledOut(offers)
	options := forecast.Options{ImpactOnly: p.Selection.Partial || forecast.SeemsPartial(snapshot)}
	withheld := forecast.New(snapshot, spread.Analyze(snapshot, p.Options), options).WithheldOnKarpenter(changes...)
	if len(withheld) == 0 {
		return offers
	}
	var kept []offer
	for _, o := range offers {
		if why := withheld[o.change.Workload]; why != "" {
			o.withhold("karpenter_adds_no_node", why)
		} else {
			kept = append(kept, o)
		}
	}
	// The workloads that stay soft take room that they would not have taken, so the others are tried again.
	return p.safeOnKarpenter(kept)
}

// rolledOut gives the offers' changes, and the cluster as their rollouts leave it.
func (p planner) rolledOut(offers []offer) (_ *model.Snapshot, changes []forecast.Change) {
	nodes := map[*model.Pod]string{}
	for _, o := range offers {
		maps.Copy(nodes, o.nodes)
		changes = append(changes, o.change)
	}
	changed := *p.Snapshot
	changed.Pods = slices.Clone(changed.Pods)
	for i, pod := range changed.Pods {
		if node, moved := nodes[pod]; moved {
			successor := *pod
			successor.Node = node
			changed.Pods[i] = &successor
		}
	}
	return &changed, changes
}

// zoneLosses gives what the loss of each zone does to a workload.
type zoneLosses map[model.Workload]map[string]*forecast.Workload

func (p planner) loseEachZone(snapshot *model.Snapshot, changes []forecast.Change) zoneLosses {
	forecaster, losses := forecast.New(snapshot, spread.Analyze(snapshot, p.Options), forecast.Options{}), zoneLosses{}
	for _, zone := range forecaster.Zones() {
		for _, w := range forecaster.Play(forecast.Scenario{Zone: zone}, changes...).Workloads {
			if losses[w.Workload] == nil {
				losses[w.Workload] = map[string]*forecast.Workload{}
			}
			losses[w.Workload][zone] = w
		}
	}
	return losses
}

// price makes the changes, and finds for each the zone whose loss it makes worst, or else the one that leaves fewest pods.
func (p planner) price(offers []offer, today zoneLosses) {
	hardened := p.loseEachZone(p.rolledOut(offers))
	for _, o := range offers {
		name := o.change.Workload
		for _, zone := range slices.Sorted(maps.Keys(hardened[name])) {
			with, without := hardened[name][zone], today[name][zone]
			priced := *o.LastingFix
			priced.Zone, priced.PricedTogether = zone, len(offers) > 1
			priced.ReadyAfter, priced.ReadyAtWorst = with.ReadyAfter, with.ReadyAtWorst
			priced.ReadyAfterToday, priced.ReadyAtWorstToday = without.ReadyAfter, without.ReadyAtWorst
			if o.LastingFix.Zone == "" || cmp.Or(priced.cost()-o.LastingFix.cost(), o.LastingFix.ReadyAfter-priced.ReadyAfter) > 0 {
				*o.LastingFix = priced
			}
		}
	}
}
