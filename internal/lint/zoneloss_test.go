package lint_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/view/lintreport"
)

// gated judges manifests under some words of --fail-on.
func gated(text string, cluster *ct.Cluster, failOn ...string) *lint.Result {
	manifests := must(lint.Read([]string{"-"}, strings.NewReader(text), "shop"))
	return must(lint.Judge(manifests, lint.Options{Cluster: cluster.Store().Snapshot(), FailOn: must(lint.FailOn(failOn, true))}))
}

func wantFailed(t *testing.T, result *lint.Result, want bool) {
	t.Helper()
	if result.Failed != want || len(result.Doubts) > 0 {
		t.Errorf("want failed to be %t, and no doubt:\n%s", want, lintreport.Text(result, false))
	}
}

func waiving(text, rules string) string {
	return strings.Replace(text, "{name: web}", `{name: web, annotations: {spread-exporter/lint-waive: "`+rules+`"}}`, 1)
}

func TestAManifestThatDiesWithAZoneFailsOnlyWhenAsked(t *testing.T) {
	single := web("Deployment", 1, 1, "", "")
	for word, fails := range map[string]bool{"down": true, "below_minimum": true, "all": true, "advice": false, "not_recovered": false} {
		wantFailed(t, gated(single, sixNodes(), word), fails)
	}
	wantRules(t, gated(single, sixNodes(), "all"), "down")
	wantFailed(t, gated(waiving(single, "down"), sixNodes(), "all"), false)
	wantFailed(t, gated(fixture("sound"), sixNodes(), "all", "not_recovered", "drain_blocked"), false)
}

func TestAConditionsFixIsOneThatEndsIt(t *testing.T) {
	wantText(t, gated(fixture("failover"), sixNodes(), "not_recovered"), "It also holds for b, c. Fix: Set nodeTaintsPolicy: Honor")
	wantText(t, gated(fixture("failover"), sixNodes(), "degraded"), "Fix: Run enough pods outside each zone")
	tooFew := strings.Replace(fixture("soft"), "{name: web}", `{name: web, annotations: {spread-exporter/min-ready: "3"}}`, 1)
	wantText(t, gated(tooFew, sixNodes(), "below_minimum"), "It needs 3, and has 2.", "replicas: 5")
	wantText(t, gated(web("Deployment", 1, 1, "", ""), sixNodes(), "down"), "Fix: Run enough pods outside each zone")
	wantText(t, gated(fixture("closed-budget"), sixNodes(), "drain_blocked"), "error: drain_blocked", "in a drain of a")
}

func TestANeighbourThatLosesItsRoomIsNamed(t *testing.T) {
	c := sixNodes()
	c.Deployment("api", ct.At{"a": 1, "b": 1, "c": 1}, ct.Asks("20", "1Gi"))
	c.Deployment("lonely", ct.At{"a": 1})
	large := web("Deployment", 3, 20, recreate, "")
	result := gated(large, c)
	wantFailed(t, result, false)
	wantText(t, result, "deployment/api in shop: not_recovered. Losing a leaves 2 of 3", "1 neighbour worse off")
	wantText(t, gated(waiving(large, "not_recovered"), c, "not_recovered"), "The manifests harm deployment/api", "Failed.")

	// What a neighbour meets already is not the manifest's doing.
	result = gated(fixture("sound"), c, "all", "not_recovered")
	if wantFailed(t, result, false); len(result.Neighbours) > 0 {
		t.Errorf("got %v", result.Neighbours)
	}
}

func TestANeighbourThatIsPreemptedWhollyIsDown(t *testing.T) {
	c := sixNodes()
	c.Deployment("filler", everyNode, ct.Asks("20", "1Gi"))
	result := gated(web("Deployment", 6, 20, recreate, "priorityClassName: high")+highClass, c, "down")
	wantFailed(t, result, true)
	wantText(t, result, "deployment/filler in shop: outage.")
}

// The manifest asks for no room, in clusters that a zone's loss leaves a little short of it.
func TestANewWinnerOfAnOldRaceHarmsNoNeighbour(t *testing.T) {
	for seed := range uint64(3) {
		c, random := sixNodes(), rand.New(rand.NewPCG(seed, 0))
		for team, total := 0, 0; total < 41_500; team++ {
			milliCPU := 200 + random.IntN(600)
			if team%10 == 0 {
				milliCPU = 3000
			}
			total += milliCPU
			at := ct.At{fmt.Sprint("a", team%2): 1, fmt.Sprint("b", team%2): 1, fmt.Sprint("c", team%2): 1}
			c.Deployment(fmt.Sprint("team-", team), at, ct.Asks(fmt.Sprint(milliCPU+20, "m"), "1Mi"))
		}
		if result := gated(web("Deployment", 3, 0, "", ""), c); len(result.Neighbours) > 0 {
			t.Errorf("seed %d: got %v", seed, result.Neighbours)
		}
	}
}

func TestAConditionDoesNotPassUnseen(t *testing.T) {
	noZones := ct.New()
	noZones.Node("one", "")
	wantText(t, gated(web("Deployment", 2, 1, "", ""), noZones, "down"), "Could not tell.", "no zone could be lost")

	foreign := web("Deployment", 6, 1, "", "schedulerName: volcano")
	wantText(t, gated(foreign, sixNodes(), "not_recovered"), "Could not tell.", "perhaps not_recovered")
	wantText(t, gated(waiving(edited("sound", "maxSkew: 1", "maxSkew: -1"), "invalid_manifest"), sixNodes(), "down"), "Could not tell.", "not tried")
}

func TestABudgetThatClosesAtTheMinimumHasChecksNameToo(t *testing.T) {
	wantText(t, judge(t, fixture("autoscaled"), nil),
		"error: pdb_never_allows", "check calls this pdb_closes_at_minimum")
}
