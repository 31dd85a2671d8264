package model

import (
	"fmt"
	"slices"
)

// Gap is something that an answer may rest on, and that was not read.
type Gap struct {
	// Code names it for a script. For a kind it is the resource.
	Code string
	// Subject names it in a list, Lack says in a clause what is missing and why, and Supply is the sentence on how to mend that.
	Subject, Lack, Supply string
	// Stops is as in Kind. StopsAll marks a dump that is not whole.
	Stops    []string
	StopsAll bool

	kind *Kind
}

// Unread is the gap that a kind leaves. The cause is a clause, such as "the dump has no pdb".
func (k *Kind) Unread(cause, supply string) Gap {
	return Gap{
		Code: k.Resource, Subject: fmt.Sprintf("%s (%s)", k.Loss, k.Resource), Lack: cause + ", so nothing is known of " + k.Loss,
		Supply: supply, Stops: k.Stops, kind: k,
	}
}

// Sentence says what is missing, and what to supply.
func (g Gap) Sentence() string {
	return g.Lack + ". " + g.Supply
}

// Blocks says whether a gate on any of these values of --fail-on cannot pass.
func (g Gap) Blocks(failOn ...string) bool {
	return g.StopsAll || slices.ContainsFunc(failOn, func(name string) bool { return slices.Contains(g.Stops, name) })
}

// GapsFor lists the gaps that bear on one use of this cluster.
func (s *Snapshot) GapsFor(use Use) []Gap {
	return slices.DeleteFunc(slices.Clone(s.Gaps), func(g Gap) bool {
		return g.kind != nil && (g.kind.Use != ForAll && g.kind.Use != use || g.kind.Bears != nil && !g.kind.Bears(s))
	})
}

// CanForecastWithout says whether a resource that was not read is one that only a forecast uses, and this cluster's does not.
func (s *Snapshot) CanForecastWithout(resource string) bool {
	return slices.ContainsFunc(s.Gaps, func(g Gap) bool {
		return g.Code == resource && g.kind != nil && g.kind.Use == ForForecast && g.kind.Bears != nil && !g.kind.Bears(s)
	})
}

// HasSystemClasses says whether the PriorityClasses that every cluster has are among those that were read.
func (s *Snapshot) HasSystemClasses() bool {
	for name := range systemPriorities {
		if s.PriorityClasses[name] == nil {
			return false
		}
	}
	return true
}
