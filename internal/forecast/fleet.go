package forecast

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// fleet is what no scenario changes: whose each pod is, and which counts of ready pods matter.
type fleet struct {
	// workloads starts with the judged ones, in the order of the analysis.
	workloads []workload
	judged    int
	// controllers has an entry for each pod, by ID.
	controllers []*controller
	// servingPods has the IDs of the pods that serve at the start.
	servingPods placement.Set
	thresholds  []threshold
	// thresholdsOf gives the thresholds that a pod counts toward.
	thresholdsOf map[*model.Pod][]int
	// healthy counts the ready pods under each budget.
	healthy map[*model.Budget]int
}

type workload struct {
	model.Workload
	subject *spread.Workload
	ready   int
	// unexplained and onMissingNodes say that one of its pods is so; see pendingPod.
	unexplained, onMissingNodes bool
	// newPodsDoubt is the answer of newPodsInDoubt.
	newPodsDoubt string
}

// threshold is a number of ready pods, among some, below which workloads stop working.
type threshold struct {
	impact        catalog.Impact
	needed, ready int
	workloads     []int
}

type controllerKind int

const (
	// makesAnother replaces a pod as soon as its deletion starts, as a ReplicaSet or Job does.
	makesAnother controllerKind = iota
	// remakes waits until the pod is gone, since the new one has its name.
	remakes
	// staysPut is a DaemonSet or the kubelet, whose pods belong to their node.
	staysPut
	noController
)

// controller is what stands behind the pods of one template.
type controller struct {
	kind     controllerKind
	workload int
	// ordered is set for a StatefulSet that makes no pod while an earlier one is not ready.
	ordered *orderedSet
	// namesNode says that the workload's template sets nodeName.
	namesNode bool
	// doubt says why it is unknown what becomes of its replacements.
	doubt string
	// foreign says that the default scheduler does not place them, so that its refusals mean nothing.
	foreign   bool
	onFargate bool
}

type orderedSet struct {
	// members are pods by ID, in the order of their ordinals.
	members []int32
	// assumed says that the StatefulSet was not read, and is taken to have the default policy.
	assumed bool
}

func (f *Forecaster) pods() iter.Seq[*placement.Pod] {
	return func(yield func(*placement.Pod) bool) {
		for id := range int32(f.state.Len()) {
			if !yield(f.state.ByID(id)) {
				return
			}
		}
	}
}

func serving(pod *model.Pod) bool {
	return pod.Ready && pod.Node != "" && pod.Live()
}

func (f *Forecaster) readFleet(snapshot *model.Snapshot, analysis *spread.Result) {
	numbers := map[model.Workload]int{}
	for i, w := range analysis.Workloads {
		numbers[w.Workload] = i
		f.workloads = append(f.workloads, workload{Workload: w.Workload, subject: w})
	}
	f.judged = len(f.workloads)
	controllers, sets := map[*model.Template]*controller{}, map[model.Key]*orderedSet{}
	f.controllers, f.healthy = make([]*controller, f.state.Len()), map[*model.Budget]int{}
	f.servingPods = placement.NewSet(f.state.Len())
	terminating := map[int]int{}
	for pod := range f.pods() {
		c := placement.Remember(controllers, pod.Template, func() *controller {
			owner := snapshot.Owners[pod.Template.Controller.UID]
			name, uid := pod.Template.Workload(owner)
			c := f.newController(pod, snapshot.Owners[uid])
			c.onFargate = pod.Template.OnFargate()
			c.workload = placement.Remember(numbers, name, func() int {
				f.workloads = append(f.workloads, workload{Workload: name})
				return len(f.workloads) - 1
			})
			if c.kind == remakes && (owner == nil || owner.Detail == nil || !owner.Detail.Parallel) {
				key := model.Key{Namespace: pod.Namespace(), Name: pod.Template.Controller.Name}
				c.ordered = placement.Remember(sets, key, func() *orderedSet { return &orderedSet{assumed: owner == nil} })
			}
			return c
		})
		f.controllers[pod.ID] = c
		if pod.Terminating {
			terminating[c.workload]++
		}
		if c.ordered != nil && (!pod.Terminating || pod.At() != placement.NoNode && f.down.Has(pod.At())) {
			c.ordered.members = append(c.ordered.members, pod.ID)
		}
		if serving(pod.Pod) {
			f.servingPods.Add(int(pod.ID))
			f.workloads[c.workload].ready++
			for _, budget := range pod.Budgets() {
				f.healthy[budget]++
			}
		}
	}
	for _, set := range sets {
		slices.SortStableFunc(set.members, func(a, b int32) int { return cmp.Compare(ordinal(f.pod(a).Name), ordinal(f.pod(b).Name)) })
	}
	for i, w := range analysis.Workloads {
		f.workloads[i].newPodsDoubt = newPodsInDoubt(w, terminating[i])
	}
	f.readThresholds(analysis)
}

func ordinal(podName string) int {
	number, _ := strconv.Atoi(podName[strings.LastIndexByte(podName, '-')+1:])
	return number
}

func (f *Forecaster) newController(pod *placement.Pod, top *model.Owner) *controller {
	template, owner := pod.Template, pod.Template.Controller
	c := &controller{foreign: template.Scheduler != ""}
	if top != nil && top.Detail != nil {
		c.namesNode = top.Detail.NodeName != ""
	}
	switch {
	case template.Scheduling.Rules == nil:
		return &controller{kind: staysPut}
	case owner.Kind == "":
		return &controller{kind: noController}
	case owner.KeepsReplicas() && owner.Kind == "StatefulSet":
		c.kind = remakes
	case !owner.Intermediate():
		c.doubt = fmt.Sprintf("What a %s does about a lost pod is not modelled.", owner.Kind)
	}
	switch {
	case c.foreign:
		c.doubt = fmt.Sprintf("Another scheduler, %s, places its pods.", template.Scheduler)
	case template.Scheduling.Gang:
		c.doubt = "Its pods are scheduled as a group, which is not modelled."
	case template.Scheduling.DeviceClaims:
		c.doubt = "Its pods have device claims, which are not modelled."
	case template.Scheduling.EphemeralClaims:
		c.doubt = "Each of its pods gets a new volume, and where that can be made is not known."
	case f.state.NeedsNamespaces(pod):
		c.doubt = "Pod affinity selects namespaces by their labels, and no namespace was read."
	}
	return c
}

// readThresholds takes the declared minimums or, for a workload that has none, the majorities of its peers.
func (f *Forecaster) readThresholds(analysis *spread.Result) {
	f.thresholdsOf = map[*model.Pod][]int{}
	numbers := map[any]int{}
	add := func(workload int, source any, impact catalog.Impact, needed int, among []*model.Pod) {
		number := placement.Remember(numbers, source, func() int {
			t := threshold{impact: impact, needed: needed}
			for _, pod := range among {
				f.thresholdsOf[pod] = append(f.thresholdsOf[pod], len(f.thresholds))
				if serving(pod) {
					t.ready++
				}
			}
			f.thresholds = append(f.thresholds, t)
			return len(f.thresholds) - 1
		})
		f.thresholds[number].workloads = append(f.thresholds[number].workloads, workload)
	}
	for i, w := range analysis.Workloads {
		for _, minimum := range w.Minimums {
			add(i, minimum, catalog.ImpactBelowMinimum, minimum.Pods, minimum.Among)
		}
		for _, peers := range w.Peers {
			if peers.Quorum && len(w.Minimums) == 0 {
				add(i, peers, catalog.ImpactLosesMajority, peers.Size/2+1, peers.Pods)
			}
		}
	}
}
