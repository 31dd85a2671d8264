package report

import (
	"cmp"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// Filter chooses workloads as kubectl's arguments do. Its zero value chooses all.
type Filter struct {
	Namespace string
	// Names are each NAME or TYPE/NAME.
	Names []string
	// Labels is matched against a workload's own labels, over those that all its pods share.
	Labels labels.Selector
	// InheritLabels lays those over the labels of its namespace, as the routing of alerts does.
	InheritLabels bool
	// Level, if set, leaves out the workloads below it.
	Level catalog.Level
	// Running leaves out those that have no pod.
	Running bool
}

// Spans says whether the filter would choose a workload whatever its labels, and so even one that is gone.
func (f Filter) Spans(w model.Workload) bool {
	return f.Labels == nil && (f.Namespace == "" || f.Namespace == w.Namespace) &&
		(len(f.Names) == 0 || slices.ContainsFunc(f.Names, func(name string) bool { return Named(name, w) }))
}

// Selection is the chosen part of a cluster.
type Selection struct {
	Snapshot *model.Snapshot
	Options  spread.Options
	// Result has only the chosen workloads.
	Result *spread.Result
	// Unmatched are the filter's names that chose nothing.
	Unmatched []string

	// AutoscalersUnread keeps explanations from saying that a workload has none.
	AutoscalersUnread bool
	// Partial says that the snapshot may lack the pods of some namespaces, so that the room on nodes is not known.
	Partial bool
	// PlaysNothing has explanations name the command that would prove a change, and show none.
	PlaysNothing bool
	// Now is zero for a dump.
	Now time.Time
	// Play says what becomes of the missing pods of every workload, chosen or not. It does the work once.
	Play func() *outage.Outage

	// The advisor's indexes take a pass over the cluster, so explanations share them, and take turns.
	explaining sync.Mutex
	advisor    *remedy.Advisor
}

var typeAliases = map[string]string{"deploy": "deployment", "sts": "statefulset", "rs": "replicaset", "ro": "rollout", "ds": "daemonset", "cj": "cronjob"}

// Named says whether NAME or TYPE/NAME means the workload.
func Named(argument string, w model.Workload) bool {
	kind, name, typed := strings.Cut(argument, "/")
	if !typed {
		return argument == w.Name
	}
	return name == w.Name && MeansType(kind, w.Type)
}

// MeansType takes a type as kubectl does: in any case, and short, plural or with its group.
func MeansType(kind, workloadType string) bool {
	kind, _, _ = strings.Cut(strings.ToLower(kind), ".")
	own := strings.ToLower(workloadType)
	return cmp.Or(typeAliases[kind], kind) == own || kind == own+"s"
}

// Select applies the filter to the analysis of a snapshot.
func Select(snapshot *model.Snapshot, options spread.Options, result *spread.Result, filter Filter) *Selection {
	matched := map[string]bool{}
	chosen := func(w model.Workload, labelsOf func() labels.Set) bool {
		if filter.Namespace != "" && w.Namespace != filter.Namespace {
			return false
		}
		if filter.Labels != nil && !filter.matches(labelsOf(), snapshot.Namespaces[w.Namespace]) {
			return false
		}
		found := len(filter.Names) == 0
		for _, name := range filter.Names {
			if Named(name, w) {
				found, matched[name] = true, true
			}
		}
		return found
	}

	narrowed := *result
	narrowed.Workloads, narrowed.Unjudged = nil, nil
	s := &Selection{Snapshot: snapshot, Options: options, Result: &narrowed}
	s.Play = sync.OnceValue(func() *outage.Outage {
		return outage.Play(snapshot, result, outage.Options{Partial: s.Partial || forecast.SeemsPartial(snapshot), Now: s.Now})
	})
	for _, w := range result.Workloads {
		if filter.Running && len(w.Pods) == 0 {
			continue
		}
		if chosen(w.Workload, func() labels.Set { return workloadLabels(w) }) && (filter.Level == "" || w.Level.Rank() <= filter.Level.Rank()) {
			narrowed.Workloads = append(narrowed.Workloads, w)
		}
	}
	s.Unmatched = slices.DeleteFunc(slices.Clone(filter.Names), func(name string) bool { return matched[name] })
	if len(filter.Names) == 0 && filter.Labels == nil {
		narrowed.Unjudged = slices.DeleteFunc(slices.Clone(result.Unjudged), func(w model.Workload) bool { return !chosen(w, nil) })
	}
	return s
}

func (f Filter) matches(own labels.Set, home *model.Namespace) bool {
	if f.InheritLabels && home != nil {
		own = labels.Merge(home.Labels, own)
	}
	return f.Labels.Matches(own)
}

func workloadLabels(w *spread.Workload) labels.Set {
	switch {
	case w.Owner == nil:
		return workloads.CommonLabels(w.Pods)
	case len(w.Pods) == 0:
		return labels.Merge(w.Owner.Detail.PodLabels, w.Owner.Labels.Set)
	}
	return labels.Merge(workloads.CommonLabels(w.Pods), w.Owner.Labels.Set)
}

// Unsettled says what has yet to happen before the chosen workloads can be judged for good.
func (s *Selection) Unsettled(skipMuted bool) []string {
	var waits []string
	for _, name := range s.Unmatched {
		waits = append(waits, name+": there is no such workload")
	}
	for _, w := range s.Result.Workloads {
		if why := workloads.Unsettled(w); why != "" && (!skipMuted || !w.Muted) {
			waits = append(waits, workloads.Name(w.Type, w.Name)+": "+why)
		}
	}
	return waits
}
