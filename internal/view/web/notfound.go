package web

import "net/http"

var notFoundPage = parsePage("notfound")

type notFoundView struct {
	frame
	Path string
}

func (s *Server) notFound(w http.ResponseWriter, r *http.Request) {
	s.render(w, http.StatusNotFound, notFoundPage, notFoundView{frame{Root: rootFrom(r), Static: true}, r.URL.Path})
}
