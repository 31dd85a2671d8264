package statuspage

import (
	"errors"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestALivePageThroughBrokenWatchesAndARestart(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(1, lab.Zones()...)
	for _, namespace := range []string{"blog", "shop", "wiki"} {
		cluster.CreateNamespace(namespace)
		cluster.Create(lab.Deployment(namespace, "web", 3))
	}
	cluster.Settle()
	exporter := cluster.StartExporter()
	b := open(t, exporter.URL)
	keepsItsChoice := func() {
		t.Helper()
		b.holds(`$("#namespace").value === "shop"`)
		b.holds(`new URLSearchParams(location.search).get("namespace") === "shop"`)
	}

	b.do(chromedp.SendKeys(chromedp.CSS("#namespace"), "shop"))
	b.await("tbody th small:first-of-type", "shop · deployment")
	b.run(`document.activeElement.blur()`)
	b.refresh()
	keepsItsChoice()
	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "web"))
	b.refresh()
	b.await("tbody th small:first-of-type", "shop · deployment")

	// One Deployment can make no pod, and no node has room for the other's.
	refused, large := lab.Deployment("shop", "web-refused", 2), lab.Deployment("shop", "web-large", 1)
	refused.Spec.Template.Spec.ServiceAccountName = "absent"
	large.Spec.Template.Spec.Containers[0].Resources = lab.Requests(64_000)
	cluster.Create(refused, large)
	b.await("tbody.outage .ready", "0 of 1 ready, 1 unscheduled", "0 of 2 ready")
	cluster.Kubectl("scale", "-n", "shop", "deployment/web-refused", "--replicas=0")
	b.await("tbody.outage .name", "web-large")
	exporter.Await("the scheduler's message is on the workload's page", func() error {
		page, err := lab.Get(exporter.URL + "/workloads/shop/deployment/web-large")
		return errors.Join(err, lab.Equal("shown", strings.Contains(page, "3 Insufficient cpu"), true))
	})

	exporter.Stop()
	b.await("#offline:not([hidden])", "The exporter does not answer. These figures are old.")
	b.run(`$("main").style.minHeight = "3000px"; scrollTo(0, 2000)`)
	b.inEveryLook("offline", inSight("#offline"))
	exporter.Restart()
	b.await("#offline:not([hidden])")
	b.await(".name", "web", "web-large")
	keepsItsChoice()

	cluster.StopAPIServer()
	awaitNotices := func(count int) {
		t.Helper()
		lab.Eventually(t, "the notice follows the watches", func() error {
			return lab.Equal("notices", len(b.texts("#broken")), count)
		})
	}
	awaitNotices(1)
	asOf := b.texts("#origin")[0]
	// The page's own timer takes five seconds, in which a running clock would show.
	b.run(`$("header").dataset.mark = ""`)
	b.await("[data-mark]")
	b.run(`$("header").dataset.mark = ""`)
	b.await("[data-mark]")
	// Midnight adds the date.
	now := b.texts("#origin")[0]
	if !strings.HasPrefix(asOf, "As of ") || !strings.HasSuffix(now, strings.TrimPrefix(asOf, "As of")) {
		t.Errorf("with the watches broken, %q became %q", asOf, now)
	}
	b.inEveryLook("broken", `($("main").style.minHeight = "3000px", scrollTo(0, 2000), scrollY > 1000 && `+inSight("#broken")+")")

	cluster.StartAPIServer()
	awaitNotices(0)
	if now := b.texts("#origin")[0]; now == asOf {
		t.Errorf("with the watches mended, the page still says %q", now)
	}
	keepsItsChoice()
}
