package web

import (
	"fmt"
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/forecast/outlook"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// statusOf reads the cluster as the exporter does: without detail.
func statusOf(c *ct.Cluster) Status {
	var converter model.Converter
	store := model.NewStore()
	for _, object := range c.Objects {
		store.Replace(nil, converter.Convert(object))
	}
	status := Status{Snapshot: store.Snapshot()}
	status.Result = spread.Analyze(status.Snapshot, spread.Options{})
	status.Forecast = outlook.New(forecast.New(status.Snapshot, status.Result, forecast.Options{}), status.Result)
	return status
}

func pageOf(t testing.TB, status Status, query string) string {
	t.Helper()
	code, page := get(readyServer(Options{Status: func() Status { return status }}), "/"+query)
	if code != http.StatusOK {
		t.Fatalf("the page answers %d: %s", code, page)
	}
	return page
}

var markup = regexp.MustCompile(`<[^>]*>`)

func textOf(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, ""))), " ")
}

func says(t *testing.T, page string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(textOf(page), phrase) {
			t.Errorf("want %q in: %s", phrase, textOf(page))
		}
	}
}

func rowsOf(page string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`class="name">([^<]*)<`).FindAllStringSubmatch(page, -1) {
		names = append(names, match[1])
	}
	return names
}

func fleet(workloads int) *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 1)
	for i := range workloads {
		c.Namespace = fmt.Sprint("team-", i%2)
		c.Deployment(fmt.Sprintf("app-%04d", i), ct.At{"a": 1}, ct.Spread())
	}
	return c
}

func TestPageListsWorstFirstAndFilters(t *testing.T) {
	c := fleet(120)
	c.Deployment("slightly", ct.At{"a": 2, "b": 1}, ct.Spread())
	c.Deployment("very", ct.At{"a": 9}, ct.Spread())
	c.Deployment("unguarded", ct.At{"a": 1, "b": 1}, ct.Spread())
	status := statusOf(c)
	for query, want := range map[string]struct {
		first []string
		rows  int
	}{
		"":                              {[]string{"very", "slightly", "unguarded", "app-0000"}, rowsPerPage},
		"?page=3":                       {[]string{"app-0075"}, 23},
		"?page=9999999999999999999":     {[]string{"app-0075"}, 23},
		"?page=-1":                      {[]string{"very"}, rowsPerPage},
		"?namespace=team-0&name=+PP-01": {[]string{"app-0100", "app-0102"}, 10},
		"?namespace=absent":             {nil, 0},
	} {
		page := pageOf(t, status, query)
		if rows := rowsOf(page); len(rows) != want.rows || !slices.Equal(rows[:len(want.first)], want.first) {
			t.Errorf("%q lists %v", query, rows)
		}
		if !strings.Contains(page, "2 of 123 workloads at risk") {
			t.Errorf("%q hides the drift of the whole cluster", query)
		}
	}
}

func TestPageGivesNoFalseAllClear(t *testing.T) {
	const allClear = `<h1 class="none">`
	if !strings.Contains(pageOf(t, statusOf(fleet(1)), ""), allClear) {
		t.Fatal("a healthy cluster is not shown as one")
	}
	stale := statusOf(fleet(1))
	stale.Watches = []model.Watch{{Resource: "pods"}}
	zoneDown, countsNothing, unscheduled := fleet(1), fleet(0), fleet(0)
	unscheduled.Deployment("web", ct.At{ct.Pending: 1}, ct.Because("Insufficient cpu"))
	zoneDown.Zones("d", 1, ct.Cordoned)
	countsNothing.Deployment("web", ct.At{"a": 1}, ct.Spread(ct.Counting(nil)))
	for want, status := range map[string]Status{
		"last known figures": stale, "No workloads to judge": statusOf(fleet(0)),
		"waiting for a node": statusOf(unscheduled),
		"zone d is down":     statusOf(zoneDown), "selector misses its own pods": statusOf(countsNothing),
	} {
		if page := pageOf(t, status, ""); strings.Contains(page, allClear) || !strings.Contains(page, want) {
			t.Errorf("want %q and no all-clear in\n%s", want, page)
		}
	}
}

func TestPageShowsEvictionsThatAreStillInTheirLeadIn(t *testing.T) {
	status := statusOf(fleet(1))
	workload := status.Result.Workloads[0].Workload
	status.Evictions = []eviction.Count{
		{Series: eviction.Series{Metric: catalog.Evictions, Workload: workload, Cause: catalog.CauseEvictionAPI}, Total: 1200},
		{Series: eviction.Series{Metric: catalog.Evictions, Workload: workload, Cause: catalog.CausePreemption}, Total: 3},
	}
	page := pageOf(t, status, "")
	if !strings.Contains(page, "<strong>1,203</strong>") || !strings.Contains(page, "3 preempted") {
		t.Error(page)
	}
}

func TestSearchTakesWhatAlertsWriteAndPutsExactMatchesFirst(t *testing.T) {
	c := fleet(0)
	c.Deployment("web", ct.At{"a": 1}, ct.Spread())
	c.Deployment("web-old", ct.At{"a": 9}, ct.Spread())
	c.Namespace = "workshop"
	c.Deployment("webhook", ct.At{"a": 20}, ct.Spread())
	status := statusOf(c)
	for search, want := range map[string][]string{
		"":                            {"webhook", "web-old", "web"},
		"WEB":                         {"web", "webhook", "web-old"},
		"shop/web":                    {"web", "webhook", "web-old"},
		"shop/web (deployment)":       {"web"},
		"shop/deployment/web":         {"web", "webhook", "web-old"},
		"deployment/web-old":          {"web-old"},
		"shop":                        {"web-old", "web", "webhook"},
		"deploy":                      nil,
		"deploy/web":                  {"web", "webhook", "web-old"},
		"deployments.apps web-o":      {"web-old"},
		"sts/web":                     nil,
		"web -n workshop":             {"webhook"},
		"--namespace=shop deploy/web": {"web", "web-old"},
	} {
		if rows := rowsOf(pageOf(t, status, "?name="+url.QueryEscape(search))); !slices.Equal(rows, want) {
			t.Errorf("%q finds %v, want %v", search, rows, want)
		}
	}
}

func TestFilterByTeamAndLevel(t *testing.T) {
	c := fleet(0)
	shop := metav1.ObjectMeta{Name: "shop", Labels: labels.Set{"team": "front"}}
	ct.Add(c, "v1", "Namespace", &corev1.Namespace{ObjectMeta: shop})
	c.Deployment("down", ct.At{"a": 1}, ct.Unready)
	c.Deployment("piled", ct.At{"a": 9}, ct.Spread())
	c.Deployment("cart", ct.At{"a": 9}, ct.Spread(), ct.Label("team", "pay"), ct.Label("owner", "billing"))
	status := statusOf(c)
	for query, want := range map[string]struct {
		rows   []string
		counts string
	}{
		"?team=front":                   {[]string{"down", "piled"}, "All 2 Outage 1 Risk 1 Advice 0 None 0"},
		"?team=front&level=risk":        {[]string{"piled"}, "All 2 Outage 1 Risk 1 Advice 0 None 0"},
		"?team=front&level=outage,risk": {[]string{"down", "piled"}, "All 2 Outage 1 Risk 1"},
		"?level=outage&level=advice":    {[]string{"down"}, "All 3 Outage 1 Risk 2"},
		"?team=pay":                     {[]string{"cart"}, "All 1 Outage 0 Risk 1"},
		"?level=typo":                   {[]string{"down", "cart", "piled"}, "There is no level typo"},
	} {
		page := pageOf(t, status, query)
		if rows := rowsOf(page); !slices.Equal(rows, want.rows) {
			t.Errorf("%q lists %v", query, rows)
		}
		says(t, page, want.counts)
	}
	byOwner := readyServer(Options{Status: func() Status { return status }, WorkloadLabels: []string{"owner"}})
	_, page := get(byOwner, "/?team=billing")
	if rows := rowsOf(page); !slices.Equal(rows, []string{"cart"}) {
		t.Errorf("with the label owner exported, the team billing has %v", rows)
	}
}

func TestDeploymentWithNoPodIsAnOutageWhileItWantsSome(t *testing.T) {
	for wanted, want := range map[int32][]string{3: {"web"}, 0: nil} {
		c := fleet(0)
		c.Deployment("web", ct.At{"a": 1}, ct.InPhase(corev1.PodFailed))
		*c.Settle()["web"] = wanted
		status := statusOf(c)
		if rows := rowsOf(pageOf(t, status, "?level=outage")); !slices.Equal(rows, want) {
			t.Errorf("with %d replicas wanted, the outages are %v", wanted, rows)
		}
		if want != nil {
			says(t, pageOf(t, status, "workloads/shop/deployment/web"), "0 of 3 ready", "level outage")
		}
	}
}

func TestDeploymentWhoseReplicaSetWasNotReadIsNoOutage(t *testing.T) {
	c := fleet(0)
	c.Deployment("web-api", ct.At{"a": 1})
	c.Deployment("web", ct.At{"a": 1}, ct.InPhase(corev1.PodFailed))
	*c.Settle()["web"] = 1
	c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return strings.HasSuffix(o.GetName(), "-rs1") })
	if rows := rowsOf(pageOf(t, statusOf(c), "?level=outage")); !slices.Equal(rows, []string{"web"}) {
		t.Errorf("the outages are %v, and only web has no live pod", rows)
	}
}

func TestTheLastReadyMemberOfAQuorumSaysSo(t *testing.T) {
	c := fleet(0)
	c.Workload("core.strimzi.io/v1", "StrimziPodSet", "first", ct.At{"a": 1}, ct.Label("app", "set"), ct.Claims("data"))
	c.Annotate("StrimziPodSet", "first", catalog.MinReadyAnnotation, "majority")
	c.StatefulSet("others", ct.At{"b": 1, "c": 1}, ct.Label("app", "set"), ct.Unready)
	c.Budget("set", "1", 3)
	status := statusOf(c)
	says(t, pageOf(t, status, "?name=first"), "No majority of its members is ready")
	says(t, pageOf(t, status, "workloads/shop/StrimziPodSet/first"), "would have lost its majority", "Declare a number")
}

func TestMenusKeepTheirChoiceWhileTheExporterStarts(t *testing.T) {
	_, page := get(New(Options{}), "/?namespace=shop&team=pay&level=risk")
	if !strings.Contains(page, `list="namespaces" value="shop"`) || !strings.Contains(page, `value="risk" checked`) ||
		!strings.Contains(page, `<option value="pay" selected>`) {
		t.Error(page)
	}
}

func TestLongZoneNamesKeepWhatDiffers(t *testing.T) {
	want := map[string]string{
		"northamerica-northeast1-a": "…-northeast1-a", "northamerica-northeast2-a": "…-northeast2-a",
		"northamerica-northeast1-b": "…-b", "us-east-1c": "us-east-1c", "ap-southeast-2c": "…-2c",
		"first-rack-of-the-hall": "first-rack-of-the-hall", "second-rack-of-the-hall": "second-rack-of-the-hall",
	}
	if got := shortZoneNames(slices.Collect(maps.Keys(want))); !maps.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestAnAnalysisIsDigestedOnceAndThenLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, status := New(Options{}), statusOf(fleet(1))
		first := s.digest(status)
		if s.digest(status) != first {
			t.Error("the same analysis was digested again")
		}
		if s.digest(statusOf(fleet(2))) == first {
			t.Error("a new analysis got the old digest")
		}
		time.Sleep(memoLifetime)
		synctest.Wait()
		if s.digests.value != nil || s.digests.key != nil {
			t.Error("the analysis is kept though nobody asks for it")
		}
	})
}

func BenchmarkPagesOf5000Workloads(b *testing.B) {
	status := statusOf(fleet(5000))
	for name, path := range map[string]string{"list": "/", "workload": "/workloads/team-0/deployment/app-0000"} {
		b.Run(name+" of a new analysis", func(b *testing.B) {
			for b.Loop() {
				pageOf(b, status, path[1:])
			}
		})
		b.Run(name+" again", func(b *testing.B) {
			s := readyServer(Options{Status: func() Status { return status }})
			get(s, path)
			for b.Loop() {
				get(s, path)
			}
		})
	}
}

func TestARowIsNotGreenIfOneZoneBreaksItsMinimum(t *testing.T) {
	for minimum, survives := range map[string]bool{"4": true, "5": false} {
		c := ct.New()
		c.Zones("abc", 2)
		c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 2}, ct.Spread())
		c.Budget("web", "1", 6)
		c.Annotate("Deployment", "web", catalog.MinReadyAnnotation, minimum)
		page := pageOf(t, statusOf(c), "")
		if strings.Contains(page, `<tbody class="none"`) != survives || strings.Contains(page, "The loss of <bdi>a</bdi> would break") == survives {
			t.Errorf("with a minimum of %s: %s", minimum, page)
		}
	}
}
