package live

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/discovery"
	appsclient "k8s.io/client-go/kubernetes/typed/apps/v1"
	autoscalingclient "k8s.io/client-go/kubernetes/typed/autoscaling/v2"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	policyclient "k8s.io/client-go/kubernetes/typed/policy/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// resource is one kind of object to watch.
type resource struct {
	name    string
	example runtime.Object
	client  func(namespace string) cache.ListerWatcherWithContext
	// each, if not nil, lists in place of the client, and decodes the objects as they arrive.
	each func(ctx context.Context, namespace string, options metav1.ListOptions, keep func(runtime.Object)) (metav1.ListInterface, error)
	// latest is set for a resource that the server makes no bookmarks for.
	latest *latestVersion

	clusterWide bool
	optional    bool
	// loss says what goes missing without an optional resource.
	loss   string
	filter []string
}

// Field selectors have no "or", so the claims of evictors are found by leaving out
// the Events that every pod causes.
var claimEvents = []string{
	"involvedObject.kind=Pod", "type=Normal", "reason!=Scheduled", "reason!=Pulling", "reason!=Pulled",
	"reason!=Created", "reason!=Started", "reason!=Killing",
}

type clients struct {
	core        coreclient.CoreV1Interface
	trimmed     coreclient.PodsGetter
	apps        appsclient.AppsV1Interface
	policy      policyclient.PolicyV1Interface
	autoscaling autoscalingclient.AutoscalingV2Interface
	metadata    metadata.Interface
	discovery   discovery.DiscoveryInterface
}

func newClients(config *rest.Config) (*clients, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	// Requests are few, or pages that follow one another; the server's own fairness limits them.
	config.QPS = -1
	// A whole-request timeout would cut the watches short, and they have their own.
	config.Timeout = 0
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	var c clients
	if c.core, err = coreclient.NewForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	if c.trimmed, err = newTrimmingClient(config, http); err != nil {
		return nil, err
	}
	if c.apps, err = appsclient.NewForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	if c.policy, err = policyclient.NewForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	if c.autoscaling, err = autoscalingclient.NewForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	if c.discovery, err = newDiscoveryClient(config); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, http)
	return &c, err
}

func (c *clients) resources(options Options) []resource {
	type lw = cache.ListerWatcherWithContext
	pods := resource{name: "pods", example: &corev1.Pod{}, client: func(ns string) lw { return typed(c.trimmed.Pods(ns)) }, each: c.eachPod}
	if options.Detail {
		pods.client, pods.each = func(ns string) lw { return typed(c.core.Pods(ns)) }, nil
	}
	resources := []resource{
		pods,
		{name: "nodes", example: &corev1.Node{}, client: func(string) lw { return typed(c.core.Nodes()) }, clusterWide: true},
		{name: "poddisruptionbudgets", example: &policyv1.PodDisruptionBudget{},
			client: func(ns string) lw { return typed(c.policy.PodDisruptionBudgets(ns)) }},
		c.owners(appsv1.SchemeGroupVersion.WithResource("replicasets")),
		// Only their specs say how many pods these two want. The note on a ReplicaSet is stale after a rollback at zero replicas.
		{name: "deployments", example: &appsv1.Deployment{}, client: func(ns string) lw { return typed(c.apps.Deployments(ns)) }},
		{name: "statefulsets", example: &appsv1.StatefulSet{}, client: func(ns string) lw { return typed(c.apps.StatefulSets(ns)) }},
		c.owners(batchv1.SchemeGroupVersion.WithResource("jobs")),
		{name: "namespaces", example: &corev1.Namespace{}, client: func(string) lw { return typed(c.core.Namespaces()) },
			clusterWide: true, optional: true, loss: "the labels and mute annotation of namespaces"},
		{name: "persistentvolumes", example: &corev1.PersistentVolume{}, client: func(string) lw { return typed(c.core.PersistentVolumes()) },
			clusterWide: true, optional: true, loss: "what volumes say of where pods can run"},
	}
	if options.Detail {
		resources = append(resources, resource{name: "horizontalpodautoscalers", example: &autoscalingv2.HorizontalPodAutoscaler{},
			client:   func(ns string) lw { return typed(c.autoscaling.HorizontalPodAutoscalers(ns)) },
			optional: true, loss: "the bounds of autoscalers"})
	}
	if options.Observer != nil {
		resources = append(resources, resource{name: catalog.EventsResource, example: &corev1.Event{},
			client: func(ns string) lw { return typed(c.core.Events(ns)) },
			filter: claimEvents, latest: &latestVersion{}, optional: true, loss: "the names of evictors"})
	}
	if !options.FindOwners {
		resources = append(resources, c.optionalOwners(replicationControllers))
	}
	for _, custom := range options.WorkloadResources {
		resources = append(resources, c.optionalOwners(custom))
	}
	return resources
}

var replicationControllers = corev1.SchemeGroupVersion.WithResource("replicationcontrollers")

func (c *clients) optionalOwners(gvr schema.GroupVersionResource) resource {
	r := c.owners(gvr)
	r.name, r.optional, r.loss = gvr.GroupResource().String(), true, "the labels and annotations of those workloads"
	if gvr == replicationControllers {
		r.loss = "the owners of ReplicationControllers, such as DeploymentConfigs"
	}
	return r
}

// owners are watched as metadata, since their templates are as large as pods.
func (c *clients) owners(gvr schema.GroupVersionResource) resource {
	return resource{name: gvr.Resource, example: &metav1.PartialObjectMetadata{}, client: func(namespace string) cache.ListerWatcherWithContext {
		return typed(c.metadata.Resource(gvr).Namespace(namespace))
	}}
}

type typedClient[List runtime.Object] interface {
	List(context.Context, metav1.ListOptions) (List, error)
	Watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

func typed[List runtime.Object](client typedClient[List]) cache.ListerWatcherWithContext {
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return client.List(ctx, options)
		},
		WatchFuncWithContext: client.Watch,
	}
}

// namespaces lists where to ask for the resource. Named namespaces are asked one
// by one, so that a Role in each is enough.
func (r resource) namespaces(scope model.Scope) []string {
	if r.clusterWide || len(scope.Only) == 0 {
		return []string{metav1.NamespaceAll}
	}
	included := slices.DeleteFunc(slices.Clone(scope.Only), func(namespace string) bool { return !scope.Includes(namespace) })
	return slices.Compact(slices.Sorted(slices.Values(included)))
}

// isPods is false for pods that are read as the owners of others, under the same name.
func (r resource) isPods() bool {
	_, whole := r.example.(*corev1.Pod)
	return whole
}

func (r resource) fieldSelector(scope model.Scope) string {
	terms := slices.Clone(r.filter)
	if !r.clusterWide && len(scope.Only) == 0 {
		for _, namespace := range scope.Except {
			terms = append(terms, "metadata.namespace!="+fields.EscapeValue(namespace))
		}
	}
	return strings.Join(terms, ",")
}
