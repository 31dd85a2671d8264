package model

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	"k8s.io/utils/ptr"
)

// ResourceQuota bounds what the pods of a namespace may ask for together.
type ResourceQuota struct {
	Key
	// Used lacks a resource until the quota controller has counted it.
	Hard, Used corev1.ResourceList
	// Scopes has those of spec.scopes too, with the operator Exists.
	Scopes []corev1.ScopedResourceSelectorRequirement
}

func resourceQuota(o *corev1.ResourceQuota) *ResourceQuota {
	quota := &ResourceQuota{Key: Key{o.Namespace, o.Name}, Hard: o.Spec.Hard, Used: o.Status.Used}
	for _, scope := range o.Spec.Scopes {
		quota.Scopes = append(quota.Scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if o.Spec.ScopeSelector != nil {
		quota.Scopes = append(quota.Scopes, o.Spec.ScopeSelector.MatchExpressions...)
	}
	return quota
}

// Counted says whether Used has every resource.
func (q *ResourceQuota) Counted() bool {
	return len(added(q.Hard, q.Used)) == 0
}

// Overdrawn lists the resources of which more is used than allowed, as after the quota was lowered.
func (q *ResourceQuota) Overdrawn() []corev1.ResourceName {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(q.Hard)), func(name corev1.ResourceName) bool {
		used := q.Used[name]
		return used.Cmp(q.Hard[name]) <= 0
	})
}

// LimitRange gives defaults to each container and pod of a namespace, and bounds them.
type LimitRange struct {
	Key
	Limits []corev1.LimitRangeItem
}

// NewLimitRange fills in the defaults that the API server would.
func NewLimitRange(key Key, spec corev1.LimitRangeSpec) *LimitRange {
	limits := slices.Clone(spec.Limits)
	for i := range limits {
		if item := &limits[i]; item.Type == corev1.LimitTypeContainer {
			item.Default = overlaid(item.Max, item.Default)
			item.DefaultRequest = overlaid(overlaid(item.Min, item.Default), item.DefaultRequest)
		}
	}
	return &LimitRange{key, limits}
}

// limitRangerAnnotation lists what LimitRanges filled into a pod, as in
// "LimitRanger plugin set: cpu, memory request for container app; cpu limit for init container setup".
const limitRangerAnnotation = "kubernetes.io/limit-ranger"

var limitRangerEntry = regexp.MustCompile(`[:;] ([^:;]+) (request|limit) for (?:init )?container ([^;]+)`)

// DropLimitRangeDefaults takes out of a pod what LimitRanges filled in when it was made. Its replacement gets today's.
func DropLimitRangeDefaults(pod *corev1.PodTemplateSpec) {
	for _, entry := range limitRangerEntry.FindAllStringSubmatch(pod.Annotations[limitRangerAnnotation], -1) {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			list := container.Resources.Requests
			if entry[2] == "limit" {
				list = container.Resources.Limits
			}
			for name := range strings.SplitSeq(entry[1], ", ") {
				if container.Name == entry[3] {
					delete(list, corev1.ResourceName(name))
				}
			}
		}
	}
	delete(pod.Annotations, limitRangerAnnotation)
}

// RuntimeClass is what the API server adds to the pods that name it.
type RuntimeClass struct {
	Name       string
	Overhead   corev1.ResourceList
	Scheduling nodev1.Scheduling
}

func runtimeClass(o *nodev1.RuntimeClass) *RuntimeClass {
	return &RuntimeClass{o.Name, ptr.Deref(o.Overhead, nodev1.Overhead{}).PodFixed, ptr.Deref(o.Scheduling, nodev1.Scheduling{})}
}

func (q *ResourceQuota) put(s *Store)    { s.resourceQuotas[q.Key] = q }
func (q *ResourceQuota) remove(s *Store) { delete(s.resourceQuotas, q.Key) }
func (l *LimitRange) put(s *Store)       { s.limitRanges[l.Key] = l }
func (l *LimitRange) remove(s *Store)    { delete(s.limitRanges, l.Key) }
func (r *RuntimeClass) put(s *Store)     { s.runtimeClasses[r.Name] = r }
func (r *RuntimeClass) remove(s *Store)  { delete(s.runtimeClasses, r.Name) }
