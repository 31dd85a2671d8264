package spread

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// leastSkew tries every placement.
func leastSkew(allowed [][]int, pods []int) int {
	if len(allowed) == 0 {
		return slices.Max(pods) - slices.Min(pods)
	}
	least := math.MaxInt
	for _, domain := range allowed[0] {
		pods[domain]++
		least = min(least, leastSkew(allowed[1:], pods))
		pods[domain]--
	}
	return least
}

func TestLevellerFindsTheEvenestPlacement(t *testing.T) {
	uneven := 0
	for seed := range uint64(3000) {
		dice := rand.New(rand.NewPCG(seed, 1))
		domains := 2 + dice.IntN(3)
		l := newLeveller(domains)
		var allowed [][]int
		for range 1 + dice.IntN(9) {
			own := dice.Perm(domains)
			if dice.IntN(6) == 0 {
				l.addFree()
			} else {
				own = own[:1+dice.IntN(2)]
				set := placement.NewSet(domains)
				set.Add(own...)
				l.addHeld(set)
			}
			allowed = append(allowed, own)
		}
		least := leastSkew(allowed, make([]int, domains))
		for maxSkew := 1; maxSkew <= 3; maxSkew++ {
			if l.within(anyFloor, maxSkew) != (least <= maxSkew) {
				t.Fatalf("seed %d: pods allowed in %v can reach skew %d, but within(%d) is %v", seed, allowed, least, maxSkew, l.within(anyFloor, maxSkew))
			}
		}
		if least > 1 {
			uneven++
		}
	}
	if uneven < 300 {
		t.Errorf("only %d cases could not be evened out, too few to mean much", uneven)
	}
}
