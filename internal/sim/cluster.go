// Package sim plays a cluster over time. Events go in, such as the loss of nodes, an eviction or a new
// revision; one small actor for each real controller answers them; the state of each replica comes out.
// It does no I/O, reads no clock, and repeats exactly.
package sim

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Cluster is a snapshot on which runs are played. It is not safe for concurrent use.
type Cluster struct {
	State *placement.State
	Zones *placement.Zones
	// Workloads starts with those of the analysis, in its order.
	Workloads []*Workload
	// NotReady are the nodes that were so in the snapshot.
	NotReady  placement.Set
	Admission *admission.Chain
	Services  map[model.Key]*Service

	snapshot  *model.Snapshot
	converter model.Converter
	byName    map[model.Workload]*Workload
	// records has an entry for each replica, by the ID of its pod.
	records      []record
	thresholdsOf map[int32][]*Threshold
	budgets      map[*model.Budget]*budget
	lastBudget   *budget
	serviceIndex model.ServiceIndex
	webhooks     [admission.Operations][]webhook
	ledgers      map[*admission.Quota]*ledger
	// lacking has, by namespace, the workloads whose controllers have not made all their pods.
	lacking map[string][]*Workload
	// pending are the snapshot's pods that wait for the scheduler.
	pending []int32
	// daemons are the pods that belong to each node, and so to a new one like it.
	daemons [][]int32
	// autoscalers are the workloads that run each one. It is filled on first use.
	autoscalers map[string][]*Workload
	// unmeasured says that some node that is ready reports no allocatable resources.
	unmeasured bool
	// outage is the one that is under way. With none, it loses no node.
	outage *Outage
	// spare is memory for the replicas of one run after another.
	spare []Replica
}

// record is a replica between runs.
type record struct {
	pod        *placement.Pod
	controller *Controller
	// replica is set while a run has touched it.
	replica *Replica
	state   State
}

// Workload is the pods under one top controller.
type Workload struct {
	model.Workload
	Availability
	// Number is its place in Cluster.Workloads.
	Number int
	// Subject is nil for a workload that the analysis does not judge.
	Subject *spread.Workload
	// Doubt says why its new pods may not run as the old ones did, or is empty.
	Doubt string
	// OnMissingNodes says that some of its pods are bound to nodes that are not known.
	OnMissingNodes bool
	// Thresholds are those that it stops working below.
	Thresholds []*Threshold
	// Services select some of its pods.
	Services []*Service
	// Needed has an outage count its pods even if they belong to their nodes, as it does for those of a Service.
	Needed bool

	// revision is the last that was rolled out, or else as the snapshot has it.
	revision Revision
	revised  bool
	// replicas are by ID, and a StatefulSet's in the order of their ordinals.
	replicas []int32
}

// New prepares a snapshot. The analysis must be of all of it, since every pod competes for room.
func New(snapshot *model.Snapshot, analysis *spread.Result) *Cluster {
	nodes := placement.NewNodes(snapshot.Nodes, nil)
	c := &Cluster{
		State: placement.NewState(snapshot, nodes), Zones: nodes.Zones(analysis.ZoneLabel), NotReady: nodes.None(),
		snapshot: snapshot, byName: map[model.Workload]*Workload{}, budgets: map[*model.Budget]*budget{},
		Admission: admission.New(snapshot), ledgers: map[*admission.Quota]*ledger{}, lacking: map[string][]*Workload{},
	}
	c.converter.Detail = true
	for i, node := range nodes.List {
		if !node.Ready {
			c.NotReady.Add(i)
		}
		c.unmeasured = c.unmeasured || node.Ready && len(node.Room) == 0
	}
	c.outage = &Outage{Lost: nodes.None(), Silent: c.NotReady}
	for _, w := range analysis.Workloads {
		if c.Workload(w.Workload).Subject = w; w.Unmade() > 0 {
			c.lacking[w.Namespace] = append(c.lacking[w.Namespace], c.Workload(w.Workload))
		}
	}
	c.readPods()
	c.readThresholds()
	c.readServices()
	c.readWebhooks()
	for _, w := range c.Workloads {
		w.Doubt = c.newPodsDoubt(w)
	}
	// These are gone in moments, unless their node cannot say so.
	for id := range c.records {
		if r := &c.records[id]; r.state == Terminating && (r.pod.At() == placement.NoNode || !c.NotReady.Has(r.pod.At())) {
			c.State.Unbind(r.pod)
			r.state = Missing
		}
	}
	return c
}

// Workload finds a workload, or adds one that has no pod.
func (c *Cluster) Workload(name model.Workload) *Workload {
	return placement.Remember(c.byName, name, func() *Workload {
		c.Workloads = append(c.Workloads, &Workload{Workload: name, Number: len(c.Workloads)})
		return c.Workloads[len(c.Workloads)-1]
	})
}

func (c *Cluster) readPods() {
	c.records = make([]record, c.State.Len())
	c.daemons = make([][]int32, len(c.State.Nodes.List))
	var controller *Controller
	for id := range int32(len(c.records)) {
		pod := c.State.ByID(id)
		// The pods of one template are numbered together.
		if id == 0 || pod.Template != c.State.ByID(id-1).Template {
			controller = c.readController(pod)
		}
		w, state := controller.Workload, c.stateOf(pod)
		c.records[id] = record{pod: pod, controller: controller, state: state}
		w.replicas = append(w.replicas, id)
		switch {
		case state == Terminating:
		case controller.Kind == DaemonSet:
			if pod.At() != placement.NoNode {
				c.daemons[pod.At()] = append(c.daemons[pod.At()], id)
			}
		case state == Pending && !pod.Gated:
			c.pending = append(c.pending, id)
		case pod.Node != "" && pod.At() == placement.NoNode:
			w.OnMissingNodes = true
		}
		if state == Ready {
			w.addReady()
			for _, spec := range pod.Budgets() {
				c.budget(spec).addReady()
			}
		}
	}
	for _, w := range c.Workloads {
		if len(w.replicas) > 0 && c.records[w.replicas[0]].controller.Kind == StatefulSet {
			slices.SortStableFunc(w.replicas, func(a, b int32) int { return c.Pod(a).Ordinal() - c.Pod(b).Ordinal() })
		}
	}
}

func (c *Cluster) stateOf(pod *placement.Pod) State {
	switch {
	case pod.Terminating:
		return Terminating
	case pod.Node == "":
		return Pending
	case pod.Ready:
		return Ready
	case pod.At() != placement.NoNode && c.NotReady.Has(pod.At()):
		return Unreachable
	}
	return NotReady
}

// Pod is the pod that a replica has between runs.
func (c *Cluster) Pod(id int32) *placement.Pod {
	return c.records[id].pod
}

// Pods lists the workload's pods between runs, less those that are terminating.
func (c *Cluster) Pods(w *Workload) []*placement.Pod {
	var pods []*placement.Pod
	for _, id := range w.replicas {
		if r := &c.records[id]; r.state != Terminating && r.state != Missing {
			pods = append(pods, r.pod)
		}
	}
	return pods
}

// Apart runs trials, and then takes back all that they committed.
func (c *Cluster) Apart(trials func()) {
	c.State.Fork()
	defer c.State.Revert()
	trials()
}

// assign sets a variable until the state's trial is taken back.
func assign[T any](c *Cluster, variable *T, value T) {
	before := *variable
	c.State.OnRevert(func() { *variable = before })
	*variable = value
}
