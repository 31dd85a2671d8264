// Package gate has what whatif, check and lint share when they pass or fail. Faults go in, with
// those of an earlier run if there is one; what is new, known and mended comes out.
package gate

import (
	"cmp"
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Outage is the condition of a workload that does not work now, which hides what a loss would take from it.
const Outage = string(catalog.LevelOutage)

// Key says which fault is meant. It names no pod, node or line, so that it outlasts them.
type Key struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Type      string `json:"type"`
	// Condition is mostly a value of --fail-on.
	Condition string `json:"condition"`
	// Zone is the one that is lost, or how the lost nodes were chosen.
	Zone string `json:"zone,omitempty"`
	// Detail tells apart the faults of one condition, by a topology key or a manifest's field.
	Detail string `json:"detail,omitempty"`
}

// Fault is a condition that a workload meets, or may. Users commit these, so no field may change its meaning.
type Fault struct {
	Key
	// Doubt says that it cannot be told whether the condition is met.
	Doubt bool `json:"doubt,omitempty"`
	// Impact and then Severity say how bad it is. Each condition has its own measure of severity, and more is worse.
	Impact   catalog.Impact `json:"impact,omitempty"`
	Severity int            `json:"severity,omitempty"`
	// AtWorst is the severity in the worst order of events, and Contested says that the order matters.
	AtWorst   int  `json:"atWorst,omitempty"`
	Contested bool `json:"contested,omitempty"`
	// Reasons are why the condition is met, where a new one makes it worse.
	Reasons []string `json:"reasons,omitempty"`
	// Worse says that the baseline has it in a milder form.
	Worse bool `json:"worse,omitempty"`

	// LacksEvidence marks a doubt that rests on something which was not read. No baseline covers it.
	LacksEvidence bool `json:"-"`
	// Known says that the baseline covers it.
	Known bool `json:"-"`
}

// KeyOf is the key of a condition that no zone bears on.
func KeyOf(w model.Workload, condition string) Key {
	return Key{Namespace: w.Namespace, Name: w.Name, Type: w.Type, Condition: condition}
}

// Workload is the one that has the fault. For lint it may be any object.
func (k Key) Workload() model.Workload {
	return model.Workload{Namespace: k.Namespace, Name: k.Name, Type: k.Type}
}

// Label names the workload briefly. Bare pods and Jobs have only a type.
func (k Key) Label() string {
	return fmt.Sprintf("%s/%s", k.Namespace, cmp.Or(k.Name, k.Type+"s"))
}

func (k Key) compare(other Key) int {
	return cmp.Or(k.Workload().Compare(other.Workload()),
		cmp.Compare(k.Condition, other.Condition), cmp.Compare(k.Zone, other.Zone), cmp.Compare(k.Detail, other.Detail))
}

// covers says whether a later fault with the same key is no worse. It holds the usual ending
// against the earlier worst, so that the luck of a race for room does not count as a change.
func (f *Fault) covers(later *Fault) bool {
	switch {
	case later.LacksEvidence, f.Doubt && !later.Doubt && (!f.Contested || !later.Contested):
		return false
	case later.Impact != f.Impact:
		return later.Impact.Compare(f.Impact) > 0
	}
	return later.Severity <= max(f.Severity, f.AtWorst) && sets.New(f.Reasons...).HasAll(later.Reasons...)
}
