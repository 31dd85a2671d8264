package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Outcome is the answer of a check.
type Outcome string

// The outcomes. A failure outranks a doubt.
const (
	Clean   Outcome = "clean"
	Failed  Outcome = "failed"
	Unknown Outcome = "unknown"
)

// Criteria say what fails a check.
type Criteria struct {
	Tolerance workloads.Tolerance
	Findings  []*catalog.Finding
	// Level, if set, fails a workload that is at it or worse.
	Level catalog.Level
	// EachMustCount doubts a workload with nothing to check, as suits one that was asked for by name.
	EachMustCount bool
	SkipMuted     bool
	// Baseline, if not nil, has the faults that fail nothing. Filter tells which of those are of chosen workloads.
	Baseline *gate.Baseline
	Filter   Filter

	budgetsUnread bool
}

// failOn names the findings and the level, as Gap.Blocks takes them.
func (c Criteria) failOn() []string {
	names := []string{string(c.Level)}
	for _, finding := range c.Findings {
		names = append(names, finding.Name)
	}
	return names
}

// readsZones says whether a chosen finding or level goes by the zones of the pods.
func (c Criteria) readsZones() bool {
	return c.Level == catalog.LevelRisk || slices.ContainsFunc(c.Findings, func(f *catalog.Finding) bool { return f.OfZones })
}

// Check is the result of holding workloads against Criteria.
type Check struct {
	Outcome Outcome `json:"outcome"`
	// Checked workloads have a constraint, or were searched for findings. Skipped ones are the rest.
	Checked  int       `json:"checked"`
	Skipped  int       `json:"skipped"`
	Failures []Problem `json:"failures"`
	Doubts   []Problem `json:"doubts"`
	// Notes name the workloads in outage or at risk that the criteria let pass.
	Notes []Problem `json:"notes"`
	// NotChecked says why the level may be too low for a workload that cannot be replaced.
	NotChecked []string `json:"notChecked,omitempty"`
	gate.Report
}

// Problem is one failure or doubt. It names no workload if it concerns the whole check.
type Problem struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	Type      string `json:"type,omitempty"`
	Message   string `json:"message"`
	// Level is the workload's, and Cause that of the skew which the problem is about.
	Level catalog.Level     `json:"level,omitempty"`
	Cause catalog.SkewCause `json:"cause,omitempty"`

	fault *gate.Fault
}

func problemf(w *spread.Workload, format string, args ...any) Problem {
	return Problem{Namespace: w.Namespace, Name: w.Name, Type: w.Type, Message: fmt.Sprintf(format, args...), Level: w.Level}
}

// NewCheck is Clean only if something was measured and nothing is in doubt.
func NewCheck(s *Selection, criteria Criteria) Check {
	c := Check{Outcome: Clean, Failures: []Problem{}, Doubts: []Problem{}, Notes: []Problem{}}
	gaps := s.gaps()
	for _, sentence := range model.Sentences(gaps, criteria.failOn()...) {
		c.Doubts = append(c.Doubts, Problem{Message: sentence})
	}
	if criteria.Level == catalog.LevelRisk {
		c.NotChecked = model.Sentences(slices.DeleteFunc(slices.Clone(gaps), func(g model.Gap) bool { return g.Blocks(criteria.failOn()...) }), catalog.CannotBeReplaced.Name)
	}
	for _, gap := range gaps {
		// Every workload seems to lack a budget when none was read.
		criteria.budgetsUnread = criteria.budgetsUnread || slices.Contains(gap.Stops, catalog.PDBMissing.Name)
	}
	for _, name := range s.Unmatched {
		c.Doubts = append(c.Doubts, Problem{Message: fmt.Sprintf("no workload with pods is named %q", name)})
	}
	for _, w := range s.Result.Workloads {
		failures := len(c.Failures)
		c.hold(w, criteria)
		if len(c.Failures) == failures && len(w.Pods) > 0 && w.Level.Rank() <= catalog.LevelRisk.Rank() && (!w.Muted || !criteria.SkipMuted) {
			c.Notes = append(c.Notes, levelProblem(w))
		}
	}
	c.compare(s, criteria)
	for _, problems := range [][]Problem{c.Failures, c.Doubts, c.Notes} {
		slices.SortStableFunc(problems, func(a, b Problem) int { return a.Level.Rank() - b.Level.Rank() })
	}
	if c.Checked == 0 && len(c.Doubts) == 0 {
		message := "no workload matched"
		if c.Skipped > 0 {
			message = "every workload was skipped, for having no spread constraint or for being muted"
		}
		c.Doubts = append(c.Doubts, Problem{Message: message})
	}
	if len(c.Failures) > 0 {
		c.Outcome = Failed
	} else if len(c.Doubts) > 0 {
		c.Outcome = Unknown
	}
	return c
}

// gaps lists what was not read, and bears on the findings of the chosen workloads.
func (s *Selection) gaps() []model.Gap {
	chosen := model.Snapshot{Gaps: s.Snapshot.Gaps}
	for _, w := range s.Result.Workloads {
		chosen.Pods, chosen.Budgets = append(chosen.Pods, w.Pods...), append(chosen.Budgets, w.TightestBudgets...)
	}
	return append(chosen.GapsFor(model.ForFindings), admission.New(s.Snapshot).NotChecked()...)
}

func levelProblem(w *spread.Workload) Problem {
	row := NewWorkload(w)
	reasons := remarks(row)
	if row.Cause != "" {
		reasons = append([]string{string(row.Cause)}, reasons...)
	}
	problem := problemf(w, "its level is %s: %s", w.Level, strings.Join(reasons, ", "))
	problem.Cause = row.Cause
	return problem.atItsLevel(w)
}

func (c *Check) hold(w *spread.Workload, criteria Criteria) {
	muted := w.Muted && criteria.SkipMuted
	if len(w.Pods) == 0 && !muted && criteria.Level == "" {
		c.Doubts = append(c.Doubts, problemf(w, "it wants pods and has none").atItsLevel(w))
		return
	}
	if muted || len(w.Constraints)+len(criteria.Findings) == 0 && criteria.Level == "" {
		c.Skipped++
		if criteria.EachMustCount && !muted {
			c.Doubts = append(c.Doubts, problemf(w, "it has no spread constraint, and no finding was chosen"))
		}
		return
	}
	c.Checked++
	if criteria.Level != "" && w.Level.Rank() <= criteria.Level.Rank() {
		c.Failures = append(c.Failures, levelProblem(w))
	}
	for _, s := range w.Constraints {
		if !s.Measured {
			c.Doubts = append(c.Doubts, problemf(w, "its constraint on %s counts nothing", s.TopologyKey).as(countsNothing, s.TopologyKey, 0))
		}
	}
	for _, s := range w.Drifted() {
		if tolerated := criteria.Tolerance.Of(s.Pods); s.Excess() > tolerated {
			failure := problemf(w, "skew %d on %s is above maxSkew %d", s.Skew, s.TopologyKey, s.MaxSkew)
			if tolerated > 0 {
				failure.Message += fmt.Sprintf(" plus a tolerance of %d", tolerated)
			}
			failure.Message, failure.Cause = failure.Message+" ("+string(s.Cause)+")", s.Cause
			c.Failures = append(c.Failures, failure.as(aboveMaxSkew, s.TopologyKey, s.Excess()))
		}
	}
	measured := !slices.ContainsFunc(w.Constraints, func(s *spread.Standing) bool { return !s.Measured })
	for _, finding := range w.Findings {
		if finding == catalog.PDBMissing && criteria.budgetsUnread {
			continue
		}
		if slices.Contains(criteria.Findings, finding) && (!criteria.SkipMuted || !w.Mutes(finding)) {
			c.Failures = append(c.Failures, problemf(w, "%s: %s", finding.Name, finding.Summary).as(finding.Name, "", 0))
		} else if measured && finding.Uncounted {
			c.Doubts = append(c.Doubts, problemf(w, "its skew leaves out some of its pods (%s)", finding.Name).as(finding.Name, "", 0))
		}
	}
	if w.InNoZone > 0 && criteria.readsZones() {
		c.Doubts = append(c.Doubts, problemf(w, "it has %s on nodes in no known zone; label those, or name another label with --zone-label",
			terminal.Count(w.InNoZone, "pod")))
	}
	if w.MinimumInvalid && criteria.Level != "" {
		c.Doubts = append(c.Doubts, problemf(w, "its level rests on a minimum that cannot be read: %s", strings.Join(w.InvalidAnnotations, " ")))
	}
	if why := workloads.Unsettled(w); why != "" {
		c.Doubts = append(c.Doubts, problemf(w, "%s", why).as(unsettled, rollingOut(w), w.Unscheduled+w.OnMissingNodes+max(w.Unmade(), 0)))
	}
}

// Text lists the problems, and ends with the outcome.
func (c Check) Text(style Style) string {
	page := terminal.Page{Color: style.Color}
	list := func(problems []Problem, word string, tone terminal.Tone) {
		for _, p := range problems {
			if p.fault != nil && p.fault.Worse {
				p.Message += "; that is worse than in the baseline"
			}
			if p.Type == "" {
				page.Linef(tone, "%s %s", word, p.Message)
			} else {
				page.Linef(tone, "%s %s in %s: %s", word, workloads.Name(p.Type, p.Name), p.Namespace, p.Message)
			}
		}
	}
	list(c.Failures, "FAIL   ", terminal.Bad)
	list(c.Doubts, "UNKNOWN", terminal.Warn)

	list(c.Notes, "NOTE   ", terminal.Warn)
	for _, sentence := range c.NotChecked {
		page.Linef(terminal.Warn, "Not checked: whether new pods would be admitted. %s", sentence)
	}
	scope := terminal.Count(c.Checked, "workload") + " checked"
	if c.Skipped > 0 {
		scope += fmt.Sprintf(", %d skipped", c.Skipped)
	}
	if len(c.Notes) > 0 {
		scope += fmt.Sprintf("; %d in outage or at risk, on which --fail-on risk would fail", len(c.Notes))
	}
	switch c.Outcome {
	case Clean:
		page.Linef(terminal.Good, "Clean: %s.", scope)
	case Failed:
		page.Linef(terminal.Bold, "Failed: %s; %s.", terminal.Count(len(c.Failures), "problem"), scope)
	case Unknown:
		page.Linef(terminal.Bold, "Could not tell: %s.", scope)
	}
	c.Since.Write(&page)
	return page.String()
}
