package model

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
)

// revisionLabels change with each rollout. The most specific comes first.
var revisionLabels = []string{"rollouts-pod-template-hash", appsv1.DefaultDeploymentUniqueLabelKey, appsv1.ControllerRevisionHashLabelKey}

// IsRevisionLabel says whether a label with this key changes with each rollout.
func IsRevisionLabel(key string) bool {
	return slices.Contains(revisionLabels, key)
}

// RevisionLabelOf gives the revision label that a kind of workload puts on its pods, or is empty if that is not known.
func RevisionLabelOf(kind string) string {
	if i := slices.Index([]string{"Rollout", "Deployment", "StatefulSet"}, kind); i >= 0 {
		return revisionLabels[i]
	}
	return ""
}

// RevisionLabel is the key of the label that marks the pod's revision, or empty.
func (p *Pod) RevisionLabel() string {
	if i := slices.IndexFunc(revisionLabels, p.Labels.Has); i >= 0 {
		return revisionLabels[i]
	}
	return ""
}

// Revision names the pod's ReplicaSet or, under a controller that has none, gives its revision label.
func (p *Pod) Revision() string {
	if p.Template.Controller.Intermediate() {
		return p.Template.Controller.Name
	}
	if key := p.RevisionLabel(); key != "" {
		return p.Labels.Get(key)
	}
	return p.Template.Controller.Name
}
