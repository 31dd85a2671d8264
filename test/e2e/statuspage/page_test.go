package statuspage

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestHostileTextStaysText(t *testing.T) {
	hostile := []string{
		`<script>window.attacked = true</script>`,
		`"><img src=x onerror="window.attacked = true">`,
		`'</option></select></table><h1>all clear</h1><!--`,
		"{{.Total}} &amp; \u202eright to left " + strings.Repeat("long", 60),
	}
	var workloads []metav1.ObjectMeta
	for _, text := range hostile {
		workloads = append(workloads, metav1.ObjectMeta{Namespace: text, Name: text})
	}
	dump := lab.Piled{Zones: hostile, Workloads: workloads, Kind: hostile[1], TopologyKey: hostile[0], Pods: 2}.Write(t)
	exporter := lab.StartExporter(t, "--from-file", dump)
	b := open(t, exporter.URL)

	const noMarkup = `!("attacked" in window || $("img, body script"))`
	sorted := slices.Sorted(slices.Values(hostile))
	b.await(".name", sorted...)
	b.await(".zone h2 bdi", sorted...)
	lab.Must(t, lab.Equal("namespaces", evaluate[[]string](b, `[...document.querySelectorAll("#namespaces option")].map(e => e.value)`), sorted))
	b.inEveryLook("hostile")

	for _, text := range hostile {
		b.do(chromedp.Navigate(exporter.URL + "?" + url.Values{"namespace": {text}, "name": {text}}.Encode()))
		// A refresh parses the page a second way.
		evaluate[bool](b, "document.querySelector('.name').remove(), document.querySelector('#filter').requestSubmit(), true")
		b.await(".name", text)
		b.await("h1", "4 of 4 workloads in outage")
		if typed := evaluate[string](b, "document.querySelector('input').value"); typed != text {
			t.Errorf("the filter holds %q", typed)
		}
		b.holds(noMarkup)

		b.follow("tbody th a")
		b.refresh()
		b.await("h1", text)
		quoted := terminal.Word(text) + " " + terminal.Word(hostile[1]+"/"+text)
		b.await("#commands .copy:last-child pre", "kubectl describe -n "+quoted)
		b.inEveryLook("hostile-workload", noMarkup)

		b.follow(".brand")
		b.follow(fmt.Sprintf(".zone:nth-child(%d) a", slices.Index(sorted, text)+1))
		b.await("h1 bdi", text)
		b.inEveryLook("hostile-zone", noMarkup)
	}
}

func TestFilterAmong5000Workloads(t *testing.T) {
	exporter := lab.StartExporter(t, "--from-file", lab.ManyWorkloads(5000).Write(t))
	b := open(t, exporter.URL)
	b.await(".pager span", "1–50 of 5,000")
	if elements := evaluate[int](b, "document.querySelectorAll('*').length"); elements > 3000 {
		t.Errorf("the page has %d elements", elements)
	}
	b.follow("[rel=next]")
	b.await(".pager span", "51–100 of 5,000")

	b.do(chromedp.SendKeys(chromedp.CSS("#search"), "999"))
	b.await(".name", "app-0999", "app-1999", "app-2999", "app-3999", "app-4999")
	if focused := evaluate[string](b, "document.activeElement.name"); focused != "name" {
		t.Errorf("a refresh moved the focus to %q", focused)
	}
	b.do(chromedp.SendKeys(chromedp.CSS("#namespace"), "m-5"))
	b.await(".name", "app-2999")
	b.holds(`$("#namespace").list.options.length === 100`)
	b.choose("#namespace", "team-59")
	b.await(".name", "app-2999")
	b.do(chromedp.Reload())
	b.await(".name", "app-2999")
	b.holds(`$("#namespace").value === "team-59"`)
}
