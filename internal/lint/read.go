package lint

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// Manifests are the objects of the kinds that lint reads, in the order of their files.
type Manifests struct {
	objects     []*object
	workloads   []*workload
	budgets     []*budget
	autoscalers []*autoscaler
}

// object is one manifest, and where it stands.
type object struct {
	objectfile.Object
	meta metav1.ObjectMeta
}

type budget struct {
	*object
	spec policyv1.PodDisruptionBudgetSpec
}

// autoscaler has the fields that every version of the API shares.
type autoscaler struct {
	*object
	spec autoscalingv1.HorizontalPodAutoscalerSpec
}

// field is a place in an object.
type field struct {
	object *object
	path   []string
}

func (o *object) at(path ...string) field { return field{o, path} }

func (f field) at(path ...string) field { return field{f.object, slices.Concat(f.path, path)} }
func (f field) item(i int) field        { return f.at(strconv.Itoa(i)) }
func (f field) String() string          { return strings.Join(f.path, ".") }

func (o *object) waivers() []string {
	return strings.Fields(strings.ReplaceAll(o.meta.Annotations[WaiveAnnotation], ",", " "))
}

func (o *object) waives(rule *Rule) bool {
	return slices.Contains(o.waivers(), rule.Name)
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
	if err := objectfile.Read(paths, objectfile.Options{Stdin: stdin, AllowEmpty: true}, m.add); err != nil {
		return nil, fmt.Errorf("cannot read manifests from %w", err)
	}
	m.fillNamespaces(namespace)
	if err := m.dropRepeats(); err != nil {
		return nil, err
	}
	if err := m.followWorkloadRefs(); err != nil {
		return nil, err
	}
	if len(m.workloads) == 0 {
		return nil, errors.New("the manifests hold no Deployment, StatefulSet or Argo Rollout, so there is nothing to judge")
	}
	return m, nil
}

func (m *Manifests) add(saved objectfile.Object) error {
	o := &object{Object: saved}
	var err error
	switch saved.Kind.GroupKind().String() {
	case "Deployment.apps", "StatefulSet.apps", "Rollout.argoproj.io":
		w := &workload{object: o, template: o.at("spec", "template")}
		w.spec, err = decode[workloadSpec](o)
		m.workloads = append(m.workloads, w)
	case "PodDisruptionBudget.policy":
		b := &budget{object: o}
		b.spec, err = decode[policyv1.PodDisruptionBudgetSpec](o)
		// The meaning of an empty selector was turned around for policy/v1.
		if saved.Kind.Version == "v1beta1" && b.spec.Selector.Size() == 0 {
			b.spec.Selector = nil
		}
		m.budgets = append(m.budgets, b)
	case "HorizontalPodAutoscaler.autoscaling":
		a := &autoscaler{object: o}
		a.spec, err = decode[autoscalingv1.HorizontalPodAutoscalerSpec](o)
		m.autoscalers = append(m.autoscalers, a)
	default:
		return misnamedKind(saved.Kind)
	}
	m.objects = append(m.objects, o)
	if err != nil {
		return fmt.Errorf("the %s %q is not valid: %w", saved.Kind.Kind, o.meta.Name, err)
	}
	return nil
}

var builtInVersions = map[string]string{
	deployment:                "apps/v1",
	statefulSet:               "apps/v1",
	"PodDisruptionBudget":     "policy/v1",
	"HorizontalPodAutoscaler": "autoscaling/v2",
}

// misnamedKind keeps a slip in kind or apiVersion from passing for a kind to skip. The group of a custom kind has a dot.
func misnamedKind(kind schema.GroupVersionKind) error {
	meant := nearest(kind.Kind, slices.Sorted(maps.Keys(builtInVersions)))
	if meant == "" || strings.Contains(kind.Group, ".") {
		return nil
	}
	return fmt.Errorf("no cluster has the kind %q in apiVersion %q; write %s and %s",
		kind.Kind, kind.GroupVersion(), meant, builtInVersions[meant])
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
	for _, o := range m.objects {
		o.meta.Namespace = cmp.Or(o.meta.Namespace, namespace, only, metav1.NamespaceDefault)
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
