package rebalance_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	seededCases = 48
	mostPasses  = 30
	// refusedPasses is how long the descheduler may try what plan keeps from it.
	refusedPasses = 6
)

// randomSite has a drifted workload, on nodes whose load differs by zone and by node.
func randomSite(seed int) site {
	dice := rand.New(rand.NewPCG(uint64(seed), 14))
	s := site{name: fmt.Sprint("seed-", seed), milliCPU: 50 * (1 + dice.IntN(4)), budget: strconv.Itoa(2 + dice.IntN(4))}
	least := 2 + dice.IntN(6)
	for slices.Max(s.pods[:])-slices.Min(s.pods[:]) < 2 {
		s.pods = [3]int{least + dice.IntN(6), least + dice.IntN(6), least + dice.IntN(6)}
	}
	// A drain leaves the zone with fewest pods nearly idle. After a restart, that zone has the most.
	idle := slices.Index(s.pods[:], slices.Min(s.pods[:]))
	if dice.IntN(3) == 0 {
		idle = slices.Index(s.pods[:], slices.Max(s.pods[:]))
	}
	for zone := range s.load {
		usual := 30 + dice.IntN(35)
		if zone == idle {
			usual = 5
		}
		s.load[zone] = []int{usual + dice.IntN(10), usual + dice.IntN(10)}
	}
	s.change = func(d *appsv1.Deployment) {
		constraints := &d.Spec.Template.Spec.TopologySpreadConstraints
		switch seed % 6 {
		case 0:
			(*constraints)[0].WhenUnsatisfiable = corev1.DoNotSchedule
		case 1:
			byHost := (*constraints)[0]
			byHost.TopologyKey, byHost.MaxSkew = corev1.LabelHostname, 2
			*constraints = append(*constraints, byHost)
		}
	}
	return s
}

// Run with -v, it prints the figures in docs/rebalancing.md.
func TestTheDeschedulerConvergesWhereverPlanSaysRebalance(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	var sites []site
	for seed := range seededCases {
		sites = append(sites, randomSite(seed))
	}
	build(t, cluster, sites...)
	bySite := verdicts(t, cluster, "-A")
	var approved, refused []site
	var refusedNames []string
	for _, s := range sites {
		if bySite[s.name].Verdict == rebalance.Rebalance {
			approved = append(approved, s)
		} else {
			refused, refusedNames = append(refused, s), append(refusedNames, s.name)
		}
	}
	if len(approved) < 30 || len(refused) < 5 {
		t.Fatalf("plan approves %d cases and refuses %d, too few to mean much", len(approved), len(refused))
	}

	policy := runPlan(t, cluster, "-A", "-o", "policy")
	for pass := 1; cluster.Deschedule(policy) > 0; pass++ {
		if pass == mostPasses {
			t.Errorf("the descheduler still evicts after %d passes", pass)
			break
		}
	}
	var converged, exact, evictions, estimated, minMoves int
	for _, s := range approved {
		made, foreseen := s.evictions(cluster), bySite[s.name].Evictions
		if s.skew(cluster) <= 1 {
			converged++
		} else {
			t.Errorf("%s went from %v to %v in %d evictions", s.name, s.pods, s.layout(cluster), made)
		}
		if made == foreseen {
			exact++
		}
		evictions, estimated, minMoves = evictions+made, estimated+foreseen, minMoves+bySite[s.name].MinMoves
	}
	t.Logf("rebalance: %d cases, %d converged; %d evictions against an estimate of %d and min moves of %d; the estimate was exact in %d",
		len(approved), converged, evictions, estimated, minMoves, exact)

	for range refusedPasses {
		cluster.Deschedule(policyFor(refusedNames...))
	}
	converged, evictions, minMoves = 0, 0, 0
	for _, s := range refused {
		if s.skew(cluster) <= 1 {
			converged++
		}
		evictions, minMoves = evictions+s.evictions(cluster), minMoves+bySite[s.name].MinMoves
		t.Logf("%s, %s: %v to %v in %d evictions", s.name, bySite[s.name].Reasons[0].Code, s.pods, s.layout(cluster), s.evictions(cluster))
	}
	t.Logf("refused: %d cases, %d converged in %d passes; %d evictions against min moves of %d",
		len(refused), converged, refusedPasses, evictions, minMoves)
}
