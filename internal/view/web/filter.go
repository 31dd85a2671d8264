package web

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

const rowsPerPage = 50

// filter is the list's query. All of it is in the address.
type filter struct {
	Namespace, Team, Name string
	// Levels are those to list, worst first. With none, all are.
	Levels []catalog.Level
	// UnknownLevels were asked for, and do not exist.
	UnknownLevels []string
}

func readFilter(query url.Values) filter {
	f := filter{Namespace: strings.TrimSpace(query.Get("namespace")), Team: query.Get("team"), Name: strings.TrimSpace(query.Get("name"))}
	asked := strings.Fields(strings.ReplaceAll(strings.ToLower(strings.Join(query["level"], ",")), ",", " "))
	f.Levels = slices.DeleteFunc(catalog.Levels(), func(level catalog.Level) bool { return !slices.Contains(asked, string(level)) })
	// A level that does not exist must not give an empty list, which would look healthy.
	f.UnknownLevels = slices.DeleteFunc(asked, func(name string) bool { return catalog.Level(name).Rank() >= 0 })
	return f
}

func (f filter) query() url.Values {
	query := url.Values{}
	for name, value := range map[string]string{"namespace": f.Namespace, "team": f.Team, "name": f.Name} {
		if value != "" {
			query.Set(name, value)
		}
	}
	for _, level := range f.Levels {
		query.Add("level", string(level))
	}
	return query
}

// find applies all of the filter but its levels. The closest matches come first, and otherwise the order is kept.
func (f filter) find(entries []*entry) []*entry {
	var found [noMatch][]*entry
	search, namespace := readSearch(f.Name)
	// Until a whole namespace has been typed, it stands for all that hold the text.
	whole := slices.ContainsFunc(entries, func(e *entry) bool { return e.Namespace == f.Namespace })
	for _, e := range entries {
		chosen := e.Namespace == f.Namespace || !whole && strings.Contains(e.Namespace, strings.ToLower(f.Namespace))
		if !chosen || namespace != "" && e.Namespace != namespace || f.Team != "" && e.Team != f.Team {
			continue
		}
		if how := min(matchOf(search, e), matchOf(withOwnType(search, e), e)); how != noMatch {
			found[how] = append(found[how], e)
		}
	}
	return slices.Concat(found[:]...)
}

var namespaceFlag = regexp.MustCompile(`(?:^|\s)(?:-n|--namespace)[\s=]+(\S+)`)

// readSearch takes kubectl's -n out of a search.
func readSearch(text string) (search, namespace string) {
	text = strings.ToLower(text)
	if flag := namespaceFlag.FindStringSubmatch(text); flag != nil {
		text, namespace = strings.Replace(text, flag[0], "", 1), flag[1]
	}
	return strings.TrimSpace(text), namespace
}

// withOwnType spells out the type in "deploy/web" or "sts db", if it is the workload's.
func withOwnType(search string, e *entry) string {
	if i := strings.IndexAny(search, "/ "); i >= 0 && report.MeansType(search[:i], e.Type) {
		return strings.ToLower(e.Type) + "/" + search[i+1:]
	}
	return search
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
		return "?" + query.Encode() + "#list"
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
