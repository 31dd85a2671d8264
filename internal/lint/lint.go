// Package lint judges manifests before they have pods. Files go in, with a cluster to try them
// on if there is one; problems come out, each with its file, line and fix.
//
// A finding of the running product is never defined again here. Pods are made from the
// template, and the analysis judges those.
package lint

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// Options say what to judge the manifests against, and how strictly.
type Options struct {
	// Cluster, if not nil, has every namespace, and was read with Detail.
	Cluster  *model.Snapshot
	Analysis spread.Options
	// Pools says how the Cluster's are named and may grow, and ScaleUp has the conditions count on their new nodes.
	Pools   forecast.Options
	ScaleUp bool
	// FailOn are rules whose advice fails too, and conditions, which need a Cluster.
	FailOn []*Rule
	// Baseline, if not nil, has the faults that fail nothing.
	Baseline *gate.Baseline
	// Record has every condition judged, so that the result can serve as a baseline for any.
	Record bool
}

// Result is what lint prints.
type Result struct {
	// Failed says that some problem that is not known is an error, or is under FailOn.
	Failed    bool      `json:"failed"`
	Workloads int       `json:"workloads"`
	Problems  []Problem `json:"problems"`
	// Waived are the problems that an annotation sets aside.
	Waived []Problem `json:"waived"`
	// NotJudged is what may run pods or guard them, and that the verdict says nothing about.
	NotJudged []NotJudged `json:"notJudged"`
	// Placements are present only against a cluster.
	Placements []*Placement `json:"placements,omitempty"`
	// Neighbours are the other workloads that the manifests would leave worse off.
	Neighbours []Neighbour `json:"neighbours,omitempty"`
	// Doubts say what the verdict rests on and could not be told. With one, the manifests have not passed.
	Doubts []string `json:"doubts,omitempty"`
	// NotChecked is what else bears on the trial and was not read.
	NotChecked []NotChecked `json:"notChecked,omitempty"`
	gate.Report
}

// NotChecked is a gap, as whatif prints it.
type NotChecked struct {
	Code     string    `json:"code"`
	Sentence string    `json:"sentence"`
	Gap      model.Gap `json:"-"`
}

// Problem is one rule that holds, at one place.
type Problem struct {
	Rule      string   `json:"rule"`
	Severity  Severity `json:"severity"`
	File      string   `json:"file"`
	Line      int      `json:"line"`
	Namespace string   `json:"namespace"`
	Kind      string   `json:"kind"`
	Name      string   `json:"name"`
	Message   string   `json:"message"`
	Fix       string   `json:"fix"`
	// Known says that the baseline has it, so that it fails nothing.
	Known bool `json:"known,omitempty"`

	// Template is the file of the chart that it was rendered from, and Field tells it from the object's other problems.
	Template string `json:"-"`
	Field    string `json:"-"`

	fault *gate.Fault
}

// NotJudged is an object, or a file if it has no Kind.
type NotJudged struct {
	File      string `json:"file"`
	Line      int    `json:"line"`
	Namespace string `json:"namespace,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Name      string `json:"name,omitempty"`
	Reason    string `json:"reason"`
}

type linter struct {
	*Manifests
	Options
	result    *Result
	converter model.Converter
	byName    map[model.Workload]*workload
	// before is the cluster that the workloads are applied to, with its zones and its analysis. With no cluster it is empty.
	before   *model.Snapshot
	zones    *placement.Zones
	analysis *spread.Result
	// webhooks are the cluster's and the manifests' together.
	webhooks map[string]*model.WebhookConfiguration
	// noted keeps a problem that holds at several sizes from being told twice.
	noted map[place]bool
}

type place struct {
	rule          *Rule
	object        *object
	field, detail string
}

// Judge applies every rule. It fails only if the manifests ask for more pods than a cluster can hold.
func Judge(manifests *Manifests, options Options) (*Result, error) {
	options.Analysis.ZoneLabel = cmp.Or(options.Analysis.ZoneLabel, corev1.LabelTopologyZone)
	l := &linter{
		Manifests: manifests, Options: options, noted: map[place]bool{}, byName: map[model.Workload]*workload{},
		result: &Result{Workloads: len(manifests.workloads), Problems: []Problem{}, Waived: []Problem{}},
	}
	l.converter.Detail = true
	l.validate()
	l.readCluster()
	if err := l.size(); err != nil {
		return nil, err
	}
	var after *trial
	var loss *zoneLoss
	if options.Cluster != nil {
		after = l.tryOnCluster()
		loss = l.loseZones(after)
	}
	l.judgeAtEachSize()
	l.judgeTemplates(after)
	l.result.NotJudged = l.notJudged()
	l.decide(loss)

	order := map[string]int{}
	for _, o := range slices.Backward(l.objects) {
		order[o.File] = -len(order)
	}
	for _, problems := range [][]Problem{l.result.Problems, l.result.Waived} {
		slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Or(order[a.File]-order[b.File], a.Line-b.Line) })
	}
	return l.result, nil
}

func (l *linter) notJudged() []NotJudged {
	list := append([]NotJudged{}, l.skipped...)
	name := func(o *object, reason string) {
		list = append(list, NotJudged{o.File, o.Line(), o.meta.Namespace, o.Kind.Kind, o.meta.Name, reason})
	}
	for _, o := range l.others {
		name(o, "Lint does not know what pods this kind makes, if any.")
	}
	for _, b := range l.budgets {
		if !b.selects {
			name(b.object, "It selects no pod that lint knows of.")
		}
	}
	known := map[identity]bool{}
	for _, w := range l.workloads {
		known[w.identity()] = true
	}
	for _, a := range l.autoscalers {
		if !known[a.target()] {
			name(a.object, "What it scales is not among the workloads.")
		}
	}
	return list
}

// fault is a problem as a rule states it. Its severity and fix default to the rule's.
type fault struct {
	rule         *Rule
	at           field
	message, fix string
	severity     Severity
	// detail tells apart faults of one rule at one field.
	detail string
	// obstacle stalls a rollout, and keeps so many of this one's pods unplaced.
	obstacle catalog.Obstacle
	unplaced int
}

func (l *linter) note(f fault) {
	o := f.at.object
	key := place{f.rule, o, f.at.String(), f.detail}
	if l.noted[key] {
		return
	}
	l.noted[key] = true
	if slices.Contains(o.waivers(), f.rule.Name) {
		l.result.Waived = append(l.result.Waived, f.problem())
	} else {
		l.result.Problems = append(l.result.Problems, f.problem())
	}
}

func (f fault) problem() Problem {
	o, severity := f.at.object, cmp.Or(f.severity, f.rule.Severity)
	return Problem{
		Rule: f.rule.Name, Severity: severity, File: o.File, Line: o.Line(f.at.path...),
		Namespace: o.meta.Namespace, Kind: o.Kind.Kind, Name: o.meta.Name, Message: f.message, Fix: cmp.Or(f.fix, f.rule.Fix),
		Template: o.Template, Field: f.at.String() + " " + f.detail, fault: f.recorded(severity),
	}
}

func (l *linter) has(rule *Rule, at field) bool {
	return l.noted[place{rule: rule, object: at.object, field: at.String()}]
}
