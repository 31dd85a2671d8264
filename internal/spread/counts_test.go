package spread

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func countsOf(pods []int) counts {
	return counts{slices.DeleteFunc(slices.Clone(pods), func(n int) bool { return n == 0 }), len(pods)}
}

// searchMoves tries every sequence of single moves, shortest first.
func searchMoves(start []int, maxSkew int) int {
	seen := map[string]bool{}
	for moves, level := 0, [][]int{start}; ; moves++ {
		var next [][]int
		for _, pods := range level {
			if slices.Max(pods)-slices.Min(pods) <= maxSkew {
				return moves
			}
			for from := range pods {
				for to := range pods {
					moved := slices.Clone(pods)
					moved[from]--
					moved[to]++
					slices.Sort(moved)
					if key := fmt.Sprint(moved); moved[0] >= 0 && !seen[key] {
						seen[key], next = true, append(next, moved)
					}
				}
			}
		}
		level = next
	}
}

func TestMinMovesEqualsBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		pods, maxSkew := make([]int, 1+r.IntN(5)), 1+r.IntN(4)
		for i := range pods {
			pods[i] = r.IntN(3) * r.IntN(7)
		}
		if got, want := countsOf(pods).minMoves(maxSkew), searchMoves(pods, maxSkew); got != want {
			t.Fatalf("%v with maxSkew %d: got %d moves, want %d", pods, maxSkew, got, want)
		}
	}
}

func TestMinMovesAtTheEdges(t *testing.T) {
	for _, c := range []struct {
		counts        counts
		maxSkew, want int
	}{
		{counts{}, 1, 0},
		{counts{[]int{250, 250}, 3}, 1, 166},
		{counts{[]int{250, 250}, 3}, math.MaxInt32, 0},
		{counts{[]int{20000}, 5000}, 1, 19996},
	} {
		if got := c.counts.minMoves(c.maxSkew); got != c.want {
			t.Errorf("%+v: got %d", c, got)
		}
	}
}

// searchBeside tries every placement of the pods, and gives the fewest moves to one within maxSkew of the fixed counts, or -1.
func searchBeside(start, fixed []int, maxSkew int) int {
	best := -1
	var place func(placed []int, left, moves int)
	place = func(placed []int, left, moves int) {
		if len(placed) == len(start) {
			if all := slices.Concat(placed, fixed); left == 0 && slices.Max(all)-slices.Min(all) <= maxSkew && (best < 0 || moves < best) {
				best = moves
			}
			return
		}
		for pods := range left + 1 {
			place(append(placed, pods), left-pods, moves+max(start[len(placed)]-pods, 0))
		}
	}
	total := 0
	for _, pods := range start {
		total += pods
	}
	place(nil, total, 0)
	return best
}

func TestMovesBesideDomainsThatAreDownEqualBruteForce(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	draw := func(domains int) (pods []int) {
		for range domains {
			pods = append(pods, r.IntN(3)*r.IntN(3))
		}
		return pods
	}
	for range 2000 {
		usable, down, maxSkew := draw(1+r.IntN(3)), draw(1+r.IntN(2)), 1+r.IntN(3)
		got, possible := countsOf(usable).minMovesTo(countsOf(down).floorsBeside(maxSkew), maxSkew)
		if want := searchBeside(usable, down, maxSkew); possible != (want >= 0) || possible && got != want {
			t.Fatalf("%v beside %v with maxSkew %d: got %d moves (%t), want %d", usable, down, maxSkew, got, possible, want)
		}
	}
}
