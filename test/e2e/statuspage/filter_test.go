package statuspage

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// behindGate serves the exporter over a link that carries nothing while the gate is locked.
func behindGate(t *testing.T, exporter *lab.Exporter, gate *sync.RWMutex) string {
	t.Helper()
	target, err := url.Parse(exporter.URL)
	lab.Must(t, err)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		gate.RLock()
		defer gate.RUnlock()
		httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy.URL
}

func TestThePageAsPeopleUseIt(t *testing.T) {
	c := ct.New()
	c.Zones("abc", 2)
	for i := range 20 {
		c.Deployment(fmt.Sprint("filler-", i), ct.At{"b": 1})
	}
	c.Deployment("web", ct.At{"a": 5, "b": 4}, ct.Spread(), ct.Label("team", "front"))
	c.Deployment("broken", ct.At{"c": 1}, ct.Unready, ct.Label("team", "front"))
	c.PinAll(c.StatefulSet("etcd", ct.At{"a": 3, "b": 1, "c": 1}), ct.Zone)
	c.Namespace = "monitoring"
	c.Deployment("grafana", ct.At{"a": 1})
	var gate sync.RWMutex
	home := behindGate(t, serve(t, c), &gate)
	shared := open(t, home)
	try := func(name, address string, steps func(b browser)) {
		t.Run(name, func(t *testing.T) {
			b := browser{t, shared.ctx}
			b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(home+address))
			steps(b)
		})
	}

	try("a team and at once a level, on a slow link", "/?level=advice", func(b browser) {
		func() {
			gate.Lock()
			defer gate.Unlock()
			b.choose("#team", "front")
			b.run(`$("#all-levels").click(); $("#levels .risk").click()`)
		}()
		b.await(".name", "web")
		b.holds(`location.search === "?team=front&level=risk"`)
	})
	try("a phone stays at the list", "/", func(b browser) {
		b.do(chromedp.EmulateViewport(375, 700))
		b.run(`$("#filter").scrollIntoView(); window.before = scrollY; $("#levels .outage").click()`)
		b.await(".name", "broken")
		b.holds(`before > 100 && scrollY === before`)
	})
	try("two levels", "/?level=outage,risk", func(b browser) {
		b.await(".name", "broken", "web", "etcd")
		b.await("#levels :has(:checked)", "Outage 1", "Risk 2")
		b.run(`$("#levels .outage").click()`)
		b.await(".name", "web", "etcd")
		b.run(`$("#levels .outage").click()`)
		b.await(".name", "broken", "web", "etcd")
	})
	try("a zone's counts add up", "/zones/a", func(b browser) {
		b.await(".name", "grafana", "etcd", "web")
		const summary = "That would leave 1 workload down, 1 without a majority, 1 degraded; of those, 1 not recovered."
		if lead := b.texts(".lead")[0]; !strings.HasPrefix(lead, summary) {
			b.t.Error(lead)
		}
		b.holds(`$("#not-checked").textContent.startsWith("Not checked:") && $("#not-checked bdi").title`)
	})
	try("searches as people type them", "/", func(b browser) {
		for _, search := range [][2]string{{"deploy/grafana", "grafana"}, {"sts/etcd", "etcd"}, {"grafana -n monitoring", "grafana"}} {
			b.choose("#search", search[0])
			b.await(".name", search[1])
		}
	})
	try("a level that does not exist", "/?level=bogus", func(b browser) {
		b.holds(`$("#mistake").textContent.includes("no level bogus")`)
		b.run(`$("#all-levels").click()`)
		b.await("#mistake")
	})
	try("a page that does not exist", "/nothing/here", func(b browser) {
		b.await("h1", "There is no page at /nothing/here")
		b.inEveryLook("not-found")
		b.follow(".crumbs a")
		b.holds(`$("#filter")`)
	})
	try("a type in capitals, and each fix once", "/workloads/shop/StatefulSet/etcd", func(b browser) {
		b.await("h1", "etcd")
		b.await("#"+catalog.VolumePinned.Name+" p:nth-of-type(2)", "Fix. As for "+catalog.MajorityInOneZone.Name+".")
	})
	try("only the last command is copied", "/workloads/shop/deployment/web", func(b browser) {
		// The page's own refresh would put the labels back, and a browser with no window has no clipboard.
		b.run(`schedule(1e9); navigator.clipboard.writeText = async () => {}`)
		b.run(`$("#commands .copy button").click()`)
		b.await("#commands button", "Copied", "Copy", "Copy")
		b.run(`$("#commands .copy:last-child button").click()`)
		b.await("#commands button", "Copy", "Copy", "Copied")
	})
}
