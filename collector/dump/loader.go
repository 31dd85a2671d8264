package dump

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/collector/model"
)

var errNotAnObject = errors.New("it holds text or a value that is not a Kubernetes object")

// header is what any object says of itself.
type header struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
		Continue  string `json:"continue"`
	} `json:"metadata"`
	Status *struct{} `json:"status"`
}

// Decode parses one object in JSON into the API type that model.Converter takes.
func Decode(raw []byte, kind schema.GroupKind) (any, error) {
	var object any
	switch kind.String() {
	case "Pod":
		object = &corev1.Pod{}
	case "Node":
		object = &corev1.Node{}
	case "Namespace":
		object = &corev1.Namespace{}
	case "PersistentVolume":
		object = &corev1.PersistentVolume{}
	case "Event":
		object = &corev1.Event{}
	case "PodDisruptionBudget.policy":
		object = &policyv1.PodDisruptionBudget{}
	case "Deployment.apps":
		object = &appsv1.Deployment{}
	case "StatefulSet.apps":
		object = &appsv1.StatefulSet{}
	case "HorizontalPodAutoscaler.autoscaling":
		object = &autoscalingv2.HorizontalPodAutoscaler{}
	default:
		// Any other kind may own pods.
		object = &metav1.PartialObjectMetadata{}
	}
	return object, json.Unmarshal(raw, object)
}

// loader fills a store from objects in JSON.
type loader struct {
	scope     model.Scope
	converter model.Converter
	store     *model.Store
	kinds     map[string]int
	// kindless are the items of a list such as PodList, which only the list names the kind of.
	kindless []json.RawMessage
}

func newLoader(options Options) *loader {
	l := &loader{scope: options.Scope, store: model.NewStore(), kinds: map[string]int{}}
	l.converter.Detail = options.Detail
	return l
}

func readHeader(raw []byte) (header, error) {
	var h header
	err := json.Unmarshal(raw, &h)
	// Kinds that are not known may have any shape of status.
	var mismatch *json.UnmarshalTypeError
	if err != nil && (!errors.As(err, &mismatch) || mismatch.Field != "status") {
		return h, errNotAnObject
	}
	return h, nil
}

// document takes a whole object, or what a list says of itself after its items.
func (l *loader) document(raw []byte, isList bool) error {
	h, err := readHeader(raw)
	switch {
	case err != nil:
		return err
	case h.Kind == "" && (isList || h.APIVersion != ""):
		return errors.New("it is cut off: a document ends before its kind")
	case h.Kind == "":
		return errNotAnObject
	case h.Metadata.Continue != "":
		return errors.New("it is cut off: it holds only the first page of a list")
	case isList || strings.HasSuffix(h.Kind, "List"):
		return l.endList(h.TypeMeta)
	}
	return l.add(raw, h)
}

func (l *loader) item(raw json.RawMessage) error {
	h, err := readHeader(raw)
	switch {
	case err != nil:
		return err
	case h.Kind == "":
		l.kindless = append(l.kindless, slices.Clone(raw))
		return nil
	case strings.HasSuffix(h.Kind, "List") && h.Metadata.Name == "":
		return errors.New("it holds a List inside a List")
	}
	return l.add(raw, h)
}

func (l *loader) endList(list metav1.TypeMeta) error {
	kindless := l.kindless
	l.kindless = nil
	list.Kind = strings.TrimSuffix(list.Kind, "List")
	for _, raw := range kindless {
		if list.Kind == "" {
			return errors.New("it is cut off, or an item has no kind")
		}
		h, _ := readHeader(raw)
		h.TypeMeta = list
		if err := l.add(raw, h); err != nil {
			return err
		}
	}
	return nil
}

func (l *loader) add(raw []byte, h header) error {
	kind := h.GroupVersionKind().GroupKind()
	l.kinds[kind.String()]++
	if h.Metadata.Namespace != "" && !l.scope.Includes(h.Metadata.Namespace) {
		return nil
	}
	object, err := Decode(raw, kind)
	if err != nil {
		return fmt.Errorf("the %s %q is cut off or not valid: %w", h.Kind, h.Metadata.Name, err)
	}
	if !whole(object, h) {
		return fmt.Errorf("the %s %q has no status, so the file is cut off or holds manifests and not what the cluster returned", h.Kind, h.Metadata.Name)
	}
	l.store.Replace(nil, l.converter.Convert(object))
	return nil
}

// whole looks for what kubectl prints last, and an API server always fills in.
func whole(object any, h header) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		return slices.Contains([]corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}, o.Status.Phase)
	case *corev1.Node, *policyv1.PodDisruptionBudget:
		return h.Status != nil
	}
	return true
}

func (l *loader) finish() (*Dump, error) {
	switch {
	case len(l.kinds) == 0:
		return nil, errors.New("it is empty")
	case l.kinds["Node"] == 0 && l.kinds["Pod"] > 0:
		return nil, errors.New("it has pods but no nodes, and only nodes say which zone a pod is in")
	case l.kinds["Node"] == 0:
		return nil, errors.New("it has no nodes and no pods")
	}
	return &Dump{Store: l.store, Warnings: lacks(l.store.Snapshot(), l.kinds["PersistentVolume"] > 0)}, nil
}
