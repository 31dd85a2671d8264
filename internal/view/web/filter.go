package web

import (
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

const rowsPerPage = 50

// filter is the list's query. All of it is in the address.
type filter struct {
	Namespace, Team, Name string
	Level                 catalog.Level
}

func readFilter(query url.Values) filter {
	f := filter{Namespace: query.Get("namespace"), Team: query.Get("team"), Name: strings.TrimSpace(query.Get("name"))}
	// A level that does not exist must not give an empty list, which would look healthy.
	if level := catalog.Level(strings.ToLower(query.Get("level"))); slices.Contains(catalog.Levels(), level) {
		f.Level = level
	}
	return f
}

func (f filter) query() url.Values {
	query := url.Values{}
	fields := map[string]string{"namespace": f.Namespace, "team": f.Team, "name": f.Name, "level": string(f.Level)}
	for name, value := range fields {
		if value != "" {
			query.Set(name, value)
		}
	}
	return query
}

// find applies all of the filter but its level. The closest matches come first, and otherwise the order is kept.
func (f filter) find(entries []*entry) []*entry {
	var found [noMatch][]*entry
	search := strings.ToLower(f.Name)
	for _, e := range entries {
		if f.Namespace != "" && e.Namespace != f.Namespace || f.Team != "" && e.Team != f.Team {
			continue
		}
		if how := matchOf(search, e); how != noMatch {
			found[how] = append(found[how], e)
		}
	}
	return slices.Concat(found[:]...)
}

type match int

const (
	wholeName match = iota
	wholeNamespace
	partOfName
	noMatch
)

// matchOf takes a name as alerts, kubectl and the addresses of pages write it, or a namespace.
func matchOf(search string, e *entry) match {
	if search == "" {
		return wholeName
	}
	namespace, kind, name := strings.ToLower(e.Namespace), strings.ToLower(e.Type), strings.ToLower(e.Name)
	spellings := []string{name}
	if strings.Contains(search, "/") {
		short := namespace + "/" + name
		spellings = append(spellings, short, short+" ("+kind+")", kind+"/"+name, namespace+"/"+kind+"/"+name)
	}
	switch {
	case slices.Contains(spellings, search):
		return wholeName
	case search == namespace:
		return wholeNamespace
	case slices.ContainsFunc(append(spellings, namespace), func(s string) bool { return strings.Contains(s, search) }):
		return partOfName
	}
	return noMatch
}

// pager places one page within a list.
type pager struct {
	First, Last, Total int
	Previous, Next     string
}

// paginate returns the page that is asked for, or the nearest. Its links keep the rest of the query.
func paginate[T any](all []T, asked string, query url.Values) ([]T, pager) {
	link := func(page int) string {
		query.Set("page", strconv.Itoa(page))
		return "?" + query.Encode()
	}
	pages := max((len(all)+rowsPerPage-1)/rowsPerPage, 1)
	page, _ := strconv.Atoi(asked)
	page = min(max(page, 1), pages)
	p := pager{First: (page-1)*rowsPerPage + 1, Last: min(page*rowsPerPage, len(all)), Total: len(all)}
	if page > 1 {
		p.Previous = link(page - 1)
	}
	if page < pages {
		p.Next = link(page + 1)
	}
	return all[p.First-1 : p.Last], p
}
