package sim

import (
	"fmt"
	"slices"
	"sort"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// statefulSetController makes a pod again under its own name, so only once the old one is gone. Unless its
// policy is Parallel, it makes none while an earlier one is not ready. It updates them one at a time, from the last.
type statefulSetController struct {
	*Run
	sets    map[*Workload]*statefulSet
	changed queue
}

type statefulSet struct {
	// members are in the order of their ordinals, and the first settled of them are known to be ready.
	members []*Replica
	settled int
	// update is the rollout that is under way, and outdated the members that it has yet to replace.
	update   *update
	outdated []*Replica
	// updating is the member that was last deleted for it.
	updating *Replica
}

func (c *statefulSetController) setOf(w *Workload) *statefulSet {
	if c.sets == nil {
		c.sets = map[*Workload]*statefulSet{}
	}
	return placement.Remember(c.sets, w, func() *statefulSet {
		set := &statefulSet{}
		for _, id := range w.replicas {
			// One that the snapshot caught between two pods is taken to come back.
			if c.records[id].state != Missing {
				set.members = append(set.members, c.Replica(id))
			}
		}
		slices.SortStableFunc(set.members, func(a, b *Replica) int { return a.Pod.Ordinal() - b.Pod.Ordinal() })
		return set
	})
}

func (w *Workload) parallel() bool {
	return w.spec() != nil && w.spec().Parallel
}

func (c *statefulSetController) watch(r *Replica, was State) {
	if r.Kind != StatefulSet {
		return
	}
	if set := c.sets[r.Workload]; set != nil && was == Ready {
		position := sort.Search(set.settled, func(i int) bool { return set.members[i].Pod.Ordinal() >= r.Pod.Ordinal() })
		set.settled = min(set.settled, position)
	}
	if r.State == Missing || r.State == Ready {
		c.changed.add(r)
	}
}

func (c *statefulSetController) sync() bool {
	return c.changed.drain(func(r *Replica) {
		set := c.setOf(r.Workload)
		if !r.Workload.parallel() {
			r = set.firstUnready()
		}
		if r != nil && r.State == Missing && r.wanted() {
			c.remake(set, r)
		}
		c.updateNext(set)
		c.addNext(set)
	})
}

// addNext makes the member that an ordered set has not come to, because an earlier one was not ready. It takes room that others may count on.
func (c *statefulSetController) addNext(set *statefulSet) {
	if set.update != nil || len(set.members) == 0 || set.firstUnready() != nil {
		return
	}
	last := set.members[len(set.members)-1]
	spec, next := last.Workload.spec(), last.Pod.Ordinal()+1
	heldUp := func(r *Replica) bool { return r.Was != Ready }
	switch {
	case spec == nil || spec.Parallel || next >= spec.FirstOrdinal+spec.Replicas || len(set.members) < len(last.Workload.replicas):
		return
	case !heldUp(last) && !slices.ContainsFunc(set.members, heldUp):
		return
	}
	r := c.addLike(last, next)
	set.members = append(set.members, r)
	c.submit(r, r.Pod)
}

// addLike adds a member of another's revision.
func (c *statefulSetController) addLike(other *Replica, ordinal int) *Replica {
	spec := other.Workload.spec()
	like := model.Pod{Labels: other.Pod.Labels, Template: other.Pod.Template, Claims: spec.Claims, Detail: other.Pod.Detail}
	return c.addReplica(other.Controller, c.converter.Member(&like, ordinal, spec.ClaimTemplates))
}

func (set *statefulSet) firstUnready() *Replica {
	for set.settled < len(set.members) && set.members[set.settled].State == Ready {
		set.settled++
	}
	if set.settled == len(set.members) {
		return nil
	}
	return set.members[set.settled]
}

func (c *statefulSetController) remake(set *statefulSet, r *Replica) {
	if set.update != nil && (r.Disruption == Updated || r.Controller == set.update.controller) {
		r.Controller = set.update.controller
		c.create(r, set.update.member(c.Cluster, r.Pod.Ordinal(), r.Original))
		return
	}
	if !r.Workload.parallel() && c.awaitsMajority(set, r) {
		r.Unknown = doubtOrderedQuorum
	}
	c.create(r, c.ofWantedRevision(r))
}

// ofWantedRevision is nil if the last pod was of the revision that the member is to have, so that a copy will do.
func (c *statefulSetController) ofWantedRevision(r *Replica) *model.Pod {
	w, spec := r.Workload, r.Workload.spec()
	request, changed := c.snapshot.Replacement(r.Pod.Pod, spec)
	switch {
	case !changed:
		return nil
	case request.Template == "":
		r.Unknown = fmt.Sprintf(doubtUnreadRevision, request.Revision)
		return nil
	}
	// A pod of that revision shows best what admission makes of it.
	like := r.Pod
	if i := slices.IndexFunc(w.replicas, func(id int32) bool { return c.Pod(id).Revision() == request.Revision }); i >= 0 {
		like, request.LikeTemplate = c.Pod(w.replicas[i]), ""
	}
	made := c.converter.Member(c.newPod(w, request, like), r.Pod.Ordinal(), spec.ClaimTemplates)
	if Unmodelled(made.Template) != "" {
		r.Unknown = Unmodelled(made.Template)
	}
	return made
}

// awaitsMajority says that the member would start with too few others to form a quorum, while the rest wait for it.
func (c *statefulSetController) awaitsMajority(set *statefulSet, r *Replica) bool {
	subject := r.Workload.Subject
	return subject != nil && subject.Peers[0].Quorum && r.Workload.Ready+1 <= subject.Peers[0].Size/2 &&
		slices.ContainsFunc(set.members[set.settled+1:], func(other *Replica) bool { return other.State == Missing })
}

// roll starts an update. It removes the members that are no longer wanted, and adds those that are missing.
func (c *statefulSetController) roll(u *update) {
	spec, set := u.spec, c.setOf(u.workload)
	byOrdinal := map[int]*Replica{}
	for _, r := range set.members {
		if n := r.Pod.Ordinal(); n >= spec.FirstOrdinal && n < spec.FirstOrdinal+spec.Replicas {
			byOrdinal[n] = r
		} else {
			c.delete(r, ScaledDown)
		}
	}
	*set = statefulSet{update: u}
	for n := spec.FirstOrdinal; n < spec.FirstOrdinal+spec.Replicas; n++ {
		r, keepsRevision := byOrdinal[n], n < spec.FirstOrdinal+spec.Strategy.Partition
		switch {
		case r == nil && keepsRevision && len(set.members) > 0:
			r = c.addLike(set.members[0], n)
		case r == nil:
			r = c.addReplica(u.controller, u.member(c.Cluster, n, nil))
		case !keepsRevision:
			set.outdated = append(set.outdated, r)
		}
		set.members = append(set.members, r)
		c.changed.add(r)
	}
	u.replicas = set.members
}

// updateNext deletes the last member that is outdated, once the one before it is ready again.
func (c *statefulSetController) updateNext(set *statefulSet) {
	if len(set.outdated) == 0 || c.holdsUpdate(set) != nil {
		return
	}
	last := len(set.outdated) - 1
	if set.updating, set.outdated = set.outdated[last], set.outdated[:last]; set.updating.State != Terminating {
		c.delete(set.updating, Updated)
	}
}

// holdsUpdate gives the member that an update is waiting for, or nil.
func (c *statefulSetController) holdsUpdate(set *statefulSet) *Replica {
	first := set.firstUnready()
	switch {
	case first == nil || !first.Workload.parallel():
		return first
	case set.updating != nil && set.updating.State != Ready:
		return set.updating
	}
	// In parallel, only a member that is updated already holds it up.
	if i := slices.IndexFunc(set.members[set.settled:], func(r *Replica) bool { return r.Was == Missing && r.State != Ready }); i >= 0 {
		return set.members[set.settled+i]
	}
	return nil
}

// whyMissing is the member's own refusal, if it would meet one, and else what holds up the one before it.
func (c *statefulSetController) whyMissing(r *Replica) Obstacle {
	earlier := c.setOf(r.Workload).firstUnready()
	if earlier != nil && earlier.obstacle != nil && earlier.obstacle.Admission != nil {
		return *earlier.obstacle
	}
	if _, refusal := c.State.Best(c.State.Successor(r.Pod, nil), placement.Search{Limit: 1}); refusal.Filter != placement.Passed {
		return refused(refusal)
	}
	code := catalog.ObstacleNoController
	if earlier != nil && earlier.State != Missing {
		if met := c.Obstacle(earlier); met.Code != "" && met.Code != catalog.ObstacleBudget {
			code = met.Code
		}
	}
	return Obstacle{Code: code, Cause: AwaitsEarlierPod}
}
