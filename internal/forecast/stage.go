package forecast

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// The defaults of the node lifecycle and pod garbage collection controllers.
const (
	nodeMonitorGrace = 50 * time.Second
	evictionInterval = 10 * time.Second
	// A zone is partly disrupted when this share of its nodes fail, and more than two, but not all.
	// Eviction then slows down if it has more than largeZone nodes, and otherwise stops.
	unhealthyZoneShare   = 0.55
	largeZone            = 50
	slowEvictionInterval = 100 * time.Second
	orphanDeletion       = time.Minute

	excludeDisruptionLabel = "node.kubernetes.io/exclude-disruption"
	controlPlaneLabel      = "node-role.kubernetes.io/control-plane"
)

// stage is a scenario before any pod moves. Its plays share it.
type stage struct {
	*Forecaster
	Scenario
	// lost are the scenario's nodes. Of the nodes that remain, silent ones have no kubelet to answer for them.
	lost, silent placement.Set
	// moving are the pods on those nodes that a controller might move, by ID, and lostPods counts the ones on lost nodes.
	moving   []movingPod
	lostPods int
	// lifecycle has the zone of each silent node.
	lifecycle map[int]*lifecycleZone
	// raceJudged says that a play has shown who competes for room.
	raceJudged bool
	// headless says that the loss takes the majority of the control plane's nodes.
	headless bool
}

type movingPod struct {
	id, node int32
}

// lifecycleZone is a zone as the node lifecycle controller sees it, which evicts from its silent nodes one at a time.
type lifecycleZone struct {
	nodes, failed int
	// interval is the time from one node to the next. It is 0 when the controller evicts nothing.
	interval time.Duration
	// everywhere says that this is because every zone has failed.
	everywhere bool
}

// newStage changes the nodes, inside the caller's fork.
func (f *Forecaster) newStage(scenario Scenario) *stage {
	s := &stage{Forecaster: f, Scenario: scenario, lost: f.lostNodes(scenario), silent: f.down}
	switch scenario.Mode {
	case catalog.ModeUnreachable:
		s.silent = f.down.Or(s.lost)
	case catalog.ModeDeleted:
		s.silent = f.down.Without(s.lost)
	}
	s.lifecycle = s.lifecycleZones()
	for id := range int32(f.state.Len()) {
		pod, kind := f.pod(id), f.controllers[id].kind
		node := pod.At()
		// A ReplicaSet has replaced its terminating pods already.
		if node == placement.NoNode || kind == staysPut || pod.Leaving() && kind != remakes {
			continue
		}
		if s.lost.Has(node) {
			s.lostPods++
		}
		if s.lost.Has(node) || s.silent.Has(node) {
			s.moving = append(s.moving, movingPod{id, int32(node)})
		}
	}
	f.scratch.grow(len(s.moving))
	controlPlane := f.state.Nodes.WithKey(controlPlaneLabel)
	s.headless = scenario.Mode != catalog.ModeDrained && controlPlane.Meets(s.lost) &&
		2*controlPlane.And(s.lost.Or(s.silent)).Count() >= controlPlane.Count()

	switch scenario.Mode {
	case catalog.ModeUnreachable:
		f.state.Taint(s.lost, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoSchedule})
		f.state.Taint(s.lost, corev1.Taint{Key: corev1.TaintNodeUnreachable, Effect: corev1.TaintEffectNoExecute})
	case catalog.ModeDeleted:
		f.state.Delete(s.lost)
	case catalog.ModeDrained:
		f.state.Taint(s.lost, placement.Cordon)
	}
	return s
}

// lifecycleZones gives the zone of each silent node.
func (s *stage) lifecycleZones() map[int]*lifecycleZone {
	byKey, byNode := map[[2]string]*lifecycleZone{}, map[int]*lifecycleZone{}
	for i, node := range s.state.Nodes.List {
		if s.Mode == catalog.ModeDeleted && s.lost.Has(i) {
			continue
		}
		zone := placement.Remember(byKey, lifecycleKey(node), func() *lifecycleZone { return &lifecycleZone{} })
		if s.silent.Has(i) {
			byNode[i] = zone
		}
		if _, excluded := node.Labels[excludeDisruptionLabel]; !excluded {
			zone.nodes++
			if s.silent.Has(i) {
				zone.failed++
			}
		}
	}
	everywhere := true
	for _, zone := range byKey {
		everywhere = everywhere && zone.failed == zone.nodes
	}
	for _, zone := range byKey {
		partly := zone.failed < zone.nodes && zone.failed > 2 && float64(zone.failed) >= unhealthyZoneShare*float64(zone.nodes)
		switch {
		case everywhere:
			zone.everywhere = true
		case !partly:
			zone.interval = evictionInterval
		case zone.nodes > largeZone:
			zone.interval = slowEvictionInterval
		}
	}
	return byNode
}

// lifecycleKey reads the well-known labels, whichever one the analysis takes for the zone.
func lifecycleKey(node *model.Node) [2]string {
	return [2]string{
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaRegion], node.Labels[corev1.LabelTopologyRegion]),
		cmp.Or(node.Labels[corev1.LabelFailureDomainBetaZone], node.Labels[corev1.LabelTopologyZone]),
	}
}
