package model

import (
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
)

// Ordinal is the number in the name of a StatefulSet's pod.
func (p *Pod) Ordinal() int {
	number, _ := strconv.Atoi(p.Name[strings.LastIndexByte(p.Name, '-')+1:])
	return number
}

// TemplateOf gives the template that a pod was made from, or is empty if that is not known. The spec is its workload's, or nil.
func (s *Snapshot) TemplateOf(pod *Pod, spec *WorkloadSpec) PodTemplate {
	revision := pod.Revision()
	if saved := s.ControllerRevisions[Key{pod.Namespace(), revision}]; saved != nil && pod.Template.Controller.Kind == "StatefulSet" {
		return saved.Template
	}
	switch {
	case spec == nil || spec.Template.Empty():
	case spec.UpdateRevision != "" && spec.UpdateRevision != revision:
	case spec.UpdateRevision == "" && (spec.Rollout != "" || spec.Held):
	default:
		return spec.Template
	}
	return ""
}

// Replacement is what a pod's controller would ask for in its place. If that has not changed, a copy of the pod will do. That is so
// under a Deployment, which makes a new ReplicaSet for each template. The request has no Template if its revision was not read.
func (s *Snapshot) Replacement(pod *Pod, spec *WorkloadSpec) (request PodRequest, changed bool) {
	request = PodRequest{Namespace: pod.Namespace(), Controller: pod.Template.Controller, Like: pod}
	if !request.Controller.is("apps", "StatefulSet") {
		if owner := s.Owners[request.Controller.UID]; owner != nil {
			request.Template = owner.Template
		}
		return request, request.Template != "" && !request.Template.Describes(pod)
	}
	if spec == nil {
		return request, false
	}
	// A member is made from the current revision below the partition, and else from the newest, even under OnDelete.
	request.Template, request.RevisionLabel, request.Revision = spec.Template, appsv1.ControllerRevisionHashLabelKey, spec.UpdateRevision
	if pod.Ordinal() < spec.FirstOrdinal+spec.Strategy.Partition {
		request.Revision = spec.CurrentRevision
		request.Template = ptr.Deref(s.ControllerRevisions[Key{pod.Namespace(), spec.CurrentRevision}], ControllerRevision{}).Template
	}
	if request.Revision == "" || request.Revision == pod.Revision() || request.Template != "" && request.Template.Empty() {
		return request, false
	}
	request.LikeTemplate = s.TemplateOf(pod, spec)
	return request, true
}
