package descheduler

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const (
	policyVersion = "descheduler/v1alpha2"
	policyKind    = "DeschedulerPolicy"
	spreadPlugin  = "RemovePodsViolatingTopologySpreadConstraint"
	evictorPlugin = "DefaultEvictor"
	// PassMinutes is the time from one pass to the next.
	PassMinutes = 15
)

// These types are the part of the descheduler's schema that is written or reviewed here.

type policyFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	policyBody
}

type policyBody struct {
	Caps
	Profiles []profile `json:"profiles"`
}

// Caps are a policy's limits on the evictions of one pass. Nil is no limit.
type Caps struct {
	PerNamespace *int `json:"maxNoOfPodsToEvictPerNamespace,omitempty"`
	PerNode      *int `json:"maxNoOfPodsToEvictPerNode,omitempty"`
	Total        *int `json:"maxNoOfPodsToEvictTotal,omitempty"`
}

type profile struct {
	Name         string               `json:"name"`
	PluginConfig []pluginConfig       `json:"pluginConfig"`
	Plugins      map[string]pluginSet `json:"plugins"`
}

type pluginSet struct {
	Enabled []string `json:"enabled"`
}

type pluginConfig struct {
	Name string     `json:"name"`
	Args pluginArgs `json:"args"`
}

type pluginArgs struct {
	NodeFit                bool                  `json:"nodeFit,omitempty"`
	MinReplicas            int                   `json:"minReplicas,omitempty"`
	NoEvictionPolicy       string                `json:"noEvictionPolicy,omitempty"`
	PodProtections         *podProtections       `json:"podProtections,omitempty"`
	NamespaceLabelSelector *metav1.LabelSelector `json:"namespaceLabelSelector,omitempty"`
	olderProtections

	Constraints            []corev1.UnsatisfiableConstraintAction `json:"constraints,omitempty"`
	TopologyBalanceNodeFit *bool                                  `json:"topologyBalanceNodeFit,omitempty"`
	Namespaces             namespaces                             `json:"namespaces,omitzero"`
	LabelSelector          *metav1.LabelSelector                  `json:"labelSelector,omitempty"`
}

type podProtections struct {
	ExtraEnabled    []string  `json:"extraEnabled,omitempty"`
	DefaultDisabled []string  `json:"defaultDisabled,omitempty"`
	Config          *struct{} `json:"config,omitempty"`
}

// olderProtections gave way to podProtections.
type olderProtections struct {
	EvictLocalStoragePods   bool `json:"evictLocalStoragePods,omitempty"`
	EvictDaemonSetPods      bool `json:"evictDaemonSetPods,omitempty"`
	EvictSystemCriticalPods bool `json:"evictSystemCriticalPods,omitempty"`
	EvictFailedBarePods     bool `json:"evictFailedBarePods,omitempty"`
	IgnorePvcPods           bool `json:"ignorePvcPods,omitempty"`
	IgnorePodsWithoutPDB    bool `json:"ignorePodsWithoutPDB,omitempty"`
}

type namespaces struct {
	Include []string `json:"include,omitempty"`
	Exclude []string `json:"exclude,omitempty"`
}

type helmValues struct {
	Kind          string     `json:"kind"`
	Schedule      string     `json:"schedule"`
	Suspend       bool       `json:"suspend"`
	PolicyVersion string     `json:"deschedulerPolicyAPIVersion"`
	Policy        policyBody `json:"deschedulerPolicy"`
}

// newPolicy has a profile for each workload, since a label selector has no "or".
func (a *advisor) newPolicy(passed []*rebalance.Workload, limit int) policyBody {
	evictor := pluginArgs{
		NodeFit: true, NoEvictionPolicy: "Mandatory",
		// Not PodsWithoutPDB: descheduler 0.36.0 never loads the budgets, and so would protect every pod.
		PodProtections: &podProtections{ExtraEnabled: []string{"PodsWithPVC"}},
	}
	if a.Options.EvictLocalStorage {
		evictor.PodProtections.DefaultDisabled = []string{"PodsWithLocalStorage"}
	}
	// The list is never nil: Helm would fill a missing one with the chart's own profile.
	body := policyBody{Caps: Caps{PerNamespace: &limit}, Profiles: []profile{}}
	names, written := fix.Names{}, map[*metav1.LabelSelector]bool{}
	shared := map[*metav1.LabelSelector]int{}
	for _, w := range passed {
		shared[a.selectors[w]]++
	}
	for _, w := range passed {
		if written[a.selectors[w]] {
			continue
		}
		written[a.selectors[w]] = true
		selector := a.selectors[w]
		if shared[selector] == 1 {
			selector = onlyItsKind(selector, w)
		}
		body.Profiles = append(body.Profiles, profile{
			Name: names.Take("", w.Namespace+"-"+w.Name),
			PluginConfig: []pluginConfig{{evictorPlugin, evictor}, {spreadPlugin, pluginArgs{
				Constraints:            []corev1.UnsatisfiableConstraintAction{corev1.DoNotSchedule, corev1.ScheduleAnyway},
				TopologyBalanceNodeFit: new(true),
				// Here and not on the evictor, which a pod's "evict" annotation overrides.
				Namespaces: namespaces{Include: []string{w.Namespace}}, LabelSelector: selector,
			}}},
			Plugins: map[string]pluginSet{"balance": {[]string{spreadPlugin}}},
		})
	}
	return body
}

// onlyItsKind keeps out Jobs and StatefulSets that come later with a Deployment's labels.
func onlyItsKind(selector *metav1.LabelSelector, w *rebalance.Workload) *metav1.LabelSelector {
	const key = appsv1.DefaultDeploymentUniqueLabelKey
	if w.Type != "deployment" || !w.Subject.Pods[0].Labels.Has(key) ||
		slices.ContainsFunc(selector.MatchExpressions, func(r metav1.LabelSelectorRequirement) bool { return r.Key == key }) {
		return selector
	}
	selector = selector.DeepCopy()
	selector.MatchExpressions = append(selector.MatchExpressions, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpExists})
	return selector
}

// Empty says that no workload passed, so that the policy evicts nothing.
func (a *Advice) Empty() bool {
	return len(a.policy.Profiles) == 0
}

// Policy is the descheduler's policy file.
func (a *Advice) Policy() (string, error) {
	return terminal.YAML(policyFile{policyVersion, policyKind, a.policy})
}

// Values installs the policy with the descheduler's Helm chart, as a suspended CronJob.
func (a *Advice) Values() (string, error) {
	return terminal.YAML(helmValues{"CronJob", fmt.Sprintf("*/%d * * * *", PassMinutes), true, policyVersion, a.policy})
}
