package spread

import (
	"math"
	"slices"
	"sort"
)

// counts are the pods in each domain of a set. Empty domains are only counted,
// since under the hostname key nearly all are.
type counts struct {
	filled  []int
	domains int
}

// skew is the largest count minus the smallest, or minus 0 with fewer domains than minDomains.
func (c counts) skew(minDomains int) int {
	if len(c.filled) == 0 {
		return 0
	}
	if len(c.filled) < c.domains || c.domains < minDomains {
		return slices.Max(c.filled)
	}
	return slices.Max(c.filled) - slices.Min(c.filled)
}

// floors bound the count of the emptiest domain.
type floors struct {
	lowest, highest int
}

var anyFloor = floors{0, math.MaxInt}

// floorsBeside are those that leave other domains within maxSkew of domains whose counts cannot change.
func (c counts) floorsBeside(maxSkew int) floors {
	switch {
	case len(c.filled) == 0:
		return floors{0, 0}
	case len(c.filled) < c.domains:
		return floors{max(slices.Max(c.filled)-maxSkew, 0), 0}
	}
	return floors{max(slices.Max(c.filled)-maxSkew, 0), slices.Min(c.filled)}
}

// minMoves is the fewest pods to move so that no two domains differ by more than maxSkew.
func (c counts) minMoves(maxSkew int) int {
	if c.skew(0) <= maxSkew {
		return 0
	}
	moves, _ := c.minMovesTo(anyFloor, maxSkew)
	return moves
}

// minMovesTo is minMoves for some floors only, which may all be out of reach.
//
// Every domain must end between some floor and floor+maxSkew. One move can take
// from a domain above that band and give to one below it, so a floor costs the
// greater of its surplus and its shortfall. As the floor rises the first falls
// and the second grows, and the best floor is where they cross.
func (c counts) minMovesTo(allowed floors, maxSkew int) (moves int, possible bool) {
	if c.domains == 0 {
		return 0, false
	}
	total := 0
	for _, pods := range c.filled {
		total += pods
	}
	cost := func(floor int) (surplus, shortfall int) {
		shortfall = floor * (c.domains - len(c.filled))
		for _, pods := range c.filled {
			surplus += max(pods-floor-maxSkew, 0)
			shortfall += max(floor-pods, 0)
		}
		return surplus, shortfall
	}
	// Outside these floors the band cannot hold the total.
	lowest, highest := max((total+c.domains-1)/c.domains-maxSkew, allowed.lowest), min(total/c.domains, allowed.highest)
	if lowest > highest {
		return 0, false
	}
	crossing := lowest + sort.Search(highest-lowest, func(i int) bool {
		surplus, shortfall := cost(lowest + i)
		return shortfall >= surplus
	})
	surplus, shortfall := cost(crossing)
	moves = max(surplus, shortfall)
	if crossing > lowest {
		surplus, _ = cost(crossing - 1)
		moves = min(moves, surplus)
	}
	return moves, true
}
