package fix

import (
	"fmt"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// SetReplicas changes the field that has the last word on a workload's replicas.
type SetReplicas struct {
	Replicas int
	// Autoscaler is the HorizontalPodAutoscaler that owns them, if one does.
	Autoscaler *model.Autoscaler
}

// specPatch is a patch of an object's spec.
type specPatch[Spec any] struct {
	Spec Spec `json:"spec"`
}

type replicasPatch struct {
	Replicas    int `json:"replicas,omitempty"`
	MinReplicas int `json:"minReplicas,omitempty"`
	MaxReplicas int `json:"maxReplicas,omitempty"`
	// Strategy is set where more replicas leave no place for a surge.
	Strategy *appsv1.DeploymentStrategy `json:"strategy,omitempty"`
}

func (e SetReplicas) fields() replicasPatch {
	switch {
	case e.Autoscaler == nil:
		return replicasPatch{Replicas: e.Replicas}
	case e.Autoscaler.Max < e.Replicas:
		return replicasPatch{MinReplicas: e.Replicas, MaxReplicas: e.Replicas}
	}
	return replicasPatch{MinReplicas: e.Replicas}
}

func (e SetReplicas) apply(d *draft) {
	d.spec.Replicas, d.patch = max(e.Replicas, d.spec.Replicas), specPatch[replicasPatch]{e.fields()}
	d.scaled = &e
}

// raiseAutoscaler is for a snapshot whose lists are shared.
func (e SetReplicas) raiseAutoscaler(snapshot *model.Snapshot) {
	if i := slices.Index(snapshot.Autoscalers, e.Autoscaler); i >= 0 {
		raised := *e.Autoscaler
		raised.Min, raised.Max = e.Replicas, max(raised.Max, e.Replicas)
		snapshot.Autoscalers = slices.Clone(snapshot.Autoscalers)
		snapshot.Autoscalers[i] = &raised
	}
}

// Sentence says what to do.
func (e SetReplicas) Sentence() string {
	switch fields := e.fields(); {
	case fields.MaxReplicas > 0:
		return fmt.Sprintf("Set minReplicas and maxReplicas to %d on the HorizontalPodAutoscaler %s.", e.Replicas, e.Autoscaler.Name)
	case fields.MinReplicas > 0:
		return fmt.Sprintf("Set minReplicas: %d on the HorizontalPodAutoscaler %s.", e.Replicas, e.Autoscaler.Name)
	}
	return fmt.Sprintf("Set replicas: %d.", e.Replicas)
}

// EvictUnhealthy lets a budget give up pods that are not ready.
type EvictUnhealthy struct {
	Budget *model.Budget
}

func (e EvictUnhealthy) apply(d *draft) {
	changed := *e.Budget
	changed.EvictsUnhealthy = true
	d.budgets = append(d.budgets, &changed)
	d.patch = specPatch[policyv1.PodDisruptionBudgetSpec]{policyv1.PodDisruptionBudgetSpec{UnhealthyPodEvictionPolicy: new(policyv1.AlwaysAllow)}}
}

// Sentence says what to do.
func (e EvictUnhealthy) Sentence() string {
	return fmt.Sprintf("Set unhealthyPodEvictionPolicy: AlwaysAllow on the PodDisruptionBudget %s.", e.Budget.Name)
}

// AddNode adds a node like one that there is, with the pods that belong to every node.
type AddNode struct {
	Like       *model.Node
	Pool, Zone string
}

func (e AddNode) apply(d *draft) {
	d.nodes = append(d.nodes, e.Like)
}

// Sentence says what to do.
func (e AddNode) Sentence() string {
	return fmt.Sprintf("First add a node to pool %s in %s, where the volume is.", e.Pool, terminal.Zone(e.Zone))
}

// addNodes lets Pending pods have each as it comes, in some orders, since real nodes are not ready at the same moment.
func addNodes(cluster *sim.Cluster, like []*model.Node, order int) {
	run := cluster.Start(order)
	defer run.Commit()
	like = slices.Clone(like)
	run.Rand.Shuffle(len(like), reflect.Swapper(like))
	if len(like) > 0 {
		run.TryPending()
	}
	for _, node := range like {
		number, _ := cluster.State.Nodes.Number(node.Name)
		run.AddNode(cluster.State.Nodes.Copy(node), number)
		if order%2 == 1 {
			run.Settle()
		}
	}
	run.Settle()
}
