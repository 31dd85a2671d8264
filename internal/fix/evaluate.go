package fix

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Evaluator proves changes on one cluster. It is not safe for concurrent use.
type Evaluator struct {
	// OutOfOneZone, if set, lists the ways to spread a workload that serves a webhook, the mildest first.
	OutOfOneZone func(*spread.Workload) [][]Edit

	snapshot *model.Snapshot
	options  spread.Options
	today    *forecast.Forecaster
	// outcomes are today's, by scenario.
	outcomes map[string]*forecast.Outcome
	// remedies are the results that Remedies has had, since each zone's loss asks for much the same.
	remedies map[string]*Result
}

// NewEvaluator takes a snapshot, the options of its analysis, and its forecaster.
func NewEvaluator(snapshot *model.Snapshot, options spread.Options, today *forecast.Forecaster) *Evaluator {
	// A change may add nodes.
	options.Nodes = nil
	return &Evaluator{snapshot: snapshot, options: options, today: today, outcomes: map[string]*forecast.Outcome{}, remedies: map[string]*Result{}}
}

// Result is what comes of a change. A surface may print the change only if it has Passed.
type Result struct {
	Change
	// Patch prints as YAML. It is a PodSpecPatch, or else is for the object that the edits name. It is nil for a new node.
	Patch any
	// Objection is why the change must not be made, and is zero if it may be.
	Objection Objection
	// Rollout is nil for a change that makes no pod.
	Rollout *sim.Rollout
	// After is the workload once the change is made. It and Losses are nil if the rollout is the objection.
	After *spread.Workload
	// Losses has each zone's, and then those that were asked for.
	Losses []Loss
	// Together says that the figures suppose other changes made too, as there were too many to play one by one.
	Together bool

	// outcomes are those of Losses, with every workload.
	outcomes []*forecast.Outcome
	draft    *draft
	revision sim.Revision
	// before is the template that the edits were applied to.
	before model.PodTemplate
}

// Objection is a code for scripts and a sentence for people.
type Objection struct {
	Code, Sentence string
}

// The codes of objections.
const (
	NoEffect              = "no_effect"
	RolloutMayStall       = "rollout_may_stall"
	LaterRolloutsMayStall = "later_rollouts_may_stall"
	HarmsNeighbours       = "harms_neighbours"
	PilesUp               = "piles_up"
	KarpenterAddsNoNode   = "karpenter_adds_no_node"
	WorseAfterScaleUp     = "worse_after_scale_up"
)

// Loss is what a scenario does to the workload. Before is nil for one that has no pod today.
type Loss struct {
	forecast.Scenario
	Before, After *forecast.Workload
}

// Passed says whether nothing was found against the change. Whether it helps is for the caller to read from the figures.
func (r *Result) Passed() bool {
	return r.Objection == Objection{}
}

// Outage says how the workload's own strategy would make the rollout an outage, or is empty.
func (r *Result) Outage() string {
	if r.Rollout == nil || !r.Rollout.Impact.Severe() {
		return ""
	}
	return fmt.Sprintf("Its strategy lets a rollout take it down to %s, which is too few for it to work.", terminal.Count(r.Rollout.Lowest, "ready pod"))
}

// RolloutOutage is Outage for any change to a workload's template.
func (e *Evaluator) RolloutOutage(name model.Workload) string {
	cluster := e.today.Cluster()
	revision := cluster.Revision(cluster.Workload(name))
	revision.Hash = changedHash
	return (&Result{Rollout: cluster.TryRollout(cluster.Workload(name), revision, fewestOrders)}).Outage()
}

// Today forecasts a scenario with no change.
func (e *Evaluator) Today(scenario forecast.Scenario) *forecast.Outcome {
	scenario.Mode = cmp.Or(scenario.Mode, catalog.ModeUnreachable)
	return placement.Remember(e.outcomes, fmt.Sprint(scenario), func() *forecast.Outcome { return e.today.Play(scenario) })
}

// Each change is played alone while that is quick. Beyond that several are played at once, and compete for room.
const (
	podsToPlay = 400_000
	// fewestPods is what a small cluster counts as, since it is played in more orders.
	fewestPods = 20_000
	// trialsTogether is enough once changes share their trials anyway.
	trialsTogether = 3
	// A rollout is played in several orders, since ties and the choice of old pods vary. Large ones get fewer.
	podsToRoll, fewestOrders, mostOrders = 30_000, 2, 8
)

// Evaluate gives the result of each change, of which a workload may have one. Every zone is lost, and then the scenarios are played.
func (e *Evaluator) Evaluate(changes []Change, scenarios ...forecast.Scenario) []*Result {
	results, orders := e.prepareAll(changes)
	all := e.ZoneLosses()
	for _, scenario := range scenarios {
		if !slices.ContainsFunc(all, func(other forecast.Scenario) bool { return reflect.DeepEqual(other, scenario) }) {
			all = append(all, scenario)
		}
	}
	trials := max(podsToPlay/max(len(e.snapshot.Pods), fewestPods), 1)
	if len(results) > trials {
		trials = min(trials, trialsTogether)
	}
	for batch := range slices.Chunk(results, max((len(results)+trials-1)/trials, 1)) {
		e.play(passed(batch), all, orders)
	}
	return results
}

// ZoneLosses has each zone going silent.
func (e *Evaluator) ZoneLosses() (losses []forecast.Scenario) {
	for _, zone := range e.today.Zones() {
		losses = append(losses, forecast.Scenario{Zone: zone, Mode: catalog.ModeUnreachable})
	}
	return losses
}

// prepareAll also says in how many orders to play each rollout.
func (e *Evaluator) prepareAll(changes []Change) (results []*Result, orders int) {
	pods := 0
	for i, change := range changes {
		results = append(results, e.prepare(change))
		pods += results[i].draft.spec.Replicas
	}
	return results, min(max(podsToRoll/max(pods, 1), fewestOrders), mostOrders)
}

func passed(results []*Result) []*Result {
	return slices.DeleteFunc(slices.Clone(results), func(r *Result) bool { return !r.Passed() })
}

// No real hash has a vowel, so this is never that of a running pod.
const changedHash = "changed"

// prepare applies a change's edits to a copy of its workload.
func (e *Evaluator) prepare(change Change) *Result {
	cluster := e.today.Cluster()
	r := &Result{Change: change, revision: ptr.Deref(change.Manifest, sim.Revision{})}
	if change.Manifest == nil {
		r.revision = cluster.Revision(cluster.Workload(change.Workload))
	}
	before, owner := r.revision.Owner.Detail, *r.revision.Owner
	r.draft, r.before = change.draft(*before), before.Template
	owner.Detail, r.revision.Owner, r.Patch = r.draft.spec, &owner, r.draft.patch

	switch {
	case r.draft.spec.Template != before.Template:
		r.revision.Hash, r.Patch = changedHash, podSpecPatch(&before.Template.Decode().Spec, &r.draft.template.Spec)
		r.Objection = twinConstraints(r.draft.template.Spec.TopologySpreadConstraints)
	case r.Patch == nil && r.draft.nodes == nil:
		r.Objection = Objection{NoEffect, "Its pod template does not have that rule, so something adds it to the pods."}
	case change.Manifest == nil:
		r.revision.Hash = ""
	}
	return r
}

// play evaluates changes together. One that is objected to takes no room from the others, so they are then played again.
func (e *Evaluator) play(batch []*Result, scenarios []forecast.Scenario, orders int) {
	if len(batch) == 0 {
		return
	}
	after := e.apply(nil, batch, 1, orders, 0)
	if batch = passed(batch); len(batch) == 0 {
		return
	}
	e.judge(after, batch, scenarios)
	if kept := passed(batch); len(kept) < len(batch) {
		e.play(kept, scenarios, orders)
	}
}

// judge plays the scenarios on the cluster that the changes leave, and objects to those that do harm.
func (e *Evaluator) judge(after *model.Snapshot, batch []*Result, scenarios []forecast.Scenario) (outcomes []*forecast.Outcome) {
	analysis := spread.Analyze(after, e.options)
	options := e.today.Options()
	// That a NodePool was not read is no reason to advise what its Karpenter would not serve.
	options.AssumeNodePools = len(after.NodePools) == 0
	forecaster := forecast.New(after, analysis, options)
	for _, r := range batch {
		r.After, r.Losses, r.Together = forecaster.Cluster().Workload(r.Workload).Subject, nil, len(batch) > 1
	}
	for _, scenario := range scenarios {
		before, played := e.Today(scenario), forecaster.Play(scenario)
		outcomes = append(outcomes, played)
		for _, r := range batch {
			r.Losses = append(r.Losses, Loss{played.Scenario, before.Find(r.Workload), played.Find(r.Workload)})
		}
		objectToHarm(batch, before, played, forecaster.Cluster().State.Nodes)
		if before.Autoscaled() {
			objectToHarm(batch, before.AfterScaleUp(), played.AfterScaleUp(), forecaster.Cluster().State.Nodes)
		}
	}
	for _, r := range batch {
		r.outcomes = outcomes
		r.Objection = cmp.Or(autoscalerObjection(r, e.today.Cluster().Zones), r.Objection, pileUpObjection(r))
	}
	return outcomes
}

// rollOut tries each change alone, and then plays all at once those that do not stall.
func rollOut(cluster *sim.Cluster, changes []*Result, orders, luck int) {
	var rolling []*Result
	var workloads []*sim.Workload
	var revisions []sim.Revision
	for _, r := range changes {
		w := cluster.Workload(r.Workload)
		if r.revision.Hash == "" && (r.draft.scaled == nil || r.draft.spec.Replicas <= len(cluster.Pods(w))) {
			continue
		}
		r.Rollout = cluster.TryRollout(w, r.revision, orders)
		if r.Objection = rolloutObjection(r.Rollout); r.Passed() {
			r.Objection = laterRolloutObjection(cluster, r)
		}
		if r.Passed() {
			rolling, workloads, revisions = append(rolling, r), append(workloads, w), append(revisions, r.revision)
		}
	}
	if len(rolling) == 0 {
		return
	}
	for i, ending := range cluster.RollOutTogether(workloads, revisions, luck) {
		if r := rolling[i]; len(rolling) > 1 {
			r.Objection = rolloutObjection(r.Rollout.With(ending))
		}
	}
}

// apply adds nodes, rolls out the changes, so many at once, and returns the cluster that they leave.
func (e *Evaluator) apply(like []*model.Node, batch []*Result, atOnce, orders, luck int) (after *model.Snapshot) {
	cluster := e.today.Cluster()
	for _, r := range batch {
		like = append(slices.Clip(like), r.draft.nodes...)
	}
	cluster.Apart(func() {
		addNodes(cluster, like, luck)
		for some := range slices.Chunk(batch, atOnce) {
			rollOut(cluster, some, orders, luck)
		}
		after = cluster.Snapshot()
	})
	edited, synced := map[model.Key]*model.Budget{}, budgetSyncer(after.Pods)
	for _, r := range passed(batch) {
		for _, edit := range r.draft.objects {
			edit.applyTo(after)
		}
		if r.draft.scaled != nil {
			r.draft.scaled.raiseAutoscaler(after)
		}
		for _, budget := range r.draft.budgets {
			if r.draft.staleStatus {
				budget = synced(budget)
			}
			edited[model.Key{Namespace: budget.Namespace, Name: budget.Name}] = budget
		}
	}
	after.Budgets = slices.AppendSeq(slices.DeleteFunc(slices.Clone(after.Budgets), func(b *model.Budget) bool {
		return edited[model.Key{Namespace: b.Namespace, Name: b.Name}] != nil
	}), maps.Values(edited))
	return after
}
