package model

import (
	"fmt"
	"slices"
	"strings"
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

	kind  *Kind
	cause string
}

// Unread is the gap that a kind leaves. The cause is a clause, such as "the dump has no pdb".
func (k *Kind) Unread(cause, supply string) Gap {
	return Gap{
		Code: k.Resource, Subject: fmt.Sprintf("%s (%s)", k.Loss, k.Resource), Lack: cause + ", so nothing is known of " + k.Loss,
		Supply: supply, Stops: k.Stops, kind: k, cause: cause,
	}
}

// Sentence says what is missing, and what to supply.
func (g Gap) Sentence() string {
	return g.Lack + ". " + g.Supply
}

// Sentences has those of the gaps that stop a gate, once each. Kinds that were not read for the same reason share one.
func Sentences(gaps []Gap, failOn ...string) (sentences []string) {
	var merged []Gap
	for _, gap := range gaps {
		if !gap.Blocks(failOn...) {
			continue
		}
		i := slices.IndexFunc(merged, func(earlier Gap) bool {
			return gap.kind != nil && earlier.kind != nil && strings.HasPrefix(earlier.cause, strings.TrimSuffix(gap.cause, gap.Code))
		})
		if i < 0 {
			merged = append(merged, gap)
		} else if !strings.Contains(merged[i].cause, gap.Code) {
			merged[i].cause += ", " + gap.Code
			merged[i].Lack = merged[i].cause
		}
	}
	for _, gap := range merged {
		if !slices.Contains(sentences, gap.Sentence()) {
			sentences = append(sentences, gap.Sentence())
		}
	}
	return sentences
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

// CanForecastWithout says whether a resource that was not read is one that bears only on some forecasts, and not on this cluster's.
func (s *Snapshot) CanForecastWithout(resource string) bool {
	return slices.ContainsFunc(s.Gaps, func(g Gap) bool {
		return g.Code == resource && g.kind != nil && g.kind.Use != ForFindings && g.kind.Bears != nil && !g.kind.Bears(s)
	})
}

// Read says whether the snapshot has every object of a resource, as far as its Scope goes.
func (s *Snapshot) Read(resource string) bool {
	return !slices.ContainsFunc(s.Gaps, func(g Gap) bool { return g.Code == resource })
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
