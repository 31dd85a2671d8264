package live

import (
	"cmp"
	"context"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// resource is one kind of object to watch.
type resource struct {
	name string
	// kind is nil for Events, and for owners that only some clusters have.
	kind    *model.Kind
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
	// whole decodes every built-in kind that is read, of any group. trimmed gives no more of a pod than the model reads without detail.
	whole, trimmed rest.Interface
	metadata       metadata.Interface
	dynamic        dynamic.Interface
}

// codecs know only the groups that are read. client-go's own link every group, which costs the exporter a twentieth of its memory.
var codecs = func() serializer.CodecFactory {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(
		admissionv1.AddToScheme, appsv1.AddToScheme, autoscalingv2.AddToScheme, batchv1.AddToScheme, corev1.AddToScheme,
		nodev1.AddToScheme, policyv1.AddToScheme, schedulingv1.AddToScheme, storagev1.AddToScheme,
	)
	utilruntime.Must(groups.AddToScheme(scheme))
	return serializer.NewCodecFactory(scheme)
}()

func newClients(config *rest.Config) (*clients, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	// Requests are few, or pages that follow one another; the server's own fairness limits them.
	config.QPS = -1
	// A whole-request timeout would cut the watches short, and they have their own.
	config.Timeout = 0
	config.APIPath, config.GroupVersion = "/api", &corev1.SchemeGroupVersion
	config.UserAgent = cmp.Or(config.UserAgent, rest.DefaultKubernetesUserAgent())
	http, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	var c clients
	config.NegotiatedSerializer = codecs.WithoutConversion()
	if c.whole, err = rest.RESTClientForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = trimmingCodecs{codecs.WithoutConversion()}
	if c.trimmed, err = rest.RESTClientForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	if c.dynamic, err = dynamic.NewForConfigAndClient(config, http); err != nil {
		return nil, err
	}
	c.metadata, err = metadata.NewForConfigAndClient(config, http)
	return &c, err
}

func (c *clients) resources(options Options) []resource {
	type lw = cache.ListerWatcherWithContext
	var resources []resource
	for _, kind := range model.Kinds {
		if kind.Use == model.ForForecast && options.NoForecast {
			continue
		}
		gvr := kind.GroupVersionKind().GroupVersion().WithResource(kind.Resource)
		r := c.resource(gvr, kind.Example)
		if kind.Custom {
			r.example, r.client = &unstructured.Unstructured{}, func(string) lw { return typed(c.dynamic.Resource(gvr)) }
		}
		r.kind, r.clusterWide, r.optional, r.loss = kind, kind.ClusterWide, kind.Optional, kind.Loss
		if r.isPods() && !options.Detail {
			r.client, r.each = func(ns string) lw { return listWatch(c.trimmed, gvr, ns) }, c.eachPod
		}
		resources = append(resources, r)
	}
	if options.Observer != nil {
		events := c.resource(corev1.SchemeGroupVersion.WithResource(catalog.EventsResource), &corev1.Event{})
		events.filter, events.latest, events.optional, events.loss = claimEvents, &latestVersion{}, true, "the names of evictors"
		resources = append(resources, events)
	}
	if options.OwnerKinds == nil {
		resources = append(resources, c.optionalOwners(replicationControllers))
	}
	for _, custom := range options.WorkloadResources {
		resources = append(resources, c.optionalOwners(custom))
	}
	return resources
}

var replicationControllers = corev1.SchemeGroupVersion.WithResource("replicationcontrollers")

func (c *clients) optionalOwners(gvr schema.GroupVersionResource) resource {
	r := c.resource(gvr, &metav1.PartialObjectMetadata{})
	r.name, r.optional, r.loss = gvr.GroupResource().String(), true, "the labels and annotations of those workloads"
	if gvr == replicationControllers {
		r.loss = "the owners of ReplicationControllers, such as DeploymentConfigs"
	}
	return r
}

// resource asks for only the metadata, if that is all that the example holds.
func (c *clients) resource(gvr schema.GroupVersionResource, example runtime.Object) resource {
	return resource{name: gvr.Resource, example: example, client: func(namespace string) cache.ListerWatcherWithContext {
		if _, partial := example.(*metav1.PartialObjectMetadata); partial {
			return typed(c.metadata.Resource(gvr).Namespace(namespace))
		}
		return listWatch(c.whole, gvr, namespace)
	}}
}

func listWatch(client rest.Interface, gvr schema.GroupVersionResource, namespace string) cache.ListerWatcherWithContext {
	return cache.NewFilteredListWatchFromClient(inGroup{client, gvr.GroupVersion()}, gvr.Resource, namespace, func(*metav1.ListOptions) {})
}

// inGroup lets a client of the core group read any other.
type inGroup struct {
	client  rest.Interface
	version schema.GroupVersion
}

func (g inGroup) Get() *rest.Request {
	if g.version.Group == "" {
		return g.client.Get()
	}
	return g.client.Get().AbsPath("/apis", g.version.String())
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

func (r resource) custom() bool {
	return r.kind != nil && r.kind.Custom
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
