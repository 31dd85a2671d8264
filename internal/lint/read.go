package lint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// Manifests are the objects of the kinds that lint reads, in the order of their files.
type Manifests struct {
	objects      []*object
	workloads    []*workload
	budgets      []*budget
	autoscalers  []*autoscaler
	surroundings []surrounding
	// others may run pods, but are of kinds that lint does not read.
	others  []*object
	skipped []NotJudged
	// hasDaemonSet says that they make pods which are not played.
	hasDaemonSet bool
}

// object is one manifest, and where it stands.
type object struct {
	objectfile.Object
	meta metav1.ObjectMeta
	// written is the kind as the manifest has it, and Kind what was meant.
	written schema.GroupVersionKind
}

type budget struct {
	*object
	spec policyv1.PodDisruptionBudgetSpec
	// selects says that it has pods at some size, and unsized that some are of an unsized workload.
	selects, unsized bool
}

// autoscaler is an HPA, or the one that KEDA makes for a ScaledObject.
type autoscaler struct {
	*object
	spec autoscalingv2.HorizontalPodAutoscalerSpec
}

type scaledObjectSpec struct {
	ScaleTargetRef  autoscalingv2.CrossVersionObjectReference `json:"scaleTargetRef"`
	MinReplicaCount int32                                     `json:"minReplicaCount"`
	MaxReplicaCount *int32                                    `json:"maxReplicaCount"`
}

// hpa applies KEDA's defaults. KEDA itself takes the step between 0 and 1.
func (s scaledObjectSpec) hpa() autoscalingv2.HorizontalPodAutoscalerSpec {
	s.ScaleTargetRef.Kind = cmp.Or(s.ScaleTargetRef.Kind, deployment)
	return autoscalingv2.HorizontalPodAutoscalerSpec{
		ScaleTargetRef: s.ScaleTargetRef, MinReplicas: new(max(s.MinReplicaCount, 1)), MaxReplicas: ptr.Deref(s.MaxReplicaCount, 100),
	}
}

func (o *object) waivers() []string {
	return strings.Fields(strings.ReplaceAll(o.meta.Annotations[WaiveAnnotation], ",", " "))
}

// identity is equal for manifests of one object.
type identity struct{ kind, namespace, name string }

func (o *object) identity() identity {
	return identity{o.Kind.Kind, o.meta.Namespace, o.meta.Name}
}

// Read takes files, folders and archives. Objects with no namespace go in the one that is given or,
// if that is empty, in the only one that the others name, or else in default.
func Read(paths []string, stdin io.Reader, namespace string) (*Manifests, error) {
	m := &Manifests{}
	skip := func(e *objectfile.Error) {
		m.skipped = append(m.skipped, NotJudged{File: e.File, Line: 1, Reason: fmt.Sprintf("The file was skipped: %v.", e.Err)})
	}
	if err := objectfile.Read(paths, objectfile.Options{Stdin: stdin, AllowEmpty: true, Skipped: skip}, m.add); err != nil {
		return nil, fmt.Errorf("cannot read manifests from %w", err)
	}
	m.fillNamespaces(namespace)
	if err := m.dropRepeats(); err != nil {
		return nil, err
	}
	if err := m.followWorkloadRefs(); err != nil {
		return nil, err
	}
	if len(m.workloads) == 0 && len(m.others) > 0 {
		return nil, fmt.Errorf("there is nothing to judge: lint reads Deployments, StatefulSets and Argo Rollouts, and not the %s %q",
			m.others[0].Kind.Kind, m.others[0].meta.Name)
	} else if len(m.workloads) == 0 {
		return nil, errors.New("the manifests hold no Deployment, StatefulSet or Argo Rollout, so there is nothing to judge")
	}
	return m, nil
}

// NameStdin gives what was piped the name of a file.
func (m *Manifests) NameStdin(name string) {
	for _, o := range slices.Concat(m.objects, m.others) {
		if o.File == objectfile.Stdin {
			o.File = name
		}
	}
}

func (m *Manifests) add(saved objectfile.Object) error {
	o := &object{Object: saved, written: saved.Kind}
	o.Kind = meantKind(saved.Kind)
	var err error
	switch o.Kind.Kind {
	case deployment, statefulSet, argoRollout:
		w := &workload{object: o, template: o.at("spec", "template")}
		w.spec, err = decode[workloadSpec](o)
		m.workloads = append(m.workloads, w)
	case disruptionBudget:
		b := &budget{object: o}
		b.spec, err = decode[policyv1.PodDisruptionBudgetSpec](o)
		m.budgets = append(m.budgets, b)
	case hpa:
		a := &autoscaler{object: o}
		a.spec, err = decode[autoscalingv2.HorizontalPodAutoscalerSpec](o)
		m.autoscalers = append(m.autoscalers, a)
	case scaledObject:
		var spec scaledObjectSpec
		spec, err = decode[scaledObjectSpec](o)
		m.autoscalers = append(m.autoscalers, &autoscaler{o, spec.hpa()})
	default:
		o.Kind, m.hasDaemonSet = saved.Kind, m.hasDaemonSet || saved.Kind.Kind == "DaemonSet"
		if !m.addSurrounding(o) && mayRunPods(saved) {
			// It is only to be named, so a fault in it does not matter.
			_, _ = decode[struct{}](o)
			m.others = append(m.others, o)
		}
		return nil
	}
	m.objects = append(m.objects, o)
	if err != nil {
		return fmt.Errorf("the %s %q is not valid: %w", saved.Kind.Kind, o.meta.Name, err)
	}
	return nil
}

// decode fills the object's metadata, and returns its spec.
func decode[Spec any](o *object) (Spec, error) {
	var manifest struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     Spec              `json:"spec"`
	}
	err := o.Decode(&manifest)
	o.meta = manifest.Metadata
	o.meta.Name = cmp.Or(o.meta.Name, o.meta.GenerateName)
	return manifest.Spec, err
}

// fillNamespaces allows for charts that name the release's namespace in only some of their templates.
func (m *Manifests) fillNamespaces(namespace string) {
	named := map[string]bool{}
	only := ""
	for _, o := range m.objects {
		if o.meta.Namespace != "" {
			named[o.meta.Namespace], only = true, o.meta.Namespace
		}
	}
	if len(named) > 1 {
		only = ""
	}
	namespace = cmp.Or(namespace, only, metav1.NamespaceDefault)
	for _, o := range m.objects {
		o.meta.Namespace = cmp.Or(o.meta.Namespace, namespace)
	}
	for _, s := range m.surroundings {
		s.meta.Namespace = cmp.Or(s.meta.Namespace, namespace)
	}
}

// dropRepeats refuses two different manifests of one object, since either choice would leave one unjudged.
func (m *Manifests) dropRepeats() error {
	first := map[identity]*object{}
	for _, o := range m.objects {
		other := cmp.Or(first[o.identity()], o)
		if !bytes.Equal(other.JSON, o.JSON) {
			return fmt.Errorf("%s, line %d: the %s %q differs from the one in %s, line %d\n"+
				"Lint one environment at a time, as kustomize build or helm template prints it",
				objectfile.DisplayName(o.File), o.Line(), o.Kind.Kind, o.meta.Name, objectfile.DisplayName(other.File),
				other.Line())
		}
		first[o.identity()] = other
	}
	m.workloads = slices.DeleteFunc(m.workloads, func(w *workload) bool { return first[w.identity()] != w.object })
	m.budgets = slices.DeleteFunc(m.budgets, func(b *budget) bool { return first[b.identity()] != b.object })
	return nil
}

// followWorkloadRefs gives a Rollout the template of the Deployment that it stands in for.
func (m *Manifests) followWorkloadRefs() error {
	known, lenders := map[identity]*workload{}, map[*workload]bool{}
	for _, w := range m.workloads {
		known[w.identity()] = w
	}
	for _, w := range m.workloads {
		ref := w.spec.WorkloadRef
		if ref == nil || w.Kind.Kind != argoRollout {
			continue
		}
		lender := known[identity{ref.Kind, w.meta.Namespace, ref.Name}]
		if lender == nil {
			return fmt.Errorf("%s, line %d: the Rollout %q takes its template from the %s %q, which is not among the manifests",
				objectfile.DisplayName(w.File), w.Line("spec", "workloadRef"), w.meta.Name, ref.Kind, ref.Name)
		}
		w.spec.Template, w.template = lender.spec.Template, lender.template
		w.spec.Selector = cmp.Or(w.spec.Selector, lender.spec.Selector)
		lenders[lender] = true
	}
	m.workloads = slices.DeleteFunc(m.workloads, func(w *workload) bool { return lenders[w] })
	return nil
}
