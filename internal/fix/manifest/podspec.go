package manifest

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// PodSpec is the part of a pod's spec that a remedy sets.
type PodSpec struct {
	// NodeSelector has nil for an entry to remove.
	NodeSelector map[string]*string `json:"nodeSelector,omitempty"`
	Affinity     *corev1.Affinity   `json:"affinity,omitempty"`
	Constraints  []Constraint       `json:"topologySpreadConstraints,omitempty"`
}

// Constraint is a topology spread constraint, with the fields that say which one is meant first.
type Constraint struct {
	TopologyKey        string                `json:"topologyKey"`
	WhenUnsatisfiable  string                `json:"whenUnsatisfiable"`
	MaxSkew            int                   `json:"maxSkew"`
	MinDomains         int                   `json:"minDomains,omitempty"`
	NodeAffinityPolicy string                `json:"nodeAffinityPolicy,omitempty"`
	NodeTaintsPolicy   string                `json:"nodeTaintsPolicy,omitempty"`
	LabelSelector      *metav1.LabelSelector `json:"labelSelector,omitempty"`
	MatchLabelKeys     []string              `json:"matchLabelKeys,omitempty"`
}

// AffinityText spells a node affinity in one line, and is empty for nil.
func AffinityText(affinity *corev1.NodeSelector) string {
	if affinity == nil {
		return ""
	}
	var terms []string
	for _, term := range affinity.NodeSelectorTerms {
		var parts []string
		for _, r := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s %s %s", r.Key, r.Operator, strings.Join(r.Values, ","))))
		}
		terms = append(terms, "("+strings.Join(parts, " and ")+")")
	}
	return strings.Join(terms, " or ")
}
