package web

import (
	"net/http"

	"github.com/spread-exporter/spread-exporter/internal/catalog/runbook"
)

var runbooksPage = parsePage("runbooks")

type runbooksView struct {
	frame
	Runbooks []runbook.Runbook
	Guides   []runbook.Guide
}

// runbooks answers before the cluster is read, since some alerts say that it cannot be.
func (s *Server) runbooks(w http.ResponseWriter, r *http.Request) {
	view := runbooksView{frame{Root: rootFrom(r), Static: true}, runbook.All(), runbook.Guides()}
	s.render(w, http.StatusOK, runbooksPage, view)
}
