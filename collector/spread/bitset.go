package spread

import (
	"iter"
	"math/bits"
	"slices"
)

// bitset is a set of nodes or domains, by number. It lets placement rules be
// applied to 64 nodes at a time. Sets that are combined have the same size.
type bitset []uint64

func newBitset(size int) bitset {
	return make(bitset, (size+63)/64)
}

func (s bitset) add(members ...int) {
	for _, i := range members {
		s[i/64] |= 1 << (i % 64)
	}
}

func (s bitset) has(i int) bool {
	return s[i/64]&(1<<(i%64)) != 0
}

func (s bitset) count() int {
	total := 0
	for _, word := range s {
		total += bits.OnesCount64(word)
	}
	return total
}

func (s bitset) empty() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return word != 0 })
}

func (s bitset) and(other bitset) bitset {
	result := make(bitset, len(s))
	for i := range s {
		result[i] = s[i] & other[i]
	}
	return result
}

func (s bitset) or(other bitset) bitset {
	result := make(bitset, len(s))
	for i := range s {
		result[i] = s[i] | other[i]
	}
	return result
}

func (s bitset) without(other bitset) bitset {
	result := slices.Clone(s)
	result.drop(other)
	return result
}

func (s bitset) drop(other bitset) {
	for i := range s {
		s[i] &^= other[i]
	}
}

// all yields the members in order, and skips any that are dropped meanwhile.
func (s bitset) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range s {
			for word := s[i]; word != 0; word = word & (word - 1) & s[i] {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
