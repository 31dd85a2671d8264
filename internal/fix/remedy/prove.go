package remedy

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// attempt is a change that may mend something. Nothing of it is printed until it has passed.
type attempt struct {
	edits []fix.Edit
	// where says what to do with the patch. If it is empty, the change's own sentence does.
	where string
	// advice, if set, is said with this change in place of the general advice.
	advice string
}

// trial is the attempts at one problem, the mildest first.
type trial struct {
	attempts []attempt
	// mended reads from a result whether the problem is gone.
	mended    func(*fix.Result) bool
	scenarios []forecast.Scenario
}

// evaluator is made when advice first needs it, from an analysis of the whole snapshot.
func (a *Advisor) evaluator() *fix.Evaluator {
	if a.proofs == nil {
		a.Partial, a.options.Nodes = a.Partial || forecast.SeemsPartial(a.snapshot), nil
		today := forecast.New(a.snapshot, spread.Analyze(a.snapshot, a.options), forecast.Options{ImpactOnly: a.Partial})
		a.proofs, a.cluster = fix.NewEvaluator(a.snapshot, a.options, today), today.Cluster()
	}
	return a.proofs
}

// prove adds to a remedy the first of its attempts that passes and mends the problem, or else the objection to them.
func (c Case) prove(r Remedy) Remedy {
	if len(r.attempts) == 0 {
		return r
	}
	if c.PlaysNothing {
		r.Where = "A change is not tried here on so large a cluster. For one that was, run: " + c.command("explain")
		return r
	}
	// Only Karpenter's objection is given beside a change that passed, as it is why that one is soft.
	var objection, karpenters string
	for i, given := 0, len(r.attempts); i < len(r.attempts); i++ {
		tried := r.attempts[i]
		result := c.evaluator().Evaluate([]fix.Change{{Workload: c.Workload.Workload, Edits: tried.edits}}, r.scenarios...)[0]
		switch {
		case result.Passed() && r.mended(result):
			r.Advice = sentences(cmp.Or(tried.advice, r.Advice), karpenters, result.Outage(), c.doubt(result))
			r.Where, r.Change = cmp.Or(tried.where, result.Sentence()), result.Patch
			return r
		case result.Objection.Code == fix.KarpenterAddsNoNode && i < given:
			karpenters, r.attempts = result.Objection.Sentence, append(r.attempts, c.softened(tried))
		case result.Objection.Code == fix.LaterRolloutsMayStall && i < given:
			r.attempts = append(r.attempts, attempt{edits: append(slices.Clip(tried.edits), fix.NoSurge{}), advice: tried.advice})
		default:
			objection = cmp.Or(result.Objection.Sentence, objection)
		}
	}
	r.Where = sentences("No change is shown, as none that was tried is both safe and enough.", karpenters, objection)
	return r
}

// softened is the attempt with its hard zone constraints made soft.
func (c Case) softened(hard attempt) attempt {
	soft := attempt{slices.Clone(hard.edits), hard.where, "Make the constraint soft, with no minDomains, and mend it as shown."}
	for i, edit := range soft.edits {
		if e, ok := edit.(fix.EditConstraints); ok && e.Hard && (c.zones.NamedBy(e.TopologyKey) || slices.ContainsFunc(e.Keys, c.zones.NamedBy)) {
			e.WhenUnsatisfiable = corev1.ScheduleAnyway
			soft.edits[i] = e
		}
	}
	return soft
}

// doubt says what could not be told of a change that has passed.
func (c Case) doubt(result *fix.Result) string {
	switch {
	case result.Rollout == nil:
		return ""
	case result.Rollout.Doubt != "":
		return "Whether its new pods would run could not be told. " + result.Rollout.Doubt
	case c.Partial:
		return "The room on the nodes is not known here, so whether its new pods would fit could not be told."
	}
	return ""
}

func sentences(list ...string) string {
	return strings.Join(slices.DeleteFunc(list, func(s string) bool { return s == "" }), " ")
}
