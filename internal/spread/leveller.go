package spread

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// leveller finds the evenest placement of pods, some of which may go only to some domains.
//
// It places each held pod in the emptiest domain that it can reach, by itself or by
// pushing other held pods along. That keeps the largest count as small, and the
// smallest as large, as any placement can. Free pods then fill up from below.
type leveller struct {
	domains, total int
	held           map[int]int
	classes        []*heldClass
}

// heldClass is the pods that may go to the same two or more domains.
type heldClass struct {
	domains placement.Set
	pods    map[int]int
}

func newLeveller(domains int) *leveller {
	return &leveller{domains: domains, held: map[int]int{}}
}

func (l *leveller) addFree() {
	l.total++
}

func (l *leveller) addHeld(domains placement.Set) {
	l.total++
	start := l.classOf(domains)
	// takenBy says which class would move a pod into a domain, and leaves which domain a class would move it from.
	takenBy, leaves := map[int]*heldClass{}, map[*heldClass]int{start: placement.NoDomain}
	emptiest := placement.NoDomain
search:
	for queue := []*heldClass{start}; len(queue) > 0; queue = queue[1:] {
		for domain := range queue[0].domains.All() {
			if takenBy[domain] != nil {
				continue
			}
			takenBy[domain] = queue[0]
			if emptiest == placement.NoDomain || l.held[domain] < l.held[emptiest] {
				emptiest = domain
			}
			if l.held[domain] == 0 {
				break search
			}
			for _, class := range l.classes {
				if _, queued := leaves[class]; !queued && class.pods[domain] > 0 {
					leaves[class], queue = domain, append(queue, class)
				}
			}
		}
	}
	l.held[emptiest]++
	for domain := emptiest; domain != placement.NoDomain; {
		class := takenBy[domain]
		class.pods[domain]++
		if domain = leaves[class]; domain != placement.NoDomain {
			class.pods[domain]--
		}
	}
}

// classOf keeps no class for a single domain: its pods never move, and local volumes would make thousands.
func (l *leveller) classOf(domains placement.Set) *heldClass {
	class := &heldClass{domains, map[int]int{}}
	if domains.Count() == 1 {
		return class
	}
	if i := slices.IndexFunc(l.classes, func(c *heldClass) bool { return slices.Equal(c.domains, domains) }); i >= 0 {
		return l.classes[i]
	}
	l.classes = append(l.classes, class)
	return class
}

// within says whether the free pods can lift every domain to within maxSkew of the fullest.
func (l *leveller) within(allowed floors, maxSkew int) bool {
	floor := allowed.lowest
	for _, pods := range l.held {
		floor = max(floor, pods-maxSkew)
	}
	needed := floor * (l.domains - len(l.held))
	for _, pods := range l.held {
		needed += max(pods, floor)
	}
	return needed <= l.total && floor <= allowed.highest
}
