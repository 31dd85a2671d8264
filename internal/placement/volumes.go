package placement

import (
	"iter"
	"math"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// storage is the volumes, and where they are in use.
type storage struct {
	volumes map[model.Key]*volume
	// attachable gives, for each driver that has a limit, how many more volumes each node can attach.
	attachable map[string][]int
	// limits are each node's, by driver.
	limits []map[string]int
}

type volume struct {
	*model.Volume
	// users counts the pods that mount it, by node.
	users *counter
	// reach was worked out for the nodes of that revision.
	reach    Set
	revision int
	// gone is as in model.Claim.
	gone bool
}

func newStorage(snapshot *model.Snapshot, nodes *Nodes) storage {
	st := storage{volumes: map[model.Key]*volume{}, attachable: map[string][]int{}, limits: make([]map[string]int, len(nodes.List))}
	for _, v := range snapshot.Volumes {
		if other := st.volumes[v.Claim]; other == nil || v.Name < other.Name {
			st.add(v)
		}
	}
	for _, pod := range snapshot.Pods {
		for _, name := range pod.Claims {
			claim := model.Key{Namespace: pod.Namespace(), Name: name}
			if node, known := nodes.Number(pod.Node); known && st.volumes[claim] == nil {
				if disk := model.InlineDisk(claim, nodes.List[node]); disk != nil {
					st.add(disk)
				}
			}
		}
	}
	for key, claim := range snapshot.Claims {
		if st.volumes[key] == nil {
			st.add(&model.Volume{Claim: key, Access: claim.Access})
		}
		st.volumes[key].gone = claim.Gone
	}
	unlimited := func() []int { return slices.Repeat([]int{math.MaxInt32}, len(nodes.List)) }
	for name, csiNode := range snapshot.CSINodes {
		if node, known := nodes.Number(name); known {
			st.limits[node] = csiNode.Limits
			for driver, limit := range csiNode.Limits {
				Remember(st.attachable, driver, unlimited)[node] = limit
			}
		}
	}
	st.countEphemeral(snapshot, nodes)
	return st
}

// countEphemeral gives the volumes that were made for one pod their share of its node's limit, for good.
func (st *storage) countEphemeral(snapshot *model.Snapshot, nodes *Nodes) {
	drivers := map[model.Key][]string{}
	for key, claim := range snapshot.Claims {
		if pod, driver := (model.Key{Namespace: key.Namespace, Name: claim.Pod}), st.volumes[key].Driver; claim.Pod != "" && st.attachable[driver] != nil {
			drivers[pod] = append(drivers[pod], driver)
		}
	}
	if len(drivers) == 0 {
		return
	}
	for _, pod := range snapshot.Pods {
		if !pod.Template.Scheduling.EphemeralClaims || pod.Finished {
			continue
		}
		for _, driver := range drivers[model.Key{Namespace: pod.Namespace(), Name: pod.Name}] {
			if node, known := nodes.Number(pod.Node); known {
				st.attachable[driver][node]--
			}
		}
	}
}

func (st *storage) add(v *model.Volume) {
	st.volumes[v.Claim] = &volume{Volume: v, users: newCounter(nil, nil)}
}

// volumesOf yields those of the pod's volumes of which something is known.
func (st *storage) volumesOf(p *Pod) iter.Seq[*volume] {
	return func(yield func(*volume) bool) {
		for _, claim := range p.ClaimNames() {
			if v := st.volumes[model.Key{Namespace: p.Namespace(), Name: claim}]; v != nil && !yield(v) {
				return
			}
		}
	}
}

// mount adds a bound pod to the users of its volumes with 1, and takes it away with -1.
func (st *storage) mount(p *Pod, pods int32) {
	for v := range st.volumesOf(p) {
		before := len(v.users.domains)
		v.users.add(p, pods)
		if left := st.attachable[v.Driver]; left != nil {
			left[p.node] -= len(v.users.domains) - before
		}
	}
}

// canAttach says whether the node is within its limits with the pod's volumes. One that it has already counts once.
func (st *storage) canAttach(p *Pod, node int) bool {
	if !p.hasClaims || len(st.attachable) == 0 {
		return true
	}
	wanted := map[string]int{}
	for v := range st.volumesOf(p) {
		if left := st.attachable[v.Driver]; left != nil && v.users.around(node) == 0 {
			if wanted[v.Driver]++; wanted[v.Driver] > left[node] {
				return false
			}
		}
	}
	return true
}

// Volume is the volume that is bound to a claim, or nil if that is not known.
func (s *State) Volume(namespace, claim string) *model.Volume {
	if v := s.volumes[model.Key{Namespace: namespace, Name: claim}]; v != nil && v.Name != "" {
		return v.Volume
	}
	return nil
}

func (s *State) reachOf(v *volume) Set {
	if v.reach == nil || v.revision != s.Nodes.revision {
		v.reach, v.revision = s.Nodes.Selected(v.Reach), s.Nodes.revision
	}
	return v.reach
}

// Reach returns a new set of the nodes that can mount all of the pod's volumes.
func (s *State) Reach(p *Pod) Set {
	nodes := slices.Clone(s.Nodes.All)
	for v := range s.volumesOf(p) {
		nodes.Keep(s.reachOf(v))
	}
	return nodes
}

// Attached lists the pod's volumes that one node at a time can attach.
func (s *State) Attached(p *Pod) (attached []*model.Volume) {
	for v := range s.volumesOf(p) {
		if v.Access != model.ManyNodes {
			attached = append(attached, v.Volume)
		}
	}
	return attached
}

// UsedOn lists the nodes that have a pod with the volume.
func (s *State) UsedOn(v *model.Volume) (nodes []int) {
	for _, users := range s.volumes[v.Claim].users.domains {
		nodes = append(nodes, int(users.domain))
	}
	return nodes
}
