package statuspage

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

func serve(t *testing.T, c *ct.Cluster) *lab.Exporter {
	t.Helper()
	c.Settle()
	return lab.StartExporter(t, "--from-file", lab.WriteFile(t, "cluster.json", string(c.JSON())))
}

// behindPrefix serves the exporter under a path, as an Ingress or kubectl proxy would.
func behindPrefix(t *testing.T, exporter *lab.Exporter) string {
	t.Helper()
	target, err := url.Parse(exporter.URL)
	lab.Must(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/spread", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)
	return proxy.URL + "/tools/spread/"
}

func TestFromTheListToTheNextStepBehindAPrefix(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 2)
	c.Deployment("web", ct.At{"a": 5, "b": 4}, ct.Spread(), ct.Label("team", "front"))
	c.Deployment("banner", ct.At{"a": 1}, ct.Label("team", "front"))
	c.PinAll(c.StatefulSet("ledger", ct.At{"a": 2, "b": 1}), ct.Zone)
	c.Annotate("StatefulSet", "ledger", catalog.MinReadyAnnotation, "majority")
	b := open(t, behindPrefix(t, serve(t, c)))

	b.run(`$("#level-risk").click()`)
	b.await(".name", "web", "ledger")
	b.choose("#team", "front")
	b.await("#levels > *", "All 2", "Outage 0", "Risk 1", "Advice 0", "None 1")
	b.await(".name", "web")
	b.holds(`location.search === "?team=front&level=risk"`)
	b.inEveryLook("list")

	b.follow(".findings [data-key=pdb_missing] a")
	b.await(":target p:first-of-type", catalog.PDBMissing.Meaning)
	b.await("#verdict pre", "kubectl spread plan -n shop deployment/web")
	b.await(".domains .pods", "5", "4", "0")
	b.await(".fates .number", "9", "4", "9", "9", "5", "9", "9", "9", "9")
	b.refresh()
	b.run(`$("#verdict .copy button").click()`)
	b.holds(`String(getSelection()) === "kubectl spread plan -n shop deployment/web"`)
	b.inEveryLook("workload")

	b.follow("#alerts a")
	b.await(":target h2", catalog.AlertSkewSustained)
	b.holds(inSight(":target h2"))
	const anchorsExist = `[...document.querySelectorAll("a[href^='#']")].every(a => $(a.hash))`
	b.inEveryLook("runbooks", anchorsExist, wordsAreWhole(".runbook h2"))

	b.follow(".brand")
	b.await("[data-key=a] .tally", "1 workload down", "1 below minimum", "1 degraded", "1 not recovered")
	b.follow("[data-key=a] a")
	b.await("h1", "If a goes silent")
	b.await(".name", "banner", "ledger", "web")
	b.await(".impact", "down", "below minimum", "degraded")
	b.inEveryLook("zone")

	b.follow("[data-key$='/ledger'] a")
	b.await("h1", "ledger")
	b.holds(`$("#volumes").children.length === 3`)
}

func TestLongZoneNamesStayApart(t *testing.T) {
	c, at := ct.New(), ct.At{}
	for _, letter := range "abcdef" {
		zone := "northamerica-northeast1-" + string(letter)
		c.Node("node-"+string(letter), zone)
		at[zone] = 2
	}
	c.Deployment("web", at, ct.Spread())
	b := open(t, serve(t, c).URL)
	b.await(".label", "…-a", "…-b", "…-c", "…-d", "…-e", "…-f")
	const evenLines = `new Set(Object.values(Object.groupBy(document.querySelectorAll(".zone"), e => e.offsetTop))
		.map(l => l.length)).size === 1`
	b.inEveryLook("six-zones", wordsAreWhole(".zone h2 bdi, .label"), evenLines)
	b.follow("tbody th a")
	b.inEveryLook("six-zones-workload", wordsAreWhole(".domains th bdi, .fates th bdi"))
}

func TestFiguresThatDifferFromTheBarsSayWhy(t *testing.T) {
	const rack = "topology.datacenter.example.com/a-rack-label-that-is-long-enough-to-wrap"
	c, even := ct.New(), ct.At{"a": 2, "b": 2, "c": 2}
	c.Zones("ab", 2, ct.Labelled(rack, "1"))
	c.Zones("c", 2, ct.Labelled(rack, "2"))
	c.Deployment("rolling", ct.At{"a": 3}, ct.Spread(ct.ByRevision))
	c.Deployment("rolling", ct.At{"b": 3, "c": 3}, ct.Spread(ct.ByRevision, ct.MaxSkew(3)), ct.Revision("2"))
	c.Deployment("racked", even, ct.Spread(ct.Hard), ct.Spread(ct.Over(rack)))
	c.Deployment("guarded", even, ct.Spread())
	c.Budget("guarded", "1", 6)
	c.Budget("second", "1", 6).Spec.Selector = ct.Selector("app", "guarded")
	for name, unready := range map[string]int{"crashing": 6, "limping": 5, "well": 0} {
		for _, pod := range c.Deployment(name, even, ct.Spread())[:unready] {
			ct.Unready(pod)
		}
		c.Budget(name, "1", 6)
	}
	b := open(t, serve(t, c).URL)
	of := func(name string) string { return "[data-key$='/" + name + "'] " }

	b.await(of("rolling")+".pods", "3", "3", "3")
	b.await(of("rolling")+".skews small", "soft, by zone; counts 3/0/0, of one revision")
	b.await(of("guarded")+".budget", "0 PDBs overlap")
	b.await(of("racked")+".skews small", "soft, by "+rack, "hard, by zone")
	b.await(of("racked")+".moves", "1", "0")
	b.await(".outage .ready", "0 of 6 ready, 6 unready")
	b.await(of("limping")+".ready", "1 of 6 ready, 5 unready")
	isGreen := func(name string) string {
		return `getComputedStyle($("` + of(name) + `")).getPropertyValue("--status") ===
			getComputedStyle($("body")).getPropertyValue("--ok")`
	}
	const movesBesideSkew = `[...document.querySelectorAll(".moves")]
		.every(e => e.offsetTop === e.previousElementSibling.offsetTop)`
	b.inEveryLook("figures", movesBesideSkew, isGreen("well"), "!("+isGreen("crashing")+")", "!("+isGreen("limping")+")")
}
