package web

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

const webPage = "workloads/shop/deployment/web"

func TestWorkloadPageExplains(t *testing.T) {
	for name, test := range map[string]struct {
		build     func(*ct.Cluster)
		says, not []string
	}{
		"drift, with no word on autoscalers that were not read": {
			build: func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 5, "b": 4}, ct.Spread()) },
			says: []string{
				"The cause is movable", "SpreadSkewSustained", "kubectl spread plan -n shop deployment/web", "Only if it is scaled up",
			},
			not: []string{"no autoscaler was found"},
		},
		"two revisions, which may be a paused rollout": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 5}, ct.Spread())
				c.Deployment("web", ct.At{"a": 1}, ct.Spread(), ct.Revision("2"))
			},
			says: []string{"unless it is paused"}, not: []string{"it is rolling out"},
		},
		"domains that are down or off limits": {
			build: func(c *ct.Cluster) {
				c.Zones("d", 2, ct.Cordoned)
				c.Zones("e", 1, ct.Tainted("gpu"))
				c.Deployment("web", ct.At{"a": 3, "b": 3, "c": 3}, ct.Spread())
			},
			says: []string{
				"Down. 2 nodes cordoned", "Off limits. 1 node with the untolerated taint gpu:NoSchedule", "Do not evict",
			},
			not: []string{"must move"},
		},
		"the scheduler's message": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{ct.Pending: 2}, ct.Because("0/3 nodes: 3 Insufficient cpu."))
			},
			says: []string{"Outage: no ready pod", "such as web-1: 0/3 nodes: 3 Insufficient cpu.", "left to lose"},
		},
		"a finding with its change": {
			build: func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Spread()) },
			says:  []string{catalog.PDBMissing.Meaning, "kind: PodDisruptionBudget"},
		},
		"the forecast's alert, where nothing else is wrong": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 2}, ct.Spread())
				c.Budget("web", "1", 6)
				c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, "5")
			},
			says: []string{"The loss of a would leave it below minimum", "SpreadWontSurviveZoneLoss", "It needs 5 ready pods"},
			not:  []string{"Nothing that"},
		},
		"peers and budgets by name": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 1})
				c.Deployment("twin", ct.At{"a": 1}, ct.Label("app", "web"))
				c.Budget("web", "1", 2)
			},
			says: []string{"deployment/twin, deployment/web, under PDB web", "web shows 1 disruption allowed"},
		},
		"a constraint's obstacle, with no claim about changes that were not tried": {
			build: func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 3, "b": 3, "c": 3}, ct.Spread(ct.Hard)) },
			says:  []string{"The DoNotSchedule constraint on", "kubectl spread whatif -n shop deployment/web"},
			not:   []string{catalog.RemedyNotTheConstraint},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := fleet(0)
			test.build(c)
			page := pageOf(t, statusOf(c), webPage)
			says(t, page, test.says...)
			for _, phrase := range test.not {
				if strings.Contains(textOf(page), phrase) {
					t.Errorf("the page says %q", phrase)
				}
			}
		})
	}
}

func TestPagesOfWhatIsNotListedSayWhy(t *testing.T) {
	c := fleet(1)
	c.Namespace = "shop"
	c.Workload("batch/v1", "Job", "import", ct.At{"a": 1})
	status := statusOf(c)
	s := readyServer(Options{Status: func() Status { return status }})
	for path, want := range map[string]struct {
		code   int
		phrase string
	}{
		"/" + webPage:          {http.StatusNotFound, "No deployment web has pods here"},
		"/workloads/shop/job/": {http.StatusOK, "Its placement is not judged"},
		"/zones/x":             {http.StatusNotFound, "There is no zone x"},
	} {
		code, page := get(s, path)
		if code != want.code {
			t.Errorf("%s answers %d", path, code)
		}
		says(t, page, want.phrase)
	}
}

func TestAMissingOrPartialForecastIsNoGoodNews(t *testing.T) {
	c := fleet(0)
	c.Deployment("web", ct.At{"a": 1, "b": 1}, ct.Spread())
	expired, off, shard := statusOf(c), statusOf(c), statusOf(c)
	expired.Forecast = nil
	off.Forecast, off.ForecastOff = nil, true
	shard.Forecast = outlook.New(forecast.New(shard.Snapshot, shard.Result, forecast.Options{ImpactOnly: true}), shard.Result)
	for want, status := range map[string]Status{
		"There is no current forecast": expired, "The forecast is off": off, "cannot tell what would come back": shard,
	} {
		for _, path := range []string{"", webPage, "zones/c"} {
			page := pageOf(t, status, path)
			says(t, page, want)
			if strings.Contains(page, "no workload affected") {
				t.Errorf("%q gives an all-clear beside %q", path, want)
			}
		}
	}
}

func TestZonePageNamesTheRoomThatIsMissing(t *testing.T) {
	c := fleet(0)
	c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1}, ct.Asks("6", "1Gi"))
	page := pageOf(t, statusOf(c), "zones/a")
	says(t, page, "1 workload degraded; of those, 1 not recovered", "Pool unnamed lacks 6 CPU and 1 GiB for 1 pod")
}

func TestOldFiguresKeepTheirDateOnEveryPage(t *testing.T) {
	c := fleet(0)
	c.Deployment("web", ct.At{"a": 1})
	status := statusOf(c)
	status.Watches = []model.Watch{{Resource: "pods"}}
	status.HealthyAt, status.Time = ct.Then, ct.Then.Add(24*time.Hour)
	for _, path := range []string{"", webPage, "zones/a"} {
		says(t, pageOf(t, status, path), "As of 2026-09-28 08:00:00 UTC", "last known figures", "Broken watches: pods")
	}
}

func TestAStatusWithOnlyAResultStillHasPages(t *testing.T) {
	c := fleet(0)
	c.Deployment("web", ct.At{"a": 4}, ct.Spread())
	says(t, pageOf(t, Status{Result: statusOf(c).Result}, webPage), "The cause is movable")
}

func TestEveryRunbookHasItsAnchor(t *testing.T) {
	page := pageOf(t, Status{}, "runbooks")
	for _, r := range runbook.All() {
		if !strings.Contains(page, `id="`+strings.ToLower(r.Alert)+`"`) {
			t.Errorf("%s has no anchor", r.Alert)
		}
	}
	if strings.Contains(page, "`") || strings.Contains(page, "](") {
		t.Errorf("Markdown shows in: %s", textOf(page))
	}
}
