package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// decidedByText are the findings that do not depend on any node.
var decidedByText = []*catalog.Finding{
	catalog.SelectorMissesPods, catalog.MatchLabelKeyMissing, catalog.AnnotationInvalid,
	catalog.PDBMissing, catalog.PDBOverlap, catalog.PDBNeverAllows, catalog.PDBRoundsUp, catalog.PDBSyncFailed,
}

const atHPAMinimum = " That is at the HPA's minimum."

// judgeAtEachSize has the analysis judge pods that are made from the templates, at each size that can change its answer.
func (l *linter) judgeAtEachSize() {
	atFewest := l.judgeAtSize("", func(w *workload) int { return w.replicas })
	if slices.ContainsFunc(l.workloads, func(w *workload) bool { return w.fewest < w.replicas }) {
		atFewest = l.judgeAtSize(atHPAMinimum, func(w *workload) int { return w.fewest })
	}
	l.judgeMinimums(atFewest)
	// A workload may start with no pod or with one, and grow to need its constraints and a budget.
	grown := func(w *workload) int { return max(w.replicas, min(w.most, 2), 1) }
	if slices.ContainsFunc(l.workloads, func(w *workload) bool { return grown(w) > w.replicas }) {
		l.judgeAtSize("", grown, catalog.SelectorMissesPods, catalog.MatchLabelKeyMissing, catalog.PDBMissing)
	}
}

func (l *linter) judgeAtSize(remark string, size func(*workload) int, only ...*catalog.Finding) *spread.Result {
	if only == nil {
		only = decidedByText
	}
	options := l.Analysis
	if l.Cluster == nil {
		// What a workload needs may well exist outside the manifests.
		options.Surroundings = &spread.Surroundings{}
	}
	analysis := spread.Analyze(l.atSize(size), options)
	l.noteFindings(analysis, remark, func(f *catalog.Finding) bool { return slices.Contains(only, f) })
	return analysis
}

// judgeMinimums leaves out a budget's, which may be for more workloads than the manifests show.
func (l *linter) judgeMinimums(atFewest *spread.Result) {
	for _, judged := range atFewest.Workloads {
		w := l.byName[judged.Workload]
		for _, m := range judged.Minimums {
			if w == nil || m.Budget != nil || m.Pods <= w.fewest {
				continue
			}
			message := fmt.Sprintf("With %s, it would be below its declared minimum of %d.", terminal.Count(w.fewest, "pod"), m.Pods)
			if w.fewest < w.replicas {
				message += atHPAMinimum
			}
			l.note(fault{rule: MinimumAboveReplicas, at: w.at("spec", "replicas"), message: message})
		}
	}
}

func (l *linter) noteFindings(analysis *spread.Result, remark string, wanted func(*catalog.Finding) bool) {
	budgets := l.budgetsByName()
	// Workloads under the same budgets share one list of those at fault, so each list is gone through once.
	inCluster := map[**model.Budget]*model.Budget{}
	for _, judged := range analysis.Workloads {
		w := l.byName[judged.Workload]
		broken := slices.ContainsFunc(judged.Findings, func(f *catalog.Finding) bool { return f.Ineffective })
		for _, finding := range judged.Findings {
			// Where the pods would land under a constraint that does not work is only a symptom.
			if !wanted(finding) || broken && !finding.Ineffective && !slices.Contains(decidedByText, finding) {
				continue
			}
			var faults []fault
			if faulty := judged.BudgetFaults[finding]; len(faulty) > 0 {
				other := placement.Remember(inCluster, &faulty[0], func() (first *model.Budget) {
					faults, first = budgetFaults(finding, judged, budgets)
					return first
				})
				if other != nil && w != nil {
					f, _ := budgetFault(finding, judged, other, w.unsized)
					f.at, f.detail, f.message = w.at("spec", "replicas"), other.Name, f.message+" "+other.Name+" is in the cluster."
					faults = append(faults, f)
				}
			} else if w != nil {
				faults = w.faults(finding, judged, l.zones.Nodes())
			}
			for _, f := range faults {
				f.rule, f.message = RuleNamed(finding.Name), finding.Summary+f.message+remark
				if finding == catalog.PDBNeverAllows && remark == atHPAMinimum {
					f.message += " Above it, check calls this " + catalog.PDBClosesAtMinimum.Name + "."
				}
				l.note(f)
			}
		}
	}
}

// budgetFaults points at each budget that is among the manifests, and returns the first that is only in the cluster.
func budgetFaults(finding *catalog.Finding, judged *spread.Workload, manifests map[model.Key]*budget) (faults []fault, other *model.Budget) {
	for _, b := range judged.BudgetFaults[finding] {
		manifest := manifests[model.Key{Namespace: b.Namespace, Name: b.Name}]
		if manifest == nil {
			other = cmp.Or(other, b)
			continue
		}
		f, key := budgetFault(finding, judged, b, manifest.unsized)
		f.at = manifest.at("spec", key)
		faults = append(faults, f)
	}
	return faults, other
}

// budgetFault also gives the key in the budget's spec that is to blame.
func budgetFault(finding *catalog.Finding, judged *spread.Workload, b *model.Budget, unsized bool) (f fault, key string) {
	if faulty := judged.BudgetFaults[finding]; finding == catalog.PDBOverlap {
		names := faulty[0].Name + " and " + faulty[1].Name
		if len(faulty) > 2 {
			names = fmt.Sprintf("%s, %s and %d more", faulty[0].Name, faulty[1].Name, len(faulty)-2)
		}
		return fault{message: fmt.Sprintf(": %s select the pods of %s.", names, judged.Name)}, "selector"
	}
	setting, key := "neither minAvailable nor maxUnavailable", "selector"
	if b.MaxUnavailable != nil {
		setting, key = "maxUnavailable "+b.MaxUnavailable.String(), "maxUnavailable"
	} else if b.MinAvailable != nil {
		setting, key = "minAvailable "+b.MinAvailable.String(), "minAvailable"
	}
	f.message = fmt.Sprintf(": %s has %s for %s.", b.Name, setting, terminal.Count(b.Expected, "pod"))
	if finding == catalog.PDBNeverAllows && unsized && b.DesiredHealthyOf(maxPods) < maxPods {
		f.severity = Advice
		f.message += " The workload sets no replicas, so this holds unless an autoscaler keeps it larger."
	}
	return f, key
}

// faults says where a finding shows in the manifest. Their messages follow the finding's summary.
func (w *workload) faults(finding *catalog.Finding, judged *spread.Workload, nodes *placement.Nodes) []fault {
	var faults []fault
	matching := nodes.Eligibility(w.sample.Template.Rules).Matching
	for i, c := range w.sample.Template.Constraints {
		at := w.constraints().item(i)
		misses := func(p *model.Pod) bool { return !c.Selector.Matches(p.Labels.Set) }
		switch {
		case finding == catalog.SelectorMissesPods && slices.ContainsFunc(judged.Pods, misses):
			selects := "nothing"
			if c.Selector != nil {
				selects = metav1.FormatLabelSelector(w.podSpec().TopologySpreadConstraints[i].LabelSelector)
			}
			has := labels.FormatLabels(w.spec.Template.Labels)
			message := fmt.Sprintf(": it selects %s, and the template has %s.", selects, has)
			faults = append(faults, fault{at: at.at("labelSelector"), message: message})
		case finding == catalog.MatchLabelKeyMissing && len(c.MissingLabelKeys) > 0:
			message := ": " + strings.Join(c.MissingLabelKeys, ", ") + "."
			faults = append(faults, fault{at: at.at("matchLabelKeys"), message: message})
		case finding == catalog.KeyMissing && !nodes.WithKey(c.TopologyKey).Meets(matching):
			faults = append(faults, fault{at: at.at("topologyKey"), message: ": " + c.TopologyKey + "."})
		case finding == catalog.TooFewDomains && c.MinDomains > 1:
			faults = append(faults, fault{at: at.at("minDomains"), message: fmt.Sprintf(", which is %d.", c.MinDomains)})
		}
	}
	switch {
	case len(faults) > 0:
		return faults
	case finding == catalog.AnnotationInvalid:
		return []fault{{at: w.at("metadata", "annotations"), message: ": " + strings.Join(judged.InvalidAnnotations, " ")}}
	case finding == catalog.PDBMissing:
		return []fault{{at: w.at("spec", "replicas"), message: " selects its pods."}}
	case finding == catalog.NoMatchingNode && len(w.podSpec().NodeSelector) > 0:
		return []fault{{at: w.template.at("spec", "nodeSelector"), message: "."}}
	}
	return []fault{{at: w.constraints(), message: "."}}
}
