package oracle

import (
	"fmt"
	"math/rand/v2"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// dice draws from few values, so that rules often match and often just miss.
type dice struct{ *rand.Rand }

func pick[V any](d dice, values ...V) V { return values[d.IntN(len(values))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

var (
	nodeLabels = map[string][]string{corev1.LabelTopologyZone: {"a", "b", "c", "d"}, "rack": {"1", "2", "3", "x", ""}, "pool": {"web", "gpu"}}
	nodeKeys   = []string{corev1.LabelTopologyZone, "rack", "pool"}
	taintKeys  = []string{"dedicated", "gpu", corev1.TaintNodeUnschedulable, corev1.TaintNodeNotReady}
	effects    = []corev1.TaintEffect{corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute, corev1.TaintEffectPreferNoSchedule}
)

func (d dice) nodes() []*corev1.Node {
	// Some clusters need more than one word of a bitset.
	nodes := make([]*corev1.Node, 1+d.IntN(pick(d, 6, 12, 12, 150)))
	for i := range nodes {
		name := fmt.Sprint("n", i)
		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}}}
		for _, key := range nodeKeys {
			if !d.oneIn(8) {
				node.Labels[key] = pick(d, nodeLabels[key]...)
			}
		}
		for d.oneIn(4) {
			node.Spec.Taints = append(node.Spec.Taints, corev1.Taint{Key: pick(d, taintKeys...), Value: pick(d, "", "1", "5"), Effect: pick(d, effects...)})
		}
		node.Spec.Unschedulable = d.oneIn(8)
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: pick[corev1.ConditionStatus](d, "True", "True", "False")}}
		nodes[i] = node
	}
	return nodes
}

// neighbours are the pods that a constraint may count.
func (d dice) neighbours(nodes []*corev1.Node) []*corev1.Pod {
	pods := make([]*corev1.Pod, d.IntN(8*len(nodes)))
	for i := range pods {
		name := fmt.Sprint("p", i)
		pods[i] = &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{
				Namespace: pick(d, "shop", "shop", "shop", "other"), Name: name, UID: types.UID(name),
				Labels: map[string]string{"app": pick(d, "web", "web", "api"), pick(d, "revision", "revision", "tier"): pick(d, "1", "2")},
			},
			// The smaller of two draws fills the first nodes most.
			Spec: corev1.PodSpec{NodeName: nodes[min(d.IntN(len(nodes)), d.IntN(len(nodes)))].Name},
		}
		if d.oneIn(10) {
			pods[i].DeletionTimestamp = new(metav1.Now())
		}
	}
	return pods
}

// subject is the unbound pod whose constraints are judged.
func (d dice) subject() *corev1.Pod {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: "subject", UID: "subject", Labels: map[string]string{"app": "web", "revision": "1"},
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "web", Controller: new(true)}},
	}}
	if d.oneIn(4) {
		key := pick(d, nodeKeys...)
		pod.Spec.NodeSelector = map[string]string{key: pick(d, nodeLabels[key]...)}
	}
	if d.oneIn(2) {
		required := &corev1.NodeSelector{}
		for range 1 + d.IntN(2) {
			required.NodeSelectorTerms = append(required.NodeSelectorTerms, d.term())
		}
		pod.Spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}}
	}
	for d.oneIn(2) {
		pod.Spec.Tolerations = append(pod.Spec.Tolerations, pick(d,
			corev1.Toleration{Key: pick(d, taintKeys...), Operator: corev1.TolerationOpExists},
			corev1.Toleration{Key: pick(d, taintKeys...), Value: pick(d, "", "1"), Effect: pick(d, effects...)},
			corev1.Toleration{Key: pick(d, taintKeys...), Operator: corev1.TolerationOpGt, Value: "2"},
			corev1.Toleration{Operator: corev1.TolerationOpExists, Effect: pick(d, effects...)}))
	}
	keys := append(slices.Clone(nodeKeys), corev1.LabelHostname)
	for _, i := range d.Perm(len(keys))[:1+d.IntN(3)] {
		pod.Spec.TopologySpreadConstraints = append(pod.Spec.TopologySpreadConstraints, d.constraint(keys[i]))
	}
	return pod
}

func (d dice) term() corev1.NodeSelectorTerm {
	var term corev1.NodeSelectorTerm
	for range pick(d, 0, 1, 1, 1, 2) {
		key := pick(d, nodeKeys...)
		values := []string{pick(d, nodeLabels[key]...), pick(d, nodeLabels[key]...)}
		term.MatchExpressions = append(term.MatchExpressions, pick(d,
			corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values},
			corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpNotIn, Values: values[:1]},
			corev1.NodeSelectorRequirement{Key: key, Operator: pick(d, corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist)},
			corev1.NodeSelectorRequirement{Key: "rack", Operator: pick(d, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt), Values: []string{"2"}}))
	}
	if d.oneIn(5) {
		term.MatchFields = []corev1.NodeSelectorRequirement{{
			Key: "metadata.name", Operator: pick(d, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn), Values: []string{fmt.Sprint("n", d.IntN(4))},
		}}
	}
	return term
}

func (d dice) constraint(key string) corev1.TopologySpreadConstraint {
	policies := []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}
	expression := func(key string, operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
	}
	c := corev1.TopologySpreadConstraint{
		TopologyKey: key, MaxSkew: int32(1 + d.IntN(3)),
		WhenUnsatisfiable:  pick(d, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.DoNotSchedule, corev1.ScheduleAnyway),
		NodeAffinityPolicy: pick(d, policies...), NodeTaintsPolicy: pick(d, policies...),
		MatchLabelKeys: pick(d, nil, nil, []string{"revision"}, []string{"revision", "absent"}),
		LabelSelector: pick(d,
			&metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}, &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}},
			expression("app", metav1.LabelSelectorOpIn, "web", "api"), expression("app", metav1.LabelSelectorOpNotIn, "api"),
			expression("revision", metav1.LabelSelectorOpExists), expression("tier", metav1.LabelSelectorOpDoesNotExist),
			&metav1.LabelSelector{}, nil),
	}
	if c.WhenUnsatisfiable == corev1.DoNotSchedule && d.oneIn(3) {
		c.MinDomains = new(int32(1 + d.IntN(4)))
	}
	return c
}
