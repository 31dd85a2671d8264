package web

import (
	"net/http"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// shownTies keeps a budget over a whole namespace, or a large StatefulSet's volumes, from filling the page.
const shownTies = 20

var workloadPage = parsePage("workload", "explanation")

type workloadView struct {
	frame
	Asked model.Workload
	// Row is nil for a workload that is not listed. Unjudged then says that it has pods all the same.
	Row      *row
	Unjudged bool

	Explanation report.Explanation
	Topologies  []topology
	Healing     []sentence
	Peers       some[model.Workload]
	Volumes     some[report.Volume]
	Fates       []fate
	// Stops are the fates in which it would stop working, and Alerts has the forecast's after its own.
	Stops  []fate
	Alerts []report.Alert
}

// some is the start of a list, and the length of the rest.
type some[T any] struct {
	Shown []T
	More  int
}

func someOf[T any](all []T) some[T] {
	shown := all[:min(len(all), shownTies)]
	return some[T]{shown, len(all) - len(shown)}
}

// sentence may end in a command, which is set apart to be copied.
type sentence struct {
	Text, Command string
}

type topology struct {
	report.Topology
	Bars []domainBar
	// Hidden counts the domains between the fullest and the emptiest.
	Hidden int
}

type domainBar struct {
	report.Domain
	Length float64
}

func (s *Server) workload(w http.ResponseWriter, r *http.Request) {
	v := &workloadView{frame: s.frame(r)}
	v.Asked = model.Workload{Namespace: r.PathValue("namespace"), Type: r.PathValue("type"), Name: r.PathValue("name")}
	if !v.Starting {
		v.find(s.digest(v.Status))
	}
	s.render(w, v.code(v.Row != nil || v.Unjudged), workloadPage, v)
}

func (v *workloadView) find(d *digest) {
	meant := func(w model.Workload) bool {
		return w.Namespace == v.Asked.Namespace && w.Name == v.Asked.Name && report.MeansType(v.Asked.Type, w.Type)
	}
	e := d.byName[v.Asked]
	if e == nil {
		i := slices.IndexFunc(d.entries, func(e *entry) bool { return meant(e.id()) })
		if i < 0 {
			v.Unjudged = slices.ContainsFunc(v.Result.Unjudged, meant)
			return
		}
		e, v.Asked = d.entries[i], d.entries[i].id()
	}
	v.Row = new(newRow(e, d, &v.Status, tallyEvictions(v.Evictions)))
	if e.explain != nil {
		v.explain(e)
	}
	v.Alerts = e.Alerts
	if v.Forecast != nil {
		v.addForecast()
	}
}

func (v *workloadView) addForecast() {
	for _, zone := range v.Forecast.Zones {
		if found := zone.Find(v.Asked); found != nil {
			v.Fates = append(v.Fates, fate{found, zone.Zone})
		}
	}
	v.Stops = slices.DeleteFunc(slices.Clone(v.Fates), func(f fate) bool { return !f.Stops() })
	if alert := v.Forecast.Alerts[v.Asked]; alert != nil && alert.Raised() {
		v.Alerts = append(slices.Clone(v.Alerts), report.NewAlert(v.Asked.Namespace, alert))
	}
}

func (v *workloadView) explain(e *entry) {
	v.Explanation = e.explain()
	for _, t := range v.Explanation.Topologies {
		v.Topologies = append(v.Topologies, newTopology(t))
	}
	for _, text := range v.Explanation.Healing {
		said := sentence{Text: text}
		if before, arguments, found := strings.Cut(text, ": kubectl "); found {
			said = sentence{before + ":", "kubectl " + arguments}
		}
		v.Healing = append(v.Healing, said)
	}
	var peers []model.Workload
	for _, set := range e.judged.Peers {
		peers = append(peers, set.Members...)
	}
	peers = slices.DeleteFunc(peers, func(peer model.Workload) bool { return peer == v.Asked })
	slices.SortFunc(peers, model.Workload.Compare)
	v.Peers, v.Volumes = someOf(slices.Compact(peers)), someOf(v.Explanation.Volumes)
}

func newTopology(t report.Topology) topology {
	shown, fullest := t.Extremes(), 1
	for _, domain := range shown {
		fullest = max(fullest, domain.Pods)
	}
	drawn := topology{Topology: t, Hidden: len(t.Domains) - len(shown)}
	for _, domain := range shown {
		drawn.Bars = append(drawn.Bars, domainBar{domain, float64(domain.Pods) / float64(fullest)})
	}
	return drawn
}

// Down says that the domain ought to hold pods but has no node up for them.
func (b domainBar) Down() bool {
	return b.State == catalog.DomainDown
}

// OffLimits says that no node of the domain suits the pods.
func (b domainBar) OffLimits() bool {
	return b.State == catalog.DomainOffLimits
}

// Command is a command line for the workload, quoted for a shell.
func (v *workloadView) Command(verb string) string {
	name := workloads.Name(v.Asked.Type, v.Asked.Name)
	return "kubectl " + verb + " -n " + terminal.Word(v.Asked.Namespace) + " " + terminal.Word(name)
}

// Finding gives the list's words for a finding of the explanation.
func (v *workloadView) Finding(name string) report.Finding {
	return v.Row.Findings[slices.IndexFunc(v.Row.Findings, func(f report.Finding) bool { return f.Name == name })]
}
