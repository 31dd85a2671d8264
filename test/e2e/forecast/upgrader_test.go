package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// readyPods follows every change of a pod, so that no dip is too short to be seen.
type readyPods struct {
	sync.Mutex
	// These are by namespace and app.
	now, fewest map[[2]string]int
	// changed is when a pod of each namespace last did.
	changed map[string]time.Time
}

func (w *world) followReadyPods() *readyPods {
	r := &readyPods{now: map[[2]string]int{}, fewest: map[[2]string]int{}, changed: map[string]time.Time{}}
	change := func(before, after any) {
		// The scheduler rewords its refusal whenever another cell gains or loses a node.
		if waits(before) && waits(after) {
			return
		}
		r.Lock()
		defer r.Unlock()
		var key [2]string
		for step, object := range map[int]any{-1: before, 1: after} {
			if pod, ok := object.(*corev1.Pod); ok {
				key, r.changed[pod.Namespace] = [2]string{pod.Namespace, pod.Labels["app"]}, time.Now()
				if lab.PodReady(pod) && pod.DeletionTimestamp == nil {
					r.now[key] += step
				}
			}
		}
		r.fewest[key] = min(r.fewest[key], r.now[key])
	}
	factory := informers.NewSharedInformerFactory(w.Client, 0)
	handler, err := factory.Core().V1().Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc: func(pod any) { change(nil, pod) }, UpdateFunc: change, DeleteFunc: func(pod any) { change(pod, nil) },
	})
	lab.Must(w.t, err)
	factory.Start(w.t.Context().Done())
	w.t.Cleanup(factory.Shutdown)
	cache.WaitForCacheSync(w.t.Context().Done(), handler.HasSynced)
	r.Lock()
	defer r.Unlock()
	r.fewest = maps.Clone(r.now)
	return r
}

func waits(object any) bool {
	pod, _ := object.(*corev1.Pod)
	return pod != nil && pod.Spec.NodeName == ""
}

func (r *readyPods) quietFor(namespace string) time.Duration {
	r.Lock()
	defer r.Unlock()
	return time.Since(r.changed[namespace])
}

// upgrader does to one cell what a cloud's tool does. Several run at once, so it returns its errors.
type upgrader struct {
	*world
	*upgrade
	ready *readyPods
}

const (
	// backOff outlasts the scheduler's longest.
	backOff = 12 * time.Second
	// A drain is given up after so long with no change to a pod; much later if that would be a surprise, as it may be only a busy machine.
	drainPatience, surprisedPatience = 15 * time.Second, 90 * time.Second
)

func (u *upgrader) run(ctx context.Context) error {
	list, err := u.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: "pool=" + u.name})
	if err != nil {
		return err
	}
	if u.shuffle != nil {
		u.shuffle.Shuffle(len(list.Items), reflect.Swapper(list.Items))
	}
	for batch := range slices.Chunk(list.Items, u.surge+u.maxUnavailable) {
		if finished, err := u.replace(ctx, batch); !finished {
			return err
		}
	}
	u.mended = u.stalledAt != ""
	u.note()
	return nil
}

// note keeps the counts of ready pods, at the first stall or else at the end.
func (u *upgrader) note() {
	if u.fewest != nil {
		return
	}
	u.ready.Lock()
	defer u.ready.Unlock()
	u.fewest, u.after = map[string]int{}, map[string]int{}
	for name := range u.replicas {
		u.fewest[name], u.after[name] = u.ready.fewest[[2]string{u.name, name}], u.ready.now[[2]string{u.name, name}]
	}
}

func (u *upgrader) replace(ctx context.Context, batch []corev1.Node) (finished bool, err error) {
	surged := batch[:min(u.surge, len(batch))]
	if err := u.addSuccessors(ctx, surged); err != nil {
		return false, err
	}
	for _, node := range batch {
		_, err := u.Client.CoreV1().Nodes().Patch(ctx, node.Name, types.MergePatchType, []byte(`{"spec": {"unschedulable": true}}`), metav1.PatchOptions{})
		if err = cmp.Or(err, u.awaitTaints(ctx, node.Name, 1)); err != nil {
			return false, err
		}
	}
	calmSince := time.Now()
	for left, since := slices.Clone(batch), time.Now(); len(left) > 0; time.Sleep(time.Second) {
		if ctx.Err() != nil || time.Since(since) > 2*lab.Patience {
			return false, errors.Join(fmt.Errorf("the pods of %s never came to rest", u.name), u.restless(u.cell))
		}
		var refused []*corev1.Pod
		for _, node := range slices.Clone(left) {
			if pods := u.evict(node.Name); len(pods) > 0 {
				refused = append(refused, pods...)
				continue
			}
			left = slices.DeleteFunc(left, func(other corev1.Node) bool { return other.Name == node.Name })
			if err := u.remove(ctx, node, !slices.ContainsFunc(surged, func(other corev1.Node) bool { return other.Name == node.Name })); err != nil {
				return false, err
			}
			since = time.Now()
		}
		patience := drainPatience
		if u.forecast.Upgrade.Finishes || u.stalledAt != "" {
			patience = surprisedPatience
		}
		if u.restless(u.cell) != nil {
			calmSince = time.Now()
		}
		if len(left) == 0 || min(time.Since(since), time.Since(calmSince), u.ready.quietFor(u.name)) < patience {
			continue
		}
		if u.stalledAt != "" {
			return false, nil
		}
		u.stall(refused)
		if u.follow == nil {
			return false, nil
		}
		u.follow(u.world, u.cell)
		since = time.Now()
	}
	return true, u.rest(ctx)
}

// evict asks for each pod of a node, and returns those that were there.
func (u *upgrader) evict(node string) (pods []*corev1.Pod) {
	var asking sync.WaitGroup
	defer asking.Wait()
	for _, pod := range u.kubelets.Pods(u.name) {
		if pod.Spec.NodeName == node && pod.Labels["app"] != "agent" {
			pods = append(pods, pod)
			// The next round shows whether it went. The UID spares a StatefulSet's next pod of that name.
			asking.Go(func() {
				_ = u.Client.CoreV1().RESTClient().Post().Namespace(u.name).Resource("pods").Name(pod.Name).SubResource("eviction").MaxRetries(0).
					Body(&policyv1.Eviction{
						ObjectMeta:    metav1.ObjectMeta{Namespace: u.name, Name: pod.Name},
						DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
					}).Do(u.t.Context()).Error()
			})
		}
	}
	return pods
}

var blamedBudget = regexp.MustCompile(`budget (\S+) `)

// stall asks the API server which budgets are to blame. It names none for a pod that is under two.
func (u *upgrader) stall(refused []*corev1.Pod) {
	u.stalledAt = refused[0].Spec.NodeName
	u.note()
	for _, pod := range refused {
		cause, _ := apierrors.StatusCause(u.Evict(u.name, pod.Name), policyv1.DisruptionBudgetCause)
		if found := blamedBudget.FindStringSubmatch(cause.Message); found != nil && !slices.Contains(u.budgets, found[1]) {
			u.budgets = append(u.budgets, found[1])
		}
	}
}

func (u *upgrader) remove(ctx context.Context, node corev1.Node, needsSuccessor bool) error {
	err := u.Client.CoreV1().Nodes().Delete(ctx, node.Name, metav1.DeleteOptions{})
	if err != nil || !needsSuccessor {
		return err
	}
	return u.addSuccessors(ctx, []corev1.Node{node})
}

func (u *upgrader) addSuccessors(ctx context.Context, old []corev1.Node) error {
	var names []string
	for _, node := range old {
		zone := node.Labels[ct.Zone]
		if u.nextZone {
			zone = map[string]string{"a": "b", "b": "c", "c": "b"}[zone]
		}
		made, err := u.Client.CoreV1().Nodes().Create(ctx, u.newNode(zone, ""), metav1.CreateOptions{})
		if err != nil {
			return err
		}
		names = append(names, made.Name)
	}
	for _, name := range names {
		if err := u.awaitTaints(ctx, name, 0); err != nil {
			return err
		}
	}
	return u.rest(ctx)
}

func (u *upgrader) awaitTaints(ctx context.Context, name string, taints int) error {
	return wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, lab.Patience, true, func(ctx context.Context) (bool, error) {
		node, err := u.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		return err == nil && len(node.Spec.Taints) == taints, nil
	})
}

// rest waits until the pods that can run do. It deletes those of nodes that are gone, to spare the garbage collector's minute.
func (u *upgrader) rest(ctx context.Context) error {
	since := time.Now()
	return wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, lab.Patience, false, func(context.Context) (bool, error) {
		lacking, quiet := maps.Clone(u.replicas), time.Second
		for _, pod := range u.kubelets.Pods(u.name) {
			if node := pod.Spec.NodeName; node != "" && !u.kubelets.Runs(node) {
				_ = u.Client.CoreV1().Pods(u.name).Delete(ctx, pod.Name, *metav1.NewDeleteOptions(0))
			} else if lab.PodReady(pod) {
				lacking[pod.Labels["app"]]--
			}
		}
		if slices.Max(slices.Collect(maps.Values(lacking))) > 0 {
			quiet = backOff
		}
		return u.restless(u.cell) == nil && min(time.Since(since), u.ready.quietFor(u.name)) >= quiet, nil
	})
}
