package fix

import (
	"cmp"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// RequireNodeKeys keeps pods off the nodes that lack one of some labels.
type RequireNodeKeys []string

func (e RequireNodeKeys) apply(d *draft) {
	affinity := cmp.Or(d.template.Spec.Affinity, &corev1.Affinity{})
	nodes := cmp.Or(affinity.NodeAffinity, &corev1.NodeAffinity{})
	anyNode := &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
	required := cmp.Or(nodes.RequiredDuringSchedulingIgnoredDuringExecution, anyNode)
	// Terms are alternatives, so each must gain the requirements.
	for i := range required.NodeSelectorTerms {
		term := &required.NodeSelectorTerms[i]
		for _, key := range e {
			term.MatchExpressions = append(term.MatchExpressions, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpExists})
		}
	}
	d.template.Spec.Affinity, affinity.NodeAffinity, nodes.RequiredDuringSchedulingIgnoredDuringExecution = affinity, nodes, required
}

// Sentence says what to do.
func (e RequireNodeKeys) Sentence() string {
	return fmt.Sprintf("Add %s, with operator Exists, to each term of the required node affinity.", strings.Join(e, " and "))
}

// DropNodeSelector takes one entry out of the nodeSelector.
type DropNodeSelector struct {
	Key string
}

func (e DropNodeSelector) apply(d *draft) {
	delete(d.template.Spec.NodeSelector, e.Key)
}

// Sentence says what to do.
func (e DropNodeSelector) Sentence() string {
	return fmt.Sprintf("Take %s out of the nodeSelector.", e.Key)
}
