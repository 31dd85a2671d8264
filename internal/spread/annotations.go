package spread

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Minimum is a declaration of the fewest ready pods with which something works.
type Minimum struct {
	// Pods is the minimum, and Among the live pods that count toward it.
	Pods  int
	Among []*model.Pod
	// Ready is how many of those are ready now.
	Ready int
	// FullestZone has most of the ready ones, and its loss would leave ReadyWithoutIt.
	FullestZone    string
	ReadyWithoutIt int
	// Declared is the annotation, as written.
	Declared string
	// Budget carries the annotation. It is nil when the workload does.
	Budget *model.Budget
	// Shrinks says that it is a share of the pods that exist, since it is not known how many are wanted.
	Shrinks bool
}

// newMinimum returns nil if the annotation is not valid. A majority or a percentage is of the wanted pods.
func (a *analysis) newMinimum(declared string, wanted headcount, among []*model.Pod) *Minimum {
	m := &Minimum{Among: among, Ready: countReady(among), Declared: declared}
	a.weighZones(m)
	pods, share, valid := readMinimum(declared, wanted.all)
	if !valid {
		return nil
	}
	m.Pods, m.Shrinks = pods, share && wanted.guessed
	return m
}

// readMinimum also says whether the minimum is a share of the wanted pods.
func readMinimum(declared string, wanted int) (pods int, share, valid bool) {
	text := strings.ToLower(strings.TrimSpace(declared))
	if text == "majority" {
		return wanted/2 + 1, true, true
	}
	text, percent := strings.CutSuffix(text, "%")
	amount, err := strconv.Atoi(strings.TrimSpace(text))
	if percent {
		return (wanted*amount + 99) / 100, true, err == nil && amount >= 0 && amount <= 100
	}
	return amount, false, err == nil && amount >= 0
}

// Of is what the minimum would be if so many pods were wanted.
func (m *Minimum) Of(wanted int) int {
	pods, _, _ := readMinimum(m.Declared, wanted)
	return pods
}

func (w *workloadAnalysis) readMinimums() {
	note := func(m *Minimum, where, declared string) {
		if m != nil {
			w.Minimums = append(w.Minimums, m)
		} else {
			w.MinimumInvalid = true
			w.invalidf("%s on %s is %q. Write majority, a number of pods, or a percentage.", catalog.MinReadyAnnotation, where, declared)
		}
	}
	if w.Owner != nil && w.Owner.MinReady != "" {
		note(w.newMinimum(w.Owner.MinReady, headcount{all: w.Replicas, guessed: !w.replicasKnown}, w.Pods), "the workload", w.Owner.MinReady)
	}
	for _, b := range w.coverage.declaring {
		note(w.minimumOf(b), "PDB "+b.Name, b.MinReady)
	}
}

// minimumOf is worked out once for all the workloads under a budget.
func (n *namespace) minimumOf(b *budget) *Minimum {
	if b.minimum != nil {
		return b.minimum
	}
	var among []*model.Pod
	for _, c := range judgedOnly(n.pods.Selected(b.Selector)) {
		among = append(among, c.live...)
	}
	if b.minimum = n.newMinimum(b.MinReady, n.wantedUnder(b.Selector), among); b.minimum != nil {
		b.minimum.Budget = b.Budget
	}
	return b.minimum
}

func (w *workloadAnalysis) noteStrayAnnotations() {
	if w.Owner == nil || w.Owner.Detail == nil {
		return
	}
	for _, key := range w.Owner.Detail.StrayAnnotations {
		w.MinimumInvalid = w.MinimumInvalid || key == catalog.MinReadyAnnotation
		w.NeedsInvalid = w.NeedsInvalid || key == catalog.NeedsAnnotation
		w.invalidf("%s is on the pod template, where it does nothing. Move it to the workload's own metadata.", key)
	}
}

func (w *workloadAnalysis) readMutes() {
	w.Muted = w.object.Muted
	w.readMute(w.object.Mute, "its namespace")
	if w.Owner != nil {
		w.Muted = w.Muted || w.Owner.Muted
		w.readMute(w.Owner.Mute, "the workload")
	}
}

func (w *workloadAnalysis) readMute(annotation, where string) {
	if annotation == "true" || annotation == "false" {
		return
	}
	for _, name := range mutedNames(annotation) {
		if i := slices.IndexFunc(everyFinding, func(f *catalog.Finding) bool { return f.Name == name }); i >= 0 {
			w.mutedFindings = append(w.mutedFindings, everyFinding[i])
		} else {
			w.invalidf("%s on %s names %q, which is no finding. Write true, or findings with commas between them.",
				catalog.MuteAnnotation, where, name)
		}
	}
}

func mutedNames(annotation string) []string {
	return strings.Fields(strings.ReplaceAll(annotation, ",", " "))
}

// findingsMutedBy is for a workload with no pod, whose annotations are not judged.
func findingsMutedBy(annotations ...string) []*catalog.Finding {
	names := mutedNames(strings.Join(annotations, ","))
	return slices.DeleteFunc(slices.Clone(everyFinding), func(f *catalog.Finding) bool { return !slices.Contains(names, f.Name) })
}

func (w *workloadAnalysis) invalidf(format string, args ...any) {
	w.InvalidAnnotations = append(w.InvalidAnnotations, fmt.Sprintf(format, args...))
}

// Mutes says whether the mute annotation covers a finding. What is muted is still measured and
// shown, but raises no alert and adds nothing to the level.
func (w *Workload) Mutes(finding *catalog.Finding) bool {
	return w.Muted || slices.Contains(w.mutedFindings, finding)
}
