package survival

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// What is not needed for a right answer is done only while the trials so far have played fewer than podsToPlay.
const (
	podsToPlay = 300_000
	// fewestPods is what a small cluster counts as, since it is played in more orders.
	fewestPods = 1_000
	// mostRounds bounds the attempts at any one workload.
	mostRounds = 12
	// The rollouts must fall well in so many ways, so that luck is not taken for a fix. A small cluster, where luck matters most, gets more.
	usualConfirmations, mostConfirmations, podsToConfirm = 8, 24, 6_000
)

type search struct {
	Input
	evaluator *fix.Evaluator
	advisor   *remedy.Advisor
	// today is each zone's loss with no change.
	today    []*forecast.Outcome
	subjects []*subject
	byName   map[model.Workload]*subject
	supply   *supply

	trials, confirmations int
	// anything allows every change. barred says that some was not allowed, and withdrawn that one was tried in vain.
	anything, barred, withdrawn bool
}

// subject is a workload that may be changed: one that was chosen, or that a chosen one depends on.
type subject struct {
	*spread.Workload
	chosen bool
	// roots are the workloads whose loss was seen to harm it.
	roots []*subject

	// edits are accepted, and have passed with that result. Of the rest, those that are trying are in the next trial.
	edits  edits
	result *fix.Result
	trying *edits
	// fates are what each zone's loss does with the accepted edits. They sum to harm and lostPods.
	fates    []*forecast.Workload
	harm     Harm
	lostPods int
	// before is today's harm. unchanged also has what trials showed with no edit of it, as when new nodes let its Pending pods run.
	before, unchanged Harm

	// tried has the sentences of its attempts. objection is to the last that met one.
	tried     map[string]bool
	objection fix.Objection
	// piledUp says that some attempt's rollout took all its pods to one zone.
	piledUp bool
	// surgeStalls says that with more replicas its rollouts would have no place for one more pod.
	surgeStalls bool
	// outages are the attempts that were refused only because their rollout would stop it.
	outages []string
	// blamed was objected to among others that were new, any of which may have done the harm.
	blamed *edits
}

func newSearch(in Input) *search {
	s := &search{
		Input: in, evaluator: fix.NewEvaluator(in.Snapshot, in.Options, in.Today), advisor: remedy.NewAdvisor(in.Snapshot, in.Options, in.Analysis),
		byName: map[model.Workload]*subject{}, supply: newSupply(in.Today),
	}
	s.confirmations = max(min(s.trialsLeft()/5, usualConfirmations), min(podsToConfirm/max(len(in.Snapshot.Pods), 1), mostConfirmations), 1)
	for _, loss := range s.evaluator.ZoneLosses() {
		s.today = append(s.today, s.evaluator.Today(loss))
	}
	for _, w := range in.Chosen {
		s.subject(w).chosen = true
	}
	s.findRoots()
	s.supply.add(s.shortages(&fix.Trial{Outcomes: s.today}))
	return s
}

func (s *search) subject(w *spread.Workload) *subject {
	return placement.Remember(s.byName, w.Workload, func() *subject {
		added := &subject{Workload: w, tried: map[string]bool{}}
		added.observe(s.today)
		added.before, s.subjects = added.harm, append(s.subjects, added)
		return added
	})
}

func (w *subject) in(outcomes []*forecast.Outcome) []*forecast.Workload {
	fates := make([]*forecast.Workload, len(outcomes))
	for i, outcome := range outcomes {
		fates[i] = outcome.Find(w.Workload.Workload)
	}
	return fates
}

func (w *subject) observe(outcomes []*forecast.Outcome) {
	w.fates = w.in(outcomes)
	if w.harm, w.lostPods = harmOf(w.fates); w.result == nil {
		w.unchanged |= w.harm
	}
}

func (s *search) trialsLeft() int {
	return podsToPlay/max(len(s.Snapshot.Pods), fewestPods) - s.trials
}

// settle tries edits until there is none left to try, and those that were accepted have held in several trials.
func (s *search) settle() {
	held, worst := 0, map[*subject]Harm{}
	for round := 0; ; {
		proposed := round < mostRounds && s.propose()
		if proposed {
			round++
		}
		if !proposed && (held >= s.confirmations || s.isIdle()) {
			break
		}
		trial, grew := s.provision()
		if proposed || grew {
			held = 0
			clear(worst)
		}
		if held++; !s.judge(trial) {
			held = 0
			clear(worst)
			continue
		}
		for _, w := range s.subjects {
			worst[w] |= w.harm
		}
	}
	for w, harm := range worst {
		w.harm = harm
	}
	// Edits that removed only some of a workload's obstacles, or did so only by luck, buy nothing.
	if idle := slices.DeleteFunc(slices.Clone(s.subjects), func(w *subject) bool { return w.result == nil || w.mended() != 0 }); len(idle) > 0 {
		for _, w := range idle {
			s.withdraw(w)
		}
		s.withdrawn = true
		s.settle()
	}
}

// retry gives the attempts that were refused or dropped another chance, since they were judged beside other nodes and edits.
func (s *search) retry() {
	if !s.withdrawn || s.trialsLeft() <= 0 {
		return
	}
	for _, w := range s.subjects {
		clear(w.tried)
	}
	if s.propose() {
		s.settle()
	}
}

// mended is the harm that a subject's edits remove. Where they place no pod, one that its rollout moves to a better zone is luck.
func (w *subject) mended() Harm {
	mended := w.unchanged.mendedIn(w.harm).own()
	if w.edits.placing == nil {
		mended &^= stops
	}
	return mended
}

// isIdle says that a trial would only repeat today.
func (s *search) isIdle() bool {
	return s.trials == 0 && len(s.supply.added) == 0
}

// play evaluates each subject's latest edits, but for those that are left out.
func (s *search) play(leftOut map[*subject]bool) *fix.Trial {
	var changes []fix.Change
	for _, w := range s.subjects {
		if all := w.latest().all(); len(all) > 0 && !leftOut[w] {
			changes = append(changes, fix.Change{Workload: w.Workload.Workload, Edits: all})
		}
	}
	if s.trials++; s.Progress != nil {
		s.Progress(s.trials, len(changes))
	}
	return s.evaluator.EvaluateTogether(s.supply.likes(), changes, s.trials)
}

func (w *subject) latest() edits {
	if w.trying != nil {
		return *w.trying
	}
	return w.edits
}

// judge accepts or withdraws each change of a trial. It says whether all were accepted, so that the trial's figures stand.
func (s *search) judge(trial *fix.Trial) (stands bool) {
	results, suspects := map[*subject]*fix.Result{}, 0
	for _, r := range trial.Results {
		w := s.byName[r.Workload]
		if results[w] = r; w.trying != nil && r.Objection.Code == fix.HarmsNeighbours {
			suspects++
		}
	}
	stands = true
	for _, w := range s.subjects {
		switch r := results[w]; {
		case r == nil:
			w.observe(trial.Outcomes)
		case w.trying == nil && suspects > 0:
			// It did no harm before the suspects came.
		case s.bears(w, r) && w.gainsIn(trial.Outcomes):
			w.edits, w.result, w.trying = w.latest(), r, nil
			w.observe(trial.Outcomes)
		default:
			if r.Objection.Code == fix.HarmsNeighbours && (suspects > 1 || w.trying == nil && r.Together && s.trialsLeft() > 0) {
				w.blamed = new(w.latest())
			}
			stands, s.withdrawn = false, true
			s.withdraw(w)
		}
	}
	s.findRoots()
	return stands
}

// gainsIn holds an attempt against the edits before it, and accepted edits against none.
func (w *subject) gainsIn(outcomes []*forecast.Outcome) bool {
	harm, lostPods := harmOf(w.in(outcomes))
	switch {
	case w.trying == nil:
		return harm.own() <= w.unchanged.own() && (w.edits.placing == nil || w.unchanged.mendedIn(harm)&stops != 0)
	case len(w.trying.loosening) == len(w.edits.loosening):
		return harm.own() < w.harm.own() && w.unchanged.mendedIn(harm)&stops != 0
	}
	// One of several obstacles may have gone.
	return harm.own() < w.harm.own() || harm.own() == w.harm.own() && lostPods < w.lostPods
}

func (s *search) withdraw(w *subject) {
	if w.trying == nil {
		w.edits, w.result = edits{}, nil
		w.observe(s.today)
	}
	w.trying = nil
}

// simplify drops each change that the workload does as well without, and then the nodes that only dropped ones needed.
func (s *search) simplify() {
	doubtful := map[*subject]bool{}
	for _, w := range s.subjects {
		// Nothing but its own edits spares a workload whose pods are all in one zone.
		allAtOnce := slices.ContainsFunc(w.in(s.today), (*forecast.Workload).LosesAllAtOnce)
		if w.result != nil && (!allAtOnce || w.harm&Down != 0) {
			doubtful[w] = true
		}
	}
	dropped := false
	if len(doubtful) > 0 {
		without := s.play(doubtful).Outcomes
		for w := range doubtful {
			if harm, _ := harmOf(w.in(without)); harm.mendedIn(w.harm).own() == 0 {
				s.withdraw(w)
				dropped, s.withdrawn = true, true
			}
		}
	}
	if s.withdrawn && len(s.supply.added) > 0 && s.trialsLeft() > 0 {
		s.supply, dropped = newSupply(s.Today), true
		s.supply.add(s.shortages(&fix.Trial{Outcomes: s.today}))
	}
	if dropped {
		s.settle()
	}
}
