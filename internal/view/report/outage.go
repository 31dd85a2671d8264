package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Outage is what the zones that are down have taken from the chosen workloads.
type Outage struct {
	Zones []DownZone `json:"zones"`
	// Workloads lack Pods, each of which is in Back or in one of Stuck. InOutage names the workloads at that level.
	Workloads int       `json:"workloads"`
	Pods      int       `json:"pods"`
	InOutage  []Subject `json:"inOutage"`
	Back      Back      `json:"comingBack"`
	CutOff    []CutOff  `json:"cutOff"`
	// Stuck has first what to deal with first.
	Stuck []Stuck `json:"stuck"`
}

// DownZone has no node up.
type DownZone struct {
	Name     string    `json:"name"`
	Since    time.Time `json:"since,omitzero"`
	Cordoned int       `json:"cordoned"`
	NotReady int       `json:"notReady"`
}

// Subject names a workload.
type Subject struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
}

// Back is the pods that need no help.
type Back struct {
	// The last of Pods is made WithinSeconds of its node going silent, which is at By if that is known.
	Pods          int       `json:"pods"`
	WithinSeconds int       `json:"withinSeconds"`
	By            time.Time `json:"by,omitzero"`
	// Starting pods have a node already.
	Starting int `json:"starting"`
}

// Stuck is the pods that one cause holds up.
type Stuck struct {
	Obstacle catalog.Obstacle `json:"obstacle"`
	Sentence string           `json:"sentence"`
	Step     string           `json:"step"`
	Pods     int              `json:"pods"`
	// Workloads is set for a cluster, the worst first. Terminating names the pods of one workload that are.
	Workloads   []Subject `json:"workloads,omitempty"`
	Terminating []string  `json:"terminating,omitempty"`
}

// CutOff is the workloads that cannot work without one lost need, whatever pods they have.
type CutOff struct {
	Need      string    `json:"need"`
	Workloads []Subject `json:"workloads"`
}

// Missing is what becomes of the pods that one workload lacks.
type Missing struct {
	Back  Back    `json:"comingBack"`
	Stuck []Stuck `json:"stuck"`
}

// Outage is nil unless a zone is down.
func (s *Selection) Outage() *Outage {
	down := outage.Down(s.Snapshot, s.Result)
	if len(down) == 0 {
		return nil
	}
	played, o := s.Play(), &Outage{InOutage: []Subject{}, CutOff: []CutOff{}, Stuck: []Stuck{}}
	for _, zone := range down {
		o.Zones = append(o.Zones, DownZone{zone.Name, zone.Since, zone.Cordoned, zone.NotReady})
	}
	var hit []*outage.Workload
	cutOff := map[string][]Subject{}
	for _, chosen := range s.Result.Workloads {
		for _, need := range played.CutOffBy[chosen.Workload] {
			cutOff[need.String()] = append(cutOff[need.String()], Subject{chosen.Namespace, chosen.Name, chosen.Type})
		}
		if w := played.Find(chosen.Workload); w != nil && w.OfZone {
			hit, o.Workloads, o.Pods = append(hit, w), o.Workloads+1, o.Pods+w.Lacks()
			if o.Back.add(w); w.Level == catalog.LevelOutage {
				o.InOutage = append(o.InOutage, subjectOf(w))
			}
		}
	}
	for _, need := range slices.Sorted(maps.Keys(cutOff)) {
		o.CutOff = append(o.CutOff, CutOff{need, cutOff[need]})
	}
	for _, root := range outage.Roots(hit) {
		stuck := Stuck{Obstacle: root.Code, Sentence: root.Sentence, Step: root.Step, Pods: root.Pods}
		for _, w := range root.Workloads {
			stuck.Workloads = append(stuck.Workloads, subjectOf(w))
		}
		o.Stuck = append(o.Stuck, stuck)
	}
	return o
}

func newMissing(w *outage.Workload) *Missing {
	if w == nil {
		return nil
	}
	m := &Missing{Stuck: []Stuck{}}
	m.Back.add(w)
	for _, stuck := range w.Stuck {
		m.Stuck = append(m.Stuck, Stuck{
			Obstacle: stuck.Code, Sentence: stuck.Sentence, Step: stuck.Step, Pods: stuck.Pods, Terminating: slices.Sorted(slices.Values(stuck.Terminating)),
		})
	}
	return m
}

func subjectOf(w *outage.Workload) Subject {
	return Subject{w.Namespace, w.Name, w.Type}
}

func (b *Back) add(w *outage.Workload) {
	b.Pods, b.Starting, b.WithinSeconds = b.Pods+w.Returning, b.Starting+w.Starting, max(b.WithinSeconds, int(w.Within.Seconds()))
	if w.By.After(b.By) {
		b.By = w.By
	}
}

// Headline says which zone is down, and since when.
func (z DownZone) Headline() string {
	if z.Since.IsZero() {
		return terminal.Zone(z.Name) + " is down"
	}
	return terminal.Zone(z.Name) + " has been down since " + z.Since.Format("15:04 UTC on 2 January")
}

// Nodes says how its nodes stand.
func (z DownZone) Nodes() string {
	var states []string
	if z.NotReady > 0 {
		states = append(states, terminal.Count(z.NotReady, "node")+" not ready")
	}
	if z.Cordoned > 0 {
		states = append(states, terminal.Count(z.Cordoned, "node")+" cordoned")
	}
	return cmp.Or(strings.Join(states, ", "), "it has no node")
}

// Took is a sentence.
func (o *Outage) Took() string {
	if o.Pods == 0 {
		return "No workload listed here lacks a pod for it."
	}
	took := fmt.Sprintf("%s missing from %s", terminal.Count(o.Pods, "pod"), terminal.Count(o.Workloads, "workload"))
	if len(o.InOutage) == 0 {
		return took + ", and none is in outage."
	}
	return fmt.Sprintf("%s, with %d in outage: %s.", took, len(o.InOutage), names(o.InOutage))
}

// Sentence names the need once.
func (c CutOff) Sentence() string {
	return fmt.Sprintf("%s, for want of %s.", names(c.Workloads), c.Need)
}

// When says how many pods come back, and when.
func (b Back) When() string {
	var parts []string
	switch pods := terminal.Count(b.Pods, "pod"); {
	case b.Pods == 0:
	case !b.By.IsZero():
		parts = append(parts, pods+" to be replaced by "+b.By.Add(time.Minute-1).Format("15:04 UTC"))
	case b.WithinSeconds > 0:
		parts = append(parts, fmt.Sprintf("%s to be replaced within %.0f min of the loss", pods, math.Ceil(float64(b.WithinSeconds)/60)))
	default:
		parts = append(parts, pods+" about to get a node")
	}
	if b.Starting > 0 {
		parts = append(parts, terminal.Count(b.Starting, "pod")+" starting on nodes that are up")
	}
	return cmp.Or(strings.Join(parts, ", and "), "Nothing by itself") + "."
}

// Who counts the pods, and names them or their workloads.
func (s Stuck) Who() string {
	switch pods := terminal.Count(s.Pods, "pod"); {
	case len(s.Workloads) > 0:
		return pods + " of " + names(s.Workloads)
	case len(s.Terminating) > 0:
		return fmt.Sprintf("%s, with %s stuck Terminating", pods, terminal.Some(s.Terminating))
	default:
		return pods
	}
}

// Subject names it.
func (w Workload) Subject() Subject {
	return Subject{w.Namespace, w.Name, w.Type}
}

func names(subjects []Subject) string {
	list := make([]string, len(subjects))
	for i, s := range subjects {
		list[i] = s.Namespace + "/" + s.Name
	}
	return terminal.Some(list)
}

func (o *Outage) write(page *terminal.Page) {
	for _, zone := range o.Zones {
		page.Linef(terminal.Bad, "%s: %s.", zone.Headline(), zone.Nodes())
	}
	page.Prose("  It took:     ", o.Took())
	for _, cutOff := range o.CutOff {
		page.Prose("  Cut off:     ", cutOff.Sentence())
	}
	if o.Pods > 0 {
		page.Prose("  Coming back: ", o.Back.When())
	}
	for i, stuck := range o.Stuck {
		page.Gap()
		page.Prose("  Stuck:       ", fmt.Sprintf("%s (%s). %s", stuck.Who(), stuck.Obstacle, stuck.Sentence))
		if i == 0 {
			page.Prose("  Do first:    ", stuck.Step)
		} else {
			page.Prose("  Then:        ", stuck.Step)
		}
	}
	page.Gap()
}

func (m *Missing) write(page *terminal.Page) {
	page.Headingf("The pods that it lacks")
	if m.Back != (Back{}) {
		page.Prose("  Coming back: ", m.Back.When())
	}
	for _, stuck := range m.Stuck {
		page.Prose("  Stuck: ", fmt.Sprintf("%s (%s). %s", stuck.Who(), stuck.Obstacle, stuck.Sentence))
		page.Prose("  Do:    ", stuck.Step)
	}
}
