package lint

import (
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	"k8s.io/utils/ptr"
)

func (c *checks) autoscaler(a *autoscaler) {
	at, target, fewest := a.at("spec"), a.spec.ScaleTargetRef, ptr.Deref(a.spec.MinReplicas, 1)
	c.demand(target.Kind != "" && target.Name != "", at.at("scaleTargetRef"), "must have a kind and a name")
	if a.Kind.Kind == scaledObject {
		c.demand(a.spec.MaxReplicas >= fewest, at.at("maxReplicaCount"), "must be at least minReplicaCount")
		return
	}
	c.demand(strings.Count(target.APIVersion, "/") == 1 || target.Kind == "ReplicationController",
		at.at("scaleTargetRef", "apiVersion"), "must have a group and a version, such as apps/v1")
	c.demand(a.spec.MaxReplicas >= max(fewest, 1), at.at("maxReplicas"), "must be 1 or more, and at least minReplicas")
	withoutPods := slices.ContainsFunc(a.spec.Metrics, func(m autoscalingv2.MetricSpec) bool { return m.Object != nil || m.External != nil })
	c.demand(fewest > 0 || fewest == 0 && withoutPods, at.at("minReplicas"), "must be 1 or more, or 0 with an Object or External metric")
	for i, m := range a.spec.Metrics {
		c.metric(at.at("metrics").item(i), m)
	}
	if behavior := a.spec.Behavior; behavior != nil {
		c.scalingRules(at.at("behavior", "scaleUp"), ptr.Deref(behavior.ScaleUp, autoscalingv2.HPAScalingRules{}))
		c.scalingRules(at.at("behavior", "scaleDown"), ptr.Deref(behavior.ScaleDown, autoscalingv2.HPAScalingRules{}))
	}
}

func (c *checks) metric(at field, m autoscalingv2.MetricSpec) {
	var target autoscalingv2.MetricTarget
	switch {
	case m.Type == "Resource" && m.Resource != nil:
		target = m.Resource.Target
	case m.Type == "ContainerResource" && m.ContainerResource != nil:
		target = m.ContainerResource.Target
	case m.Type == "Pods" && m.Pods != nil:
		target = m.Pods.Target
	case m.Type == "Object" && m.Object != nil:
		target = m.Object.Target
	case m.Type == "External" && m.External != nil:
		target = m.External.Target
	}
	hasValue := target.Value != nil || target.AverageValue != nil || ptr.Deref(target.AverageUtilization, 0) > 0
	c.demand(target.Type != "" && hasValue, at.at("type"), "must name the metric's source, and that needs a target with a type and a value")
}

func (c *checks) scalingRules(at field, rules autoscalingv2.HPAScalingRules) {
	window := ptr.Deref(rules.StabilizationWindowSeconds, 0)
	c.demand(0 <= window && window <= 3600, at.at("stabilizationWindowSeconds"), "must be from 0 to 3600")
	oneOf(c, at.at("selectPolicy"), ptr.Deref(rules.SelectPolicy, ""), "Max", "Min", "Disabled")
	for i, policy := range rules.Policies {
		at := at.at("policies").item(i)
		c.demand(policy.Type == "Pods" || policy.Type == "Percent", at.at("type"), "must be Pods or Percent")
		c.demand(policy.Value > 0, at.at("value"), "must be 1 or more")
		c.demand(0 < policy.PeriodSeconds && policy.PeriodSeconds <= 1800, at.at("periodSeconds"), "must be from 1 to 1800")
	}
}
