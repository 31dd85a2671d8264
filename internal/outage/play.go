package outage

import (
	"cmp"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

const (
	// The rest is played in several orders, and each workload gets its worst. A large outage gets the fewest.
	podsToPlay, fewestOrders, mostOrders = 4000, 2, 12
	// overdue is how long after its time a replacement is no longer promised.
	overdue = 2 * time.Minute
)

type player struct {
	Options
	*sim.Cluster
	snapshot  *model.Snapshot
	converter model.Converter
	zones     []Zone
	// down are the nodes of those zones.
	down placement.Set
	// freed are the pods that come back once the silent Nodes are deleted.
	freed map[int32]bool
}

// Play lets the cluster settle from where it stands. The analysis must be of all of the snapshot.
func Play(snapshot *model.Snapshot, analysis *spread.Result, options Options) *Outage {
	forecaster := forecast.New(snapshot, analysis, forecast.Options{ImpactOnly: true})
	p := &player{Options: options, Cluster: forecaster.Cluster(), snapshot: snapshot, zones: Down(snapshot, analysis)}
	p.down = p.State.Nodes.None()
	for _, zone := range p.zones {
		p.down = p.down.Or(p.State.Nodes.WithLabel(p.Zones.Key, zone.Name))
	}
	p.findFreed()
	worst := map[*spread.Workload]*Workload{}
	p.Apart(func() {
		rest := p.Lose(p.NotReady, catalog.ModeUnreachable)
		for order := range min(max(podsToPlay/max(rest.Moves, 1), fewestOrders), mostOrders) {
			run := rest.Play(order)
			for subject, w := range p.read(run) {
				if worst[subject] == nil || w.Returning < worst[subject].Returning {
					worst[subject] = w
				}
			}
			run.Revert()
		}
	})
	o := &Outage{CutOffBy: map[model.Workload][]model.Need{}}
	// A loss of no node shows what is cut off already.
	for _, w := range forecaster.Play(forecast.Scenario{}).Workloads {
		for _, need := range w.CutOffBy {
			o.CutOffBy[w.Workload] = append(o.CutOffBy[w.Workload], need.Need)
		}
	}
	for _, subject := range analysis.Workloads {
		w := cmp.Or(worst[subject], &Workload{})
		w.Workload, w.Level = subject.Workload, subject.Level
		if p.addUnplayed(w, subject); w.Lacks() > 0 {
			o.Workloads = append(o.Workloads, w)
		}
	}
	return o
}

func (p *player) findFreed() {
	p.freed = map[int32]bool{}
	if p.NotReady.Empty() {
		return
	}
	p.Apart(func() {
		run := p.Lose(p.NotReady, catalog.ModeDeleted).Play(0)
		defer run.Revert()
		for _, r := range run.Touched {
			if r.Displaced() && r.State == sim.Ready {
				p.freed[r.Original.ID] = true
			}
		}
	})
}

// read says what became of each replica that waited for a node, or was on a silent one.
func (p *player) read(run *sim.Run) map[*spread.Workload]*Workload {
	found := map[*spread.Workload]*Workload{}
	for _, r := range run.Touched {
		if r.Workload.Subject == nil || r.Was != sim.Pending && r.Disruption != sim.NodeLost {
			continue
		}
		w := placement.Remember(found, r.Workload.Subject, func() *Workload { return &Workload{} })
		var due time.Time
		if r.Home != placement.NoNode {
			w.OfZone = w.OfZone || p.down.Has(r.Home)
			if since := p.State.Nodes.List[r.Home].OutSince; !since.IsZero() {
				due = since.Add(r.By)
			}
		}
		switch cause, stuck := p.causeOf(run, r); {
		case stuck && r.Was == sim.Terminating:
			w.hold(cause, 1, r.Original.Name)
		case stuck:
			w.hold(cause, 1)
		case !due.IsZero() && p.Now.After(due.Add(overdue)):
			w.hold(unknown("Kubernetes should have replaced the pods by now, and has not."), 1)
		default:
			if w.Returning, w.Within = w.Returning+1, max(w.Within, r.By); due.After(w.By) {
				w.By = due
			}
		}
	}
	return found
}

// addUnplayed adds the pods that the simulator has no replica for, or leaves as they are.
func (p *player) addUnplayed(w *Workload, subject *spread.Workload) {
	unmade := subject.Unmade()
	for _, stuck := range w.Stuck {
		unmade -= len(stuck.Terminating)
	}
	if unmade > 0 {
		w.hold(p.whyUnmade(w, subject), unmade)
	}
	w.hold(unknown("Their nodes are gone. Kubernetes deletes such pods after about a minute, and only then makes new ones."), subject.OnMissingNodes)
	for _, pod := range subject.Pods {
		if pod.Starting && !pod.Ready {
			if node, known := p.State.Nodes.Number(pod.Node); known && !p.NotReady.Has(node) {
				w.Starting++
			}
		}
	}
	isDown := func(own spread.ZonePods) bool {
		return slices.ContainsFunc(p.zones, func(zone Zone) bool { return zone.Name == own.Zone })
	}
	w.OfZone = w.OfZone || len(p.zones) > 0 && (len(subject.Pods) == 0 || slices.ContainsFunc(subject.Zones, isDown))
}
