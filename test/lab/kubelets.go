package lab

import (
	"context"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	corelisters "k8s.io/client-go/listers/core/v1"
	policylisters "k8s.io/client-go/listers/policy/v1"
)

// UnreadyAnnotation keeps a pod that has it from being ready, under Kubelets.
const UnreadyAnnotation = "lab/unready"

// AttachDetachAnnotation gives a node's disks to the attach and detach controller.
const AttachDetachAnnotation = "volumes.kubernetes.io/controller-managed-attach-detach"

const heartbeatInterval = 10 * time.Second

// Kubelets stand in for those of every node, and unlike kwok can fall silent. They renew leases,
// make bound pods ready and finish deletions. Whatever fails is tried again on the next round.
type Kubelets struct {
	cluster *Cluster
	nodes   corelisters.NodeLister
	pods    corelisters.PodLister
	budgets policylisters.PodDisruptionBudgetLister
	silent  sync.Map
}

// StartKubelets runs them until the cluster's T ends. The cluster needs Options.OwnKubelets.
func (c *Cluster) StartKubelets() *Kubelets {
	ctx, stop := context.WithCancel(c.t.Context())
	factory := informers.NewSharedInformerFactory(c.Client, 0)
	k := &Kubelets{cluster: c, nodes: factory.Core().V1().Nodes().Lister(), pods: factory.Core().V1().Pods().Lister()}
	k.budgets = factory.Policy().V1().PodDisruptionBudgets().Lister()
	factory.Start(ctx.Done())
	var running sync.WaitGroup
	every := func(interval time.Duration, round func(context.Context)) {
		running.Go(func() {
			for ctx.Err() == nil {
				round(ctx)
				select {
				case <-ctx.Done():
				case <-time.After(interval):
				}
			}
		})
	}
	every(heartbeatInterval, k.beat)
	every(pollInterval, k.runPods)
	c.t.Cleanup(func() {
		stop()
		running.Wait()
		factory.Shutdown()
	})
	return k
}

// Silence stops a node's kubelet, as a loss of power would.
func (k *Kubelets) Silence(node string) {
	k.silent.Store(node, true)
}

// Revive starts a silent node's kubelet again.
func (k *Kubelets) Revive(node string) {
	k.silent.Delete(node)
}

// Pods lists a namespace's pods as the kubelets last saw them, which costs the API server nothing.
func (k *Kubelets) Pods(namespace string) []*corev1.Pod {
	pods, _ := k.pods.Pods(namespace).List(labels.Everything())
	return pods
}

// AwaitsDeletion says that a budget of the namespace still counts a pod as evicted. It goes by name, so if a
// StatefulSet's next pod is there before the controller has seen the last one go, that lasts two minutes.
func (k *Kubelets) AwaitsDeletion(namespace string) bool {
	budgets, _ := k.budgets.PodDisruptionBudgets(namespace).List(labels.Everything())
	return slices.ContainsFunc(budgets, func(b *policyv1.PodDisruptionBudget) bool { return len(b.Status.DisruptedPods) > 0 })
}

// Runs says whether the node exists and is not silent.
func (k *Kubelets) Runs(node string) bool {
	_, silent := k.silent.Load(node)
	_, err := k.nodes.Get(node)
	return !silent && err == nil
}

func (k *Kubelets) beat(ctx context.Context) {
	nodes, _ := k.nodes.List(labels.Everything())
	leases := k.cluster.Client.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	var beats sync.WaitGroup
	defer beats.Wait()
	for _, node := range nodes {
		if !k.Runs(node.Name) {
			continue
		}
		beats.Go(func() {
			renewal := `{"spec": {"renewTime": "` + time.Now().UTC().Format(metav1.RFC3339Micro) + `"}}`
			_, err := leases.Patch(ctx, node.Name, types.MergePatchType, []byte(renewal), metav1.PatchOptions{})
			if apierrors.IsNotFound(err) {
				lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: node.Name}}
				lease.Spec.RenewTime = new(metav1.NowMicro())
				_, _ = leases.Create(ctx, lease, metav1.CreateOptions{})
			}
			if !nodeReady(node) {
				node = node.DeepCopy()
				node.Status.Conditions = []corev1.NodeCondition{
					{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()},
				}
				_, _ = k.cluster.Client.CoreV1().Nodes().UpdateStatus(ctx, node, metav1.UpdateOptions{})
			}
		})
	}
}

func (k *Kubelets) runPods(ctx context.Context) {
	for _, pod := range k.Pods(metav1.NamespaceAll) {
		pods := k.cluster.Client.CoreV1().Pods(pod.Namespace)
		_, unready := pod.Annotations[UnreadyAnnotation]
		switch {
		case !k.Runs(pod.Spec.NodeName):
		case pod.DeletionTimestamp != nil:
			_ = pods.Delete(ctx, pod.Name, metav1.DeleteOptions{
				GracePeriodSeconds: new(int64(0)), Preconditions: &metav1.Preconditions{UID: &pod.UID},
			})
		case k.awaitsDisk(pod):
		case pod.Status.Phase == corev1.PodPending || PodReady(pod) == unready:
			ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
			if unready {
				ready.Status = corev1.ConditionFalse
			}
			pod = pod.DeepCopy()
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: corev1.ConditionTrue}, ready}
			_, _ = pods.UpdateStatus(ctx, pod, metav1.UpdateOptions{})
		}
	}
}

// awaitsDisk holds back a pod with a claim while the controller has attached no disk to its node.
func (k *Kubelets) awaitsDisk(pod *corev1.Pod) bool {
	node, err := k.nodes.Get(pod.Spec.NodeName)
	if err != nil || !metav1.HasAnnotation(node.ObjectMeta, AttachDetachAnnotation) {
		return false
	}
	isClaim := func(volume corev1.Volume) bool { return volume.PersistentVolumeClaim != nil }
	return len(node.Status.VolumesAttached) == 0 && slices.ContainsFunc(pod.Spec.Volumes, isClaim)
}

// PodReady reads a pod's Ready condition.
func PodReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}
