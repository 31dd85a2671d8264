package dump

import (
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// loader fills a store from objects in JSON.
type loader struct {
	scope     model.Scope
	converter model.Converter
	store     *model.Store
	kinds     map[string]int
	owners    owners
	origins   origins
	// skipped are the files that gave no object.
	skipped []*objectfile.Error
}

func newLoader(options Options) *loader {
	l := &loader{scope: options.Scope, store: model.NewStore(), kinds: map[string]int{}, owners: newOwners(), origins: newOrigins()}
	l.converter.Detail = options.Detail
	return l
}

func (l *loader) add(saved objectfile.Object) error {
	kind := saved.Kind.GroupKind()
	l.kinds[kind.String()]++
	switch kind.String() {
	case "Event", "Event.events.k8s.io":
		// A store keeps no Events.
		return nil
	case "Status":
		var refusal metav1.Status
		if saved.Decode(&refusal) == nil && refusal.Status == metav1.StatusFailure {
			return fmt.Errorf("it holds the API server's refusal in place of objects: %.300q", refusal.Message)
		}
	}

	object := newObject(kind)
	err := saved.Decode(object, decodeOptions(object))
	if err != nil {
		// The fault may have come before the name.
		var named metav1.PartialObjectMetadata
		_ = saved.Decode(&named)
		object = &named
	}
	if err == nil {
		if err := l.origins.note(saved, object); err != nil {
			return err
		}
	}
	switch {
	case object.GetNamespace() != "" && !l.scope.Includes(object.GetNamespace()):
		return nil
	case err != nil:
		return fmt.Errorf("the %s %q is cut off or not valid: %w", kind.Kind, object.GetName(), err)
	case !whole(object, saved):
		return fmt.Errorf("the %s %q has no status, so the file is cut off or holds manifests, which kubectl spread lint judges",
			kind.Kind, object.GetName())
	}
	if pod, isPod := object.(*corev1.Pod); isPod && slices.ContainsFunc(pod.Spec.TopologySpreadConstraints, lacksMaxSkew) {
		return fmt.Errorf("the Pod %q is not valid: maxSkew must be 1 or more", pod.Name)
	}
	l.owners.identify(kind, object)
	l.store.Replace(nil, l.converter.Convert(object))
	return nil
}

func lacksMaxSkew(constraint corev1.TopologySpreadConstraint) bool {
	return constraint.MaxSkew < 1
}

var phases = []corev1.PodPhase{corev1.PodPending, corev1.PodRunning, corev1.PodSucceeded, corev1.PodFailed, corev1.PodUnknown}

// whole looks for what kubectl prints last, and an API server always fills in.
func whole(object metav1.Object, saved objectfile.Object) bool {
	switch o := object.(type) {
	case *corev1.Pod:
		return slices.Contains(phases, o.Status.Phase)
	case *corev1.Node, *policyv1.PodDisruptionBudget:
		var parts struct {
			Status *struct{} `json:"status"`
		}
		return saved.Decode(&parts) == nil && parts.Status != nil
	}
	return true
}

func (l *loader) checkWhole() error {
	switch {
	case len(l.kinds) == 0:
		return errors.New("it is empty")
	case l.kinds["Node"] == 0 && l.kinds["Pod"] > 0:
		return errors.New("it has pods but no nodes, and only nodes say which zone a pod is in")
	case l.kinds["Node"] == 0 && l.kinds["Deployment.apps"]+l.kinds["StatefulSet.apps"] > 0:
		return errors.New("it has no nodes and no pods; kubectl spread lint judges manifests")
	case l.kinds["Node"] == 0:
		return errors.New("it has no nodes and no pods")
	}
	return l.origins.check()
}

func (l *loader) finish() *Dump {
	l.owners.addClusterScoped(l.store)
	snapshot := l.store.Snapshot()
	d := &Dump{Store: l.store, scope: l.scope, gaps: lacks(snapshot, l.kinds["PersistentVolume"] > 0)}
	for _, gap := range d.gaps {
		d.Warnings = append(d.Warnings, gap.Lack)
	}
	for _, gap := range l.unread(snapshot.HasSystemClasses()) {
		if !slices.ContainsFunc(d.gaps, func(g model.Gap) bool { return g.Code == gap.Code }) {
			d.gaps = append(d.gaps, gap)
		}
	}
	return d
}
