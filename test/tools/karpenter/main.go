// Karpenter's own controllers and its kwok provider, which makes Node objects and needs no cloud.
// Unlike that provider's own program, this one listens on no port, and a zone can run out of machines.
package main

import (
	"context"
	"maps"
	"reflect"
	"strings"

	"github.com/go-logr/zapr"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
	kwok "sigs.k8s.io/karpenter/kwok/cloudprovider"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/controllers"
	"sigs.k8s.io/karpenter/pkg/controllers/nodeoverlay"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	"sigs.k8s.io/karpenter/pkg/events"
	"sigs.k8s.io/karpenter/pkg/operator/injection"
	"sigs.k8s.io/karpenter/pkg/operator/logging"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

// lostZoneAnnotation, on a NodePool, names a zone in which it gets no machine.
const lostZoneAnnotation = "lab/lost-zone"

func main() {
	ctx := injection.WithOptionsOrDie(context.Background(), options.Injectables...)
	ctrl.SetLogger(zapr.NewLogger(logging.NewLogger(ctx, "controller")))
	config := ctrl.GetConfigOrDie()
	config.QPS = -1
	manager := lo.Must(ctrl.NewManager(config, ctrl.Options{
		Metrics: server.Options{BindAddress: "0"}, BaseContext: func() context.Context { return ctx },
	}))
	addIndexes(ctx, manager)

	kube, types := manager.GetClient(), typesByLostZone(ctx)
	cloud := &provider{kwok.NewCloudProvider(ctx, kube, types[""]), kube, types}
	recorder := events.NewRecorder(manager.GetEventRecorderFor("karpenter"))
	cluster, store := state.NewCluster(clock.RealClock{}, kube, cloud), nodeoverlay.NewInstanceTypeStore()
	for _, controller := range controllers.NewControllers(ctx, manager, clock.RealClock{}, kube, recorder, cloud, cloud, cluster, store) {
		// No one reads its metrics.
		if !strings.Contains(reflect.TypeOf(controller).Elem().PkgPath(), "/metrics/") {
			lo.Must0(controller.Register(ctx, manager))
		}
	}
	lo.Must0(manager.Start(ctx))
}

// addIndexes adds those that the controllers list by.
func addIndexes(ctx context.Context, manager ctrl.Manager) {
	index(ctx, manager, "spec.nodeName", func(o *corev1.Pod) string { return o.Spec.NodeName })
	index(ctx, manager, "spec.providerID", func(o *corev1.Node) string { return o.Spec.ProviderID })
	index(ctx, manager, "spec.nodeName", func(o *storagev1.VolumeAttachment) string { return o.Spec.NodeName })
	index(ctx, manager, "status.providerID", func(o *v1.NodeClaim) string { return o.Status.ProviderID })
	for name, read := range map[string]func(*v1.NodeClassReference) string{
		"group": func(class *v1.NodeClassReference) string { return class.Group },
		"kind":  func(class *v1.NodeClassReference) string { return class.Kind },
		"name":  func(class *v1.NodeClassReference) string { return class.Name },
	} {
		index(ctx, manager, "spec.nodeClassRef."+name, func(o *v1.NodeClaim) string { return read(o.Spec.NodeClassRef) })
		index(ctx, manager, "spec.template.spec.nodeClassRef."+name, func(o *v1.NodePool) string { return read(o.Spec.Template.Spec.NodeClassRef) })
	}
}

func index[T any, Object interface {
	*T
	client.Object
}](ctx context.Context, manager ctrl.Manager, field string, read func(Object) string) {
	lo.Must0(manager.GetFieldIndexer().IndexField(ctx, Object(new(T)), field, func(o client.Object) []string { return []string{read(o.(Object))} }))
}

type provider struct {
	*kwok.CloudProvider
	kube  client.Client
	types map[string][]*cloudprovider.InstanceType
}

// typesByLostZone must come before the controllers start, since making the types writes to a map that those read.
func typesByLostZone(ctx context.Context) map[string][]*cloudprovider.InstanceType {
	all := lo.Must(kwok.ConstructInstanceTypes(ctx))
	byZone := map[string][]*cloudprovider.InstanceType{"": all}
	for _, lost := range all[0].Offerings {
		byZone[lost.Zone()] = lo.Must(kwok.ConstructInstanceTypes(ctx))
		for _, instanceType := range byZone[lost.Zone()] {
			for _, offering := range instanceType.Offerings {
				offering.Available = offering.Zone() != lost.Zone()
			}
		}
	}
	return byZone
}

func (p *provider) GetInstanceTypes(_ context.Context, pool *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return p.types[lo.FromPtr(pool).Annotations[lostZoneAnnotation]], nil
}

func (p *provider) Create(ctx context.Context, claim *v1.NodeClaim) (*v1.NodeClaim, error) {
	var pool v1.NodePool
	if err := p.kube.Get(ctx, client.ObjectKey{Name: claim.Labels[v1.NodePoolLabelKey]}, &pool); err != nil {
		return nil, err
	}
	types := p.types[pool.Annotations[lostZoneAnnotation]]
	machines := kubelet{p.kube, types}
	created, err := kwok.NewCloudProvider(ctx, machines, types).Create(ctx, claim)
	if err == nil {
		created.Status.Capacity = machines.capacity(created.Labels)
	}
	return created, err
}

// kubelet registers a node as ready, and with its machine's capacity. The provider gives it only
// what was asked for, by which a pool's limits would be counted wrongly.
type kubelet struct {
	client.Client
	types []*cloudprovider.InstanceType
}

func (k kubelet) Create(ctx context.Context, object client.Object, opts ...client.CreateOption) error {
	node := object.(*corev1.Node).DeepCopy()
	node.Status.Capacity = k.capacity(node.Labels)
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}
	return k.Client.Create(ctx, node, opts...)
}

func (k kubelet) capacity(labels map[string]string) corev1.ResourceList {
	found, _ := lo.Find(k.types, func(t *cloudprovider.InstanceType) bool { return t.Name == labels[corev1.LabelInstanceTypeStable] })
	return maps.Clone(found.Capacity)
}
