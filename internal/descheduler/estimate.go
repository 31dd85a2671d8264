package descheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Estimate is what the policy would take. It is zero when no workload passed.
type Estimate struct {
	// Evictions is the number that was played. It is above MinMoves when replacements land where they came from.
	Evictions int `json:"evictions"`
	MinMoves  int `json:"minMoves"`
	// Cap is the policy's maxNoOfPodsToEvictPerNamespace.
	Cap int `json:"cap"`
	// FewestPasses holds if replacements are ready at once, and MostPasses if each
	// pass can spend a budget only once.
	FewestPasses int `json:"fewestPasses"`
	MostPasses   int `json:"mostPasses"`
}

func podsByNamespace(snapshot *model.Snapshot) map[string]int {
	pods := map[string]int{}
	for _, pod := range snapshot.Pods {
		if pod.Live() {
			pods[pod.Namespace()]++
		}
	}
	return pods
}

func divideUp(a, b int) int {
	return (a + b - 1) / b
}

// capFor rounds so as to stay between the bounds, and is never 0.
func capFor(pods, percent int) int {
	return max(pods*percent/100, divideUp(pods*MinCapPercent, 100))
}

func (a *Advice) estimate(chosen []*rebalance.Workload, pods map[string]int, capPercent int) {
	e := &a.Estimate
	byNamespace := map[string]int{}
	byBudget := map[*model.Budget]int{}
	counted := map[rebalance.ConstraintID]bool{}
	for _, w := range chosen {
		// A policy has one cap for all its namespaces, so the smallest sets it.
		if limit := capFor(pods[w.Namespace], capPercent); e.Cap == 0 || limit < e.Cap {
			e.Cap = limit
		}
		// Workloads that share a constraint share its moves.
		if id := rebalance.IDOf(w.Namespace, w.Drifted[0]); !counted[id] {
			counted[id] = true
			e.MinMoves += w.MinMoves
			e.Evictions += w.Evictions
			byNamespace[w.Namespace] += w.Evictions
			for _, budget := range w.Subject.Budgets {
				byBudget[budget] += w.Evictions
			}
		}
	}
	var slowed []string
	for _, namespace := range slices.Sorted(maps.Keys(byNamespace)) {
		e.FewestPasses = max(e.FewestPasses, divideUp(byNamespace[namespace], e.Cap))
		if e.Cap*100 < pods[namespace]*MinCapPercent {
			slowed = append(slowed, namespace)
		}
	}
	e.MostPasses = e.FewestPasses
	for budget, moves := range byBudget {
		e.MostPasses = max(e.MostPasses, divideUp(moves, budget.Allowed))
	}
	if len(slowed) > 0 {
		a.Warnings = append(a.Warnings, fmt.Sprintf(
			"A policy has one cap, and the smallest namespace sets it at %d: under %d%% of the pods in %s. Plan those apart, with -n, to go faster.",
			e.Cap, MinCapPercent, terminal.Some(slowed)))
	}
}
