// Package fixes presents the changes with which workloads survive any one zone. A survival.Plan
// goes in; JSON, text or the files of a kustomize Component come out.
package fixes

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/fix/survival"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Report is a plan for a script.
type Report struct {
	Before survival.Counts `json:"before"`
	After  After           `json:"after"`
	// Nodes are to be added first.
	Nodes   []survival.Nodes `json:"nodes"`
	Changes []Change         `json:"changes"`
	// Withheld counts the workloads whose change is unsafe, and was not allowed.
	Withheld   int          `json:"withheld"`
	Left       []Left       `json:"left"`
	NotChecked []NotChecked `json:"notChecked"`
	// NotCertain names those that After counts so.
	NotCertain      []Workload `json:"notCertain"`
	TooFewAtMinimum []TooFew   `json:"tooFewAtMinimum"`

	plan *survival.Plan
	gaps []model.Gap
}

// After has the price too.
type After struct {
	survival.Counts
	Pods  int `json:"pods"`
	Nodes int `json:"nodes"`
}

// Workload names one, and the other workloads that mending it saves.
type Workload struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Saves     []string `json:"saves,omitempty"`
}

// Change is a patch of one object, for the sake of a workload. One that has an autoscaler may get two.
type Change struct {
	Workload
	Mends    []string        `json:"mends"`
	Sentence string          `json:"sentence"`
	Patch    json.RawMessage `json:"patch"`
	Safety   string          `json:"safety"`
	// Release is the Helm release that the object belongs to. The Component has no patch for it.
	Release string `json:"release,omitempty"`

	of     *survival.Change
	object fix.ObjectPatch
}

// Left is survival.Left for a script.
type Left struct {
	Workload
	Conditions []string `json:"conditions"`
	Sentence   string   `json:"sentence"`
}

// TooFew is survival.TooFew for a script.
type TooFew struct {
	Workload
	Replicas int `json:"replicas"`
}

// NotChecked is model.Gap for a script.
type NotChecked struct {
	Code     string `json:"code"`
	Sentence string `json:"sentence"`
}

// New reports on a plan for the chosen workloads. The gaps are what bears on it and was not read.
func New(plan *survival.Plan, chosen *spread.Result, gaps []model.Gap) *Report {
	r := &Report{
		Before: plan.Before, After: After{Counts: plan.After, Nodes: plan.AddedNodes()}, Nodes: plan.Nodes, Withheld: len(plan.Withheld),
		Changes: []Change{}, Left: []Left{}, NotChecked: []NotChecked{}, NotCertain: []Workload{}, TooFewAtMinimum: []TooFew{},
		plan: plan, gaps: slices.Concat(zonesOut(chosen.Zones), gaps, outages(chosen.Workloads)),
	}
	for _, change := range plan.Changes {
		r.After.Pods += change.Pods
		for _, object := range change.ObjectPatches() {
			r.Changes = append(r.Changes, newChange(change, object))
		}
	}
	for _, left := range plan.Left {
		r.Left = append(r.Left, Left{newWorkload(left.Workload, left.Saves), conditions(left.Harm), left.Sentence})
	}
	for _, w := range plan.NotCertain {
		r.NotCertain = append(r.NotCertain, newWorkload(w, nil))
	}
	for _, w := range plan.TooFew {
		r.TooFewAtMinimum = append(r.TooFewAtMinimum, TooFew{newWorkload(w.Workload, nil), w.Replicas})
	}
	for _, gap := range r.gaps {
		r.NotChecked = append(r.NotChecked, NotChecked{gap.Code, gap.Sentence()})
	}
	return r
}

func newChange(from *survival.Change, object fix.ObjectPatch) Change {
	c := Change{
		Workload: newWorkload(from.Workload, from.Saves), Mends: conditions(from.Mends), Sentence: object.Sentence,
		Patch: object.Merge, Safety: "safe", Release: object.Keeper.Release, of: from, object: object,
	}
	if from.Unsafe {
		c.Safety = "unsafe"
	}
	if c.Release != "" {
		c.Sentence = fmt.Sprintf("In the values of the Helm release %s: %s", c.Release, c.Sentence)
	}
	if outage := from.Outage(); outage != "" {
		c.Sentence += " " + outage
	}
	return c
}

func newWorkload(w model.Workload, saves []model.Workload) Workload {
	named := Workload{Namespace: w.Namespace, Name: w.Name, Type: w.Type}
	for _, other := range saves {
		named.Saves = append(named.Saves, other.Namespace+"/"+other.Name)
	}
	return named
}

// conditions names harms as --fail-on does, the worst first.
func conditions(harm survival.Harm) []string {
	names := []string{}
	note := func(h survival.Harm, name catalog.Impact) {
		if harm&h != 0 {
			names = append(names, string(name))
		}
	}
	note(survival.Down|survival.CutOff, catalog.ImpactDown)
	note(survival.BelowMinimum, catalog.ImpactBelowMinimum)
	note(survival.LosesMajority, catalog.ImpactLosesMajority)
	note(survival.NotRecovered, catalog.NotRecovered)
	return names
}

const codeZonesOut = "out_already"

// zonesOut is the gap of the zones that are mostly down or drained. The plan is then for the loss of one more, at a far higher price.
func zonesOut(zones []spread.Zone) []model.Gap {
	var names []string
	for _, zone := range zones {
		if zone.Up <= zone.Cordoned+zone.NotReady {
			names = append(names, zone.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []model.Gap{{
		Code: codeZonesOut, Subject: "the cluster with " + terminal.Some(names) + " back",
		Lack: "Half or more of the nodes of " + terminal.Some(names) + " are out, so this is for the loss of another zone besides", Supply: "Ask again once they are back.",
	}}
}

// outages is the gap of the workloads that do not work now, of which a loss takes little or nothing.
func outages(chosen []*spread.Workload) []model.Gap {
	var names []string
	for _, w := range chosen {
		if w.Level == catalog.LevelOutage {
			names = append(names, w.Namespace+"/"+w.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []model.Gap{{
		Code: "in_outage", Subject: terminal.Some(names) + ", in outage now", Lack: "In outage now: " + terminal.Some(names), Supply: "Ask again once they work.",
	}}
}
