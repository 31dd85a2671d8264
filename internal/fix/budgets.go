package fix

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"sync"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// AddBudget makes a PodDisruptionBudget, and prints as its manifest. The API's type would print a status.
type AddBudget struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta                `json:"metadata"`
	Spec            policyv1.PodDisruptionBudgetSpec `json:"spec"`
}

func (e AddBudget) apply(d *draft) {
	added := &model.Budget{Namespace: e.Metadata.Namespace, Name: e.Metadata.Name}
	EditBudget{added, Limit{e.Spec.MinAvailable, e.Spec.MaxUnavailable}, e.Spec.Selector}.apply(d)
	d.patch = e
}

// Sentence says what to do.
func (e AddBudget) Sentence() string {
	return fmt.Sprintf("Add the PodDisruptionBudget %s, with %s.", e.Metadata.Name, Limit{e.Spec.MinAvailable, e.Spec.MaxUnavailable}.text())
}

// Limit is how a budget bounds disruptions. In a patch, the field that is nil prints as null and so is removed.
type Limit struct {
	MinAvailable   *intstr.IntOrString `json:"minAvailable"`
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
}

func (l Limit) text() string {
	if l.MaxUnavailable != nil {
		return "maxUnavailable: " + l.MaxUnavailable.String()
	}
	return "minAvailable: " + l.MinAvailable.String()
}

// Scales says whether the disruption controller is sure to find the number of replicas, which
// maxUnavailable and percentages need. Owners such as a StrimziPodSet have no scale subresource.
func Scales(w *spread.Workload) bool {
	controller := w.Pods[0].Template.Controller
	return controller.Group == "apps" || controller.Intermediate()
}

// LimitFor lets one pod go below ten replicas, where 10% would be less than one, and a tenth from there.
// It lets no more go than the workload's declared minimums spare, but never none: that would hang every drain.
func LimitFor(w *spread.Workload, replicas int, scales bool) Limit {
	spare := replicas
	for _, m := range w.Minimums {
		spare = min(spare, max(replicas-m.Pods, 1))
	}
	switch {
	case !scales:
		return Limit{MinAvailable: new(intstr.FromInt(replicas - min(max(replicas/10, 1), spare)))}
	case replicas < 10:
		return Limit{MaxUnavailable: new(intstr.FromInt32(1))}
	case 10*spare < replicas:
		return Limit{MaxUnavailable: new(intstr.FromInt(spare))}
	}
	return Limit{MaxUnavailable: new(intstr.FromString("10%"))}
}

// EditBudget sets a budget's limit and, unless it is nil, its selector.
type EditBudget struct {
	Budget   *model.Budget `json:"-"`
	Limit    `json:",inline"`
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
}

func (e EditBudget) apply(d *draft) {
	changed := *e.Budget
	changed.MinAvailable, changed.MaxUnavailable = e.MinAvailable, e.MaxUnavailable
	changed.Selector = cmp.Or(model.NewSelector(e.Selector), changed.Selector)
	d.budgets, d.staleStatus, d.patch = append(d.budgets, &changed), true, specPatch[EditBudget]{e}
}

// Sentence says what to do.
func (e EditBudget) Sentence() string {
	fields := e.text()
	if e.MaxUnavailable != nil && e.Budget.MinAvailable != nil {
		fields += ", in place of minAvailable,"
	}
	if e.Selector != nil {
		fields += " and a selector for " + metav1.FormatLabelSelector(e.Selector)
	}
	return fmt.Sprintf("Set %s on the PodDisruptionBudget %s.", fields, e.Budget.Name)
}

// budgetSyncer returns a function that gives a budget the status that it would have among the pods.
func budgetSyncer(pods []*model.Pod) func(*model.Budget) *model.Budget {
	indexes := sync.OnceValue(func() map[string]*placement.SelectorIndex[*model.Pod] {
		byNamespace := map[string]*placement.SelectorIndex[*model.Pod]{}
		for _, pod := range pods {
			placement.Remember(byNamespace, pod.Namespace(), newPodIndex).Add(pod)
		}
		return byNamespace
	})
	return func(budget *model.Budget) *model.Budget {
		return sim.SyncBudget(budget, placement.Remember(indexes(), budget.Namespace, newPodIndex).Selected(budget.Selector))
	}
}

func newPodIndex() *placement.SelectorIndex[*model.Pod] {
	return placement.NewSelectorIndex(nil, func(pod *model.Pod) labels.Set { return pod.Labels.Set })
}

// NewBudget writes the budget that a workload lacks.
func NewBudget(w *spread.Workload, selector *metav1.LabelSelector, names Names) AddBudget {
	limit := LimitFor(w, w.Replicas, Scales(w))
	return AddBudget{
		TypeMeta: metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"},
		Metadata: metav1.ObjectMeta{Namespace: w.Namespace, Name: names.Take(w.Namespace, w.Name)},
		Spec:     policyv1.PodDisruptionBudgetSpec{MinAvailable: limit.MinAvailable, MaxUnavailable: limit.MaxUnavailable, Selector: selector},
	}
}

// Names are those in use.
type Names map[model.Key]bool

// BudgetNames are taken, because applying a budget under one would overwrite another.
func BudgetNames(snapshot *model.Snapshot) Names {
	names := Names{}
	for _, budget := range snapshot.Budgets {
		names[model.Key{Namespace: budget.Namespace, Name: budget.Name}] = true
	}
	return names
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// Take returns a valid, unused object name that is as near to the wanted one as may be.
func (n Names) Take(namespace, wanted string) string {
	const longest = 200
	base := notInName.ReplaceAllString(strings.ToLower(wanted), "-")
	if base = strings.Trim(base[:min(len(base), longest)], "-"); base == "" {
		base = "workload"
	}
	key := model.Key{Namespace: namespace, Name: base}
	for i := 2; n[key]; i++ {
		key.Name = fmt.Sprintf("%s-%d", base, i)
	}
	n[key] = true
	return key.Name
}
