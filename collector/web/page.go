package web

import (
	"bytes"
	"html/template"
	"net/http"
	"time"

	"github.com/spread-exporter/spread-exporter/collector/eviction"
	"github.com/spread-exporter/spread-exporter/collector/model"
	"github.com/spread-exporter/spread-exporter/collector/spread"
)

// Status is what the status page shows.
type Status struct {
	Time      time.Time
	Result    *spread.Result
	Evictions []eviction.Count
	Watches   []model.Watch
	Origin    Origin
}

// Origin says where figures that are not live come from.
type Origin struct {
	// File is the path of a dump.
	File string
	// Steps are the captions of a replay, and Step is the index of the current one.
	Steps []Step
	Step  int
}

// Step is one stage of a replay.
type Step struct {
	Title, Caption string
}

var pageTemplate = template.Must(template.New("status.html").
	Funcs(template.FuncMap{"count": countOf, "number": grouped, "percent": percent}).
	ParseFS(assets, "assets/status.html"))

// Bars are sized by style attributes; nothing else is inline, and nothing comes from outside.
const contentPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; style-src-attr 'unsafe-inline'; " +
	"img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"

func (s *Server) page(w http.ResponseWriter, r *http.Request) {
	view, code := &view{Filter: readFilter(r.URL.Query()), Starting: true}, http.StatusServiceUnavailable
	if s.ready.Load() {
		view, code = newView(s.options.Status(), view.Filter), http.StatusOK
	}
	var page bytes.Buffer
	if err := pageTemplate.Execute(&page, view); err != nil {
		s.options.Logger.Error("Cannot render the status page", "err", err)
		http.Error(w, "Cannot render the status page.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = page.WriteTo(w)
}
