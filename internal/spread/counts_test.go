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
