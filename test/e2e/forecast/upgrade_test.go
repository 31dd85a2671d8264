package forecast

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

var randomUpgrades = flag.Uint64("upgrades", 4, "how many random clusters to upgrade")

// upgrade is a cell whose nodes are all replaced, with what was forecast and what happened.
type upgrade struct {
	*cell
	surge, maxUnavailable int
	// nextZone puts each surge node in the zone after the old node's.
	nextZone bool
	// shuffle is nil to take the nodes by name.
	shuffle *rand.Rand
	// advice must be in the forecast of a scripted stall, and follow does as it says.
	advice string
	follow func(*world, *cell)

	forecast *whatif.Scenario
	// stalledAt is empty if it finished. The budgets are those over the pods that were refused there.
	stalledAt string
	budgets   []string
	// These count each workload's ready pods, up to the end or the stall.
	fewest, after map[string]int
	mended        bool
	err           error
}

func scriptedUpgrades() []*upgrade {
	script := func(name, zones string, u upgrade, build func(*cell)) *upgrade {
		u.cell = newCell(name, catalog.ModeUpgraded)
		u.scripted = true
		u.zones(zones, "")
		build(u.cell)
		return &u
	}
	full := func(c *cell) {
		c.deployment(early, "web", 4, cpu("2"))
		c.budget("web", "web", "1")
	}
	disks := func(c *cell) {
		c.statefulSet("web", 2, []string{"a", "b"})
		c.budget("web", "web", "1")
	}
	return []*upgrade{
		script("closed", "ab", upgrade{surge: 1, advice: "Set maxUnavailable: 1, in place of minAvailable,", follow: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "patch", "pdb", "web", "--type=merge", "-p", `{"spec": {"minAvailable": null, "maxUnavailable": 1}}`)
		}}, func(c *cell) {
			c.deployment(early, "web", 1)
			c.minAvailable("web", 1)
		}),
		script("doubled", "ab", upgrade{surge: 1, advice: "Delete the PodDisruptionBudget loose.", follow: func(w *world, c *cell) {
			w.Kubectl("-n", c.name, "delete", "pdb", "loose")
			w.Kubectl("-n", c.name, "annotate", "pdb", "web", "touched=true")
		}}, func(c *cell) {
			c.deployment(early, "web", 3)
			c.budget("web", "web", "1")
			c.budget("loose", "web", "2")
		}),
		script("full-surge", "ab", upgrade{surge: 1}, full),
		script("full-in-place", "ab", upgrade{maxUnavailable: 1, advice: catalog.ObstacleNoRoom.Remedy(), follow: (*world).addNode}, full),
		script("disks", "ab", upgrade{surge: 1}, disks),
		script("disks-astray", "abc", upgrade{surge: 1, nextZone: true, follow: (*world).addNodeInA}, disks),
	}
}

// randomUpgrade has a DaemonSet in every third cell, and takes the nodes of every other in an order of its own.
func randomUpgrade(seed uint64) *upgrade {
	dice := rand.New(rand.NewPCG(seed, 4))
	pace := [][2]int{{1, 0}, {1, 0}, {1, 0}, {2, 0}, {1, 1}, {0, 1}}[dice.IntN(6)]
	u := &upgrade{cell: randomCell(seed), surge: pace[0], maxUnavailable: pace[1]}
	u.mode = catalog.ModeUpgraded
	if seed%2 == 1 {
		u.shuffle = dice
	}
	if seed%3 == 0 {
		u.add(early, &appsv1.DaemonSet{
			ObjectMeta: metav1.ObjectMeta{Namespace: u.name, Name: "agent"},
			Spec:       appsv1.DaemonSetSpec{Selector: ct.Selector("app", "agent"), Template: u.template("agent", []change{cpu("200m"), isUrgent})},
		})
	}
	return u
}

func TestAnUpgradeGoesAsForecast(t *testing.T) {
	w, upgrades := &world{t: t, plugin: lab.Build(t, "kubectl-spread")}, scriptedUpgrades()
	for i := range *randomUpgrades {
		upgrades = append(upgrades, randomUpgrade(*firstSeed+i))
	}
	for _, u := range upgrades {
		w.cells = append(w.cells, u.cell)
	}
	w.Cluster = lab.Start(t, lab.Options{OwnKubelets: true})
	w.kubelets = w.StartKubelets()
	w.build()
	w.awaitRest("the cells are built", false)

	var dump unstructured.UnstructuredList
	lab.Must(t, dump.UnmarshalJSON([]byte(w.Dump("json"))))
	for _, u := range upgrades {
		args := []string{"-f", u.partOf(t, dump), "--upgrade", "pool=" + u.name, "--surge", fmt.Sprint(u.surge), "--max-unavailable", fmt.Sprint(u.maxUnavailable)}
		if u.nextZone {
			args = append(args, "--surge-zone", "any")
		}
		u.forecast = w.whatif(w.Kubeconfig, 0, args...).Scenarios[0]
	}
	ready := w.followReadyPods()
	var running sync.WaitGroup
	for _, u := range upgrades {
		running.Go(func() { u.err = (&upgrader{w, u, ready}).run(t.Context()) })
	}
	running.Wait()

	var all upgradeScore
	for _, u := range upgrades {
		switch {
		case u.err != nil:
			t.Errorf("%s: %v", u.name, u.err)
		case u.scripted:
			u.checkScript(t)
			u.compare(t, &upgradeScore{})
		default:
			u.compare(t, &all)
		}
	}
	if t.Logf("the random upgrades: %+v", all); 2*all.certain < all.upgrades-1 {
		t.Error("too few forecasts were certain")
	}
}

// partOf saves a dump without the other cells, so that each is forecast as the small cluster that it stands for.
func (c *cell) partOf(t *testing.T, dump unstructured.UnstructuredList) (path string) {
	dump.Items = slices.DeleteFunc(slices.Clone(dump.Items), func(item unstructured.Unstructured) bool {
		home := cmp.Or(item.GetNamespace(), item.GetLabels()["pool"], item.GetLabels()[corev1.LabelMetadataName])
		return home != "" && home != c.name
	})
	text, err := dump.MarshalJSON()
	lab.Must(t, err)
	return lab.WriteFile(t, "dump.json", string(text))
}

func (u *upgrade) checkScript(t *testing.T) {
	stalls := u.follow != nil
	if (u.stalledAt != "") != stalls || u.forecast.Upgrade.Finishes == stalls || stalls && !u.mended {
		t.Errorf("%s: it stalled at %q and was mended: %t. The forecast was %+v", u.name, u.stalledAt, u.mended, u.forecast.Upgrade)
	}
	advises := func(o whatif.Obstacle) bool { return strings.Contains(o.Remedy, u.advice) }
	if obstacles := u.forecast.Workloads[0].Obstacles; u.advice != "" && !slices.ContainsFunc(obstacles, advises) {
		t.Errorf("%s: the obstacles are %+v, want the advice %q", u.name, obstacles, u.advice)
	}
	if want := u.surge == 0 || u.nextZone; u.forecast.Upgrade.FinishesWithSurge != want {
		t.Errorf("%s: finishesWithSurge is not %t", u.name, want)
	}
}

// upgradeScore counts upgrades, and then workloads. The last two are of those that were certain, in upgrades that finished.
type upgradeScore struct {
	upgrades, stalled, certain, certainRight, onNamedBudgets int
	workloads, belowWorst, atWorst                           int
	certainEndings, exactEndings                             int
}

func (u *upgrade) compare(t *testing.T, s *upgradeScore) {
	count := func(n *int, holds bool) bool {
		if holds {
			*n++
		}
		return holds
	}
	forecast, stalled := u.forecast.Upgrade, u.stalledAt != ""
	t.Logf("%s (surge %d, unavailable %d): stalled at %q on %v; forecast to in %d of %d orders, %s",
		u.name, u.surge, u.maxUnavailable, u.stalledAt, u.budgets, forecast.StalledOrders, forecast.Orders, forecast.Certainty)
	s.upgrades++
	certain := count(&s.certain, forecast.Certainty == catalog.Certain)
	if !count(&s.certainRight, certain && forecast.Finishes != stalled) && certain {
		t.Errorf("%s: the forecast was certain, and wrong", u.name)
	}
	unnamed := func(budget string) bool {
		return !slices.ContainsFunc(forecast.Blockers, func(b whatif.Blocker) bool { return slices.Contains(b.Budgets, budget) })
	}
	if count(&s.stalled, stalled) && !count(&s.onNamedBudgets, !slices.ContainsFunc(u.budgets, unnamed)) && certain {
		t.Errorf("%s: the forecast named only %+v", u.name, forecast.Blockers)
	}
	for _, row := range u.forecast.Workloads {
		s.workloads++
		count(&s.atWorst, u.fewest[row.Name] == row.ReadyAtOnce)
		if count(&s.belowWorst, u.fewest[row.Name] < row.ReadyAtOnce) {
			t.Errorf("%s/%s fell to %d ready pods, and the forecast was %+v", u.name, row.Name, u.fewest[row.Name], row)
		}
		if count(&s.certainEndings, !stalled && row.Certainty == catalog.Certain) && !count(&s.exactEndings, u.after[row.Name] == row.ReadyAfter) {
			t.Logf("%s/%s ended with %d ready pods, against a certain %d", u.name, row.Name, u.after[row.Name], row.ReadyAfter)
		}
	}
}
