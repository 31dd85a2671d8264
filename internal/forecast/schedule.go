package forecast

import (
	"cmp"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// The scheduler scores every node of a small cluster, and a sample of a large one. A smaller
// sample than its own changes which node a pod gets, and hardly whether it gets one.
const (
	smallCluster   = 100
	scoredNodes    = 12
	preemptedNodes = 3
)

// schedule empties the queue. Pods take a while to be ready, so none is until all of a round are bound.
func (p *play) schedule() {
	for len(p.queue) > 0 {
		// Pods that are made meanwhile queue up behind the round.
		round := p.queue
		if !slices.IsSortedFunc(round, byPriority) {
			slices.SortStableFunc(round, byPriority)
		}
		for _, r := range round {
			p.place(r)
		}
		for _, r := range p.starting {
			// It may have been preempted meanwhile.
			if r.sound && r.code == "" && (r.pod.At() != placement.NoNode || r.onFargate) {
				p.setReady(r, true)
			}
			if r.ordered != nil {
				p.advance(r.ordered)
			}
		}
		p.queue, p.starting = slices.Delete(p.queue, 0, len(round)), p.starting[:0]
	}
}

func byPriority(a, b *replica) int {
	return cmp.Compare(b.pod.Priority(), a.pod.Priority())
}

func (p *play) search(limit int) placement.Search {
	if len(p.state.Nodes.List) <= smallCluster {
		limit = 0
	}
	return placement.Search{Limit: limit, Rand: p.dice}
}

func (p *play) place(r *replica) {
	if r.onFargate {
		// Fargate brings a node of its own.
		p.starting = append(p.starting, r)
		return
	}
	if r.namesNode && r.home != placement.NoNode && (p.lost.Has(r.home) || p.silent.Has(r.home)) {
		r.fate = fate{code: catalog.ObstacleNoSuitableNode, cause: namesItsNode}
		return
	}
	refusal := p.state.Place(r.pod, p.search(scoredNodes))
	if refusal.Filter != placement.Passed && !p.preempt(r) {
		r.fate = fate{code: obstacleOf[refusal.Filter], refusal: refusal}
		p.waiting = append(p.waiting, r)
		return
	}
	r.fate, p.changed = fate{}, true
	switch node := r.pod.At(); {
	case p.silent.Has(node):
		r.fate = fate{code: catalog.ObstacleNeverEvicted, cause: boundToSilentNode}
	case p.lost.Has(node):
		r.unknown = "Its pods tolerate the cordon, so a replacement can land on a drained node and stay there."
	case r.replaced && r.home != placement.NoNode && p.silent.Has(r.home) && r.kind == makesAnother && p.hasExclusiveVolume(r.pod):
		r.fate = fate{code: catalog.ObstacleVolume, cause: volumeStillAttached}
		r.unknown = "Whether its volume can be used twice depends on the storage driver."
	}
	p.starting = append(p.starting, r)
}

func (p *play) hasExclusiveVolume(pod *placement.Pod) bool {
	return slices.ContainsFunc(pod.ClaimNames(), func(claim string) bool {
		volume := p.state.Volume(pod.Namespace(), claim)
		return volume != nil && volume.Access != model.ManyNodes
	})
}

func (p *play) preempt(r *replica) bool {
	found := p.state.Preempt(r.pod, p.search(preemptedNodes), func(b *model.Budget) int { return p.budget(b).allowed() })
	if found == nil {
		return false
	}
	for _, pod := range found.Victims {
		if pod.Leaving() {
			p.state.Unbind(pod)
			continue
		}
		victim := p.replica(pod.ID)
		// One that was only just placed lost a race for room, and never ran there.
		victim.preempted = victim.preempted || !victim.displaced
		p.remove(victim)
	}
	p.state.Bind(r.pod, found.Node)
	return true
}
