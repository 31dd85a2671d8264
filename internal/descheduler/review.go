package descheduler

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/rebalance"
)

// chartSchedule is the default of the descheduler's Helm chart.
const chartSchedule = "*/2 * * * *"

// rivalPlugins place pods by another measure, and so undo the spread plugin's work.
var rivalPlugins = []string{"LowNodeUtilization", "HighNodeUtilization", "RemoveDuplicates"}

// Review is what is wrong with an existing policy.
type Review struct {
	// Problems break the rules that plans follow. Warnings may be meant.
	Problems []rebalance.Reason `json:"problems"`
	Warnings []rebalance.Reason `json:"warnings"`
	// AgainstCluster is false if only the policy's text was reviewed.
	AgainstCluster bool `json:"againstCluster"`
}

func (r *Review) problemf(code, format string, args ...any) {
	r.Problems = append(r.Problems, rebalance.Reasonf(code, format, args...))
}

func (r *Review) warnf(code, format string, args ...any) {
	r.Warnings = append(r.Warnings, rebalance.Reasonf(code, format, args...))
}

// Review holds the policy against the rules that plans follow and, unless the
// input is nil, against the verdicts on the chosen workloads.
func (p *Policy) Review(in *rebalance.Input, options rebalance.Options) *Review {
	r := &Review{Problems: []rebalance.Reason{}, Warnings: []rebalance.Reason{}}
	switch {
	case p.version == "descheduler/v1alpha1" || len(p.strategies) > 0:
		r.problemf("old_form", "This is the old v1alpha1 form, with strategies, which current deschedulers do not run. Rewrite it as %s profiles.", policyVersion)
		r.reviewPlugins(p.strategies)
	case p.version != policyVersion:
		r.problemf("unknown_version", "The descheduler reads apiVersion %s, not %q.", policyVersion, p.version)
	case p.chartProfile:
		r.problemf("chart_profile", "These values set no profiles, so the chart's own runs: it leaves out soft constraints, "+
			"and has LowNodeUtilization and RemoveDuplicates beside the spread plugin.")
	default:
		r.reviewProfiles(p.profiles)
		if in != nil {
			r.reviewReach(p, *in, options)
		}
	}
	r.reviewCaps(p.Caps)
	r.reviewSchedule(p.schedule)
	return r
}

func (p profile) balances() bool {
	return slices.Contains(p.Plugins["balance"].Enabled, spreadPlugin)
}

// args returns the first configuration of a plugin, which is the one that the descheduler uses.
func (p profile) args(plugin string) (args pluginArgs, configured bool) {
	i := slices.IndexFunc(p.PluginConfig, func(c pluginConfig) bool { return c.Name == plugin })
	if i < 0 {
		return args, false
	}
	return p.PluginConfig[i].Args, true
}

func (r *Review) reviewProfiles(profiles []profile) {
	enabled := map[string]bool{}
	for _, p := range profiles {
		for _, name := range slices.Concat(p.Plugins["balance"].Enabled, p.Plugins["deschedule"].Enabled) {
			enabled[name] = true
		}
		if p.balances() {
			r.reviewProfile(p)
		}
	}
	if !slices.ContainsFunc(profiles, profile.balances) {
		r.problemf("no_spread_plugin", "No profile enables %s under plugins.balance, so nothing mends spread.", spreadPlugin)
	}
	r.reviewPlugins(slices.Sorted(maps.Keys(enabled)))
}

func (r *Review) reviewPlugins(enabled []string) {
	for _, name := range enabled {
		if slices.Contains(rivalPlugins, name) {
			r.problemf("rival_plugin", "%s places pods by another measure, so it and the spread plugin can undo each other. Remove it.", name)
		} else if name != spreadPlugin {
			r.warnf("other_plugin", "%s runs too. It shares the cap, and its evictions will look like rebalancing.", name)
		}
	}
}

func (r *Review) reviewProfile(p profile) {
	spread, configured := p.args(spreadPlugin)
	evictor, _ := p.args(evictorPlugin)
	if !configured {
		r.problemf("invalid", "Profile %q enables the spread plugin but has no pluginConfig for it, which the descheduler needs.", p.Name)
	}
	if len(spread.Namespaces.Include) > 0 && len(spread.Namespaces.Exclude) > 0 {
		r.problemf("invalid", "Profile %q both includes and excludes namespaces, which the descheduler refuses.", p.Name)
	}
	for _, mode := range spread.Constraints {
		if mode != corev1.DoNotSchedule && mode != corev1.ScheduleAnyway {
			r.problemf("invalid", "Profile %q lists the unknown constraint %q, which the descheduler refuses.", p.Name, mode)
		}
	}
	if _, err := selectors(p); err != nil {
		r.problemf("invalid", "Profile %q has a selector that is not valid: %v.", p.Name, err)
	}
	if evictor.newerProtections() && evictor.olderProtections != (olderProtections{}) {
		r.problemf("invalid", "Profile %q mixes podProtections with the booleans that it replaced, which the descheduler refuses.", p.Name)
	}
	if !slices.Contains(spread.Constraints, corev1.ScheduleAnyway) {
		r.problemf("soft_constraints_left_out", "Profile %q skips soft constraints, which are the ones that drift. List ScheduleAnyway under constraints.", p.Name)
	}
	if spread.TopologyBalanceNodeFit != nil && !*spread.TopologyBalanceNodeFit {
		r.problemf("no_balance_fit", "Profile %q turns topologyBalanceNodeFit off, so it evicts while the empty zone is down or full.", p.Name)
	}
	if !evictor.NodeFit {
		r.problemf("no_node_fit", "Profile %q does not set nodeFit on %s, so it can evict a pod that fits nowhere else.", p.Name, evictorPlugin)
	}
	if evictor.protects("PodsWithoutPDB") {
		r.problemf("pdb_protection", "Profile %q protects pods without a PDB. Descheduler 0.36.0 then takes every pod for one, and evicts nothing. "+
			"Choose workloads by label instead.", p.Name)
	}
}

func (a pluginArgs) newerProtections() bool {
	return a.PodProtections != nil && len(a.PodProtections.ExtraEnabled)+len(a.PodProtections.DefaultDisabled) > 0
}

// protects says whether the evictor with these arguments has a protection in force.
func (a pluginArgs) protects(protection string) bool {
	older := map[string]bool{
		"PodsWithLocalStorage": !a.EvictLocalStoragePods, "SystemCriticalPods": !a.EvictSystemCriticalPods,
		"DaemonSetPods": !a.EvictDaemonSetPods, "PodsWithPVC": a.IgnorePvcPods, "PodsWithoutPDB": a.IgnorePodsWithoutPDB,
	}[protection]
	if !a.newerProtections() {
		return older
	}
	return slices.Contains(a.PodProtections.ExtraEnabled, protection) || older && !slices.Contains(a.PodProtections.DefaultDisabled, protection)
}

func (r *Review) reviewCaps(caps Caps) {
	if caps.PerNamespace == nil && caps.Total == nil {
		r.problemf("no_cap", "Nothing caps a pass over a namespace. Set maxNoOfPodsToEvictPerNamespace to %d to %d%% of its pods.", MinCapPercent, MaxCapPercent)
	}
	if slices.ContainsFunc([]*int{caps.PerNamespace, caps.PerNode, caps.Total}, func(limit *int) bool { return limit != nil && *limit <= 0 }) {
		r.problemf("zero_cap", "A cap of 0 allows no eviction at all; it does not mean no limit.")
	}
}

var everyFewMinutes = regexp.MustCompile(`^\*(?:/(\d+))? `)

func (r *Review) reviewSchedule(schedule string) {
	if match := everyFewMinutes.FindStringSubmatch(schedule); match != nil {
		if minutes, _ := strconv.Atoi(match[1]); minutes < PassMinutes {
			r.warnf("frequent", "The schedule %q leaves replacements little time to settle. Every %d minutes is enough.", schedule, PassMinutes)
		}
	}
}
