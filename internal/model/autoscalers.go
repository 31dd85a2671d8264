package model

import "strings"

// Autoscalers finds the HorizontalPodAutoscaler of a workload.
type Autoscalers map[Workload]*Autoscaler

// NewAutoscalers indexes those of a snapshot.
func NewAutoscalers(snapshot *Snapshot) Autoscalers {
	index := Autoscalers{}
	for _, a := range snapshot.Autoscalers {
		target := Workload{Namespace: a.Namespace, Name: a.TargetName, Type: strings.ToLower(a.TargetKind)}
		if other := index[target]; other == nil || a.Name < other.Name {
			index[target] = a
		}
	}
	return index
}

// Of returns nil for a workload that has none.
func (index Autoscalers) Of(w Workload) *Autoscaler {
	w.Type = strings.ToLower(w.Type)
	return index[w]
}
