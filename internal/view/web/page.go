package web

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

//go:embed assets
var assets embed.FS

// Bars are sized by style attributes; nothing else is inline, and nothing comes from outside.
const contentPolicy = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'self'; " +
	"style-src-attr 'unsafe-inline'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'self'"

// parsePage joins the layout with the files that define a page's title and content.
func parsePage(names ...string) *template.Template {
	paths := []string{"assets/templates/layout.html", "assets/templates/parts.html"}
	for _, name := range names {
		paths = append(paths, "assets/templates/"+name+".html")
	}
	return template.Must(template.New("layout.html").Funcs(words).ParseFS(assets, paths...))
}

// frame is what the layout needs. Every page's view embeds it.
type frame struct {
	Status
	// Root leads from the page to the exporter's root. Links are relative, so that a proxy may add a prefix.
	Root     string
	Starting bool
	// Static pages show nothing of the cluster.
	Static bool
	// Broken are the watches that leave the figures old.
	Broken []string
}

func (s *Server) frame(r *http.Request) frame {
	f := frame{Root: rootFrom(r), Starting: !s.ready.Load()}
	if !f.Starting {
		f.Status = s.options.Status()
		f.Broken = model.Stale(f.Watches)
	}
	return f
}

func rootFrom(r *http.Request) string {
	return cmp.Or(strings.Repeat("../", strings.Count(r.URL.EscapedPath(), "/")-1), "./")
}

// RefreshSeconds is how often the page asks for news, or 0 if it never does.
func (f frame) RefreshSeconds() int {
	switch {
	case f.Static:
		return 0
	case f.Starting || len(f.Origin.Steps) > 0:
		return 1
	}
	return 5
}

// code is the status of a page whose subject does or does not exist.
func (f frame) code(found bool) int {
	switch {
	case f.Starting:
		return http.StatusServiceUnavailable
	case !found:
		return http.StatusNotFound
	}
	return http.StatusOK
}

func (s *Server) render(w http.ResponseWriter, code int, page *template.Template, view any) {
	var text bytes.Buffer
	if err := page.Execute(&text, view); err != nil {
		s.options.Logger.Error("Cannot render the status page", "err", err)
		http.Error(w, "Cannot render the status page.", http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(code)
	_, _ = text.WriteTo(w)
}

// bundle serves the files of one folder of assets as one, in the order of their names.
func bundle(folder string) http.HandlerFunc {
	// Embedded files can always be read.
	paths, _ := fs.Glob(assets, "assets/"+folder+"/*")
	var joined []byte
	for _, path := range paths {
		text, _ := assets.ReadFile(path)
		joined = append(joined, text...)
	}
	return func(w http.ResponseWriter, r *http.Request) {
		http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(joined))
	}
}

func workloadPath(namespace, workloadType, name string) string {
	return "workloads/" + url.PathEscape(namespace) + "/" + url.PathEscape(workloadType) + "/" + url.PathEscape(name)
}

func zonePath(zone string) string {
	return "zones/" + url.PathEscape(zone)
}
