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
	fix    *LastingFix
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
		p.price(batch, today)
	}
}

func withPodsMoved(snapshot *model.Snapshot, nodes map[*model.Pod]string) *model.Snapshot {
	changed := *snapshot
	changed.Pods = slices.Clone(snapshot.Pods)
	for i, pod := range changed.Pods {
		if node, moved := nodes[pod]; moved {
			successor := *pod
			successor.Node = node
			changed.Pods[i] = &successor
		}
	}
	return &changed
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
	moved := map[*model.Pod]string{}
	var changes []forecast.Change
	for _, o := range offers {
		maps.Copy(moved, o.nodes)
		changes = append(changes, o.change)
	}
	hardened := p.loseEachZone(withPodsMoved(p.Snapshot, moved), changes)
	for _, o := range offers {
		name := o.change.Workload
		for _, zone := range slices.Sorted(maps.Keys(hardened[name])) {
			with, without := hardened[name][zone], today[name][zone]
			priced := *o.fix
			priced.Zone, priced.PricedTogether = zone, len(offers) > 1
			priced.ReadyAfter, priced.ReadyAtWorst = with.ReadyAfter, with.ReadyAtWorst
			priced.ReadyAfterToday, priced.ReadyAtWorstToday = without.ReadyAfter, without.ReadyAtWorst
			if o.fix.Zone == "" || cmp.Or(priced.cost()-o.fix.cost(), o.fix.ReadyAfter-priced.ReadyAfter) > 0 {
				*o.fix = priced
			}
		}
	}
}
