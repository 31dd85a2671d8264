package placement

import (
	"iter"
	"math/bits"
	"slices"
)

// Set is a set of nodes or domains, by number. It lets placement rules be
// applied to 64 nodes at a time. A set that was made before nodes were added lacks those.
type Set []uint64

// NewSet returns an empty set with room for numbers below size.
func NewSet(size int) Set {
	return make(Set, (size+63)/64)
}

// Add puts members in the set.
func (s Set) Add(members ...int) {
	for _, i := range members {
		s[i/64] |= 1 << (i % 64)
	}
}

// with returns a new set that has one more member, and room for it.
func (s Set) with(i int) Set {
	result := s.resized(max(64*len(s), i+1))
	result.Add(i)
	return result
}

// resized returns a new set of the members below size.
func (s Set) resized(size int) Set {
	result := NewSet(size)
	if copy(result, s); size%64 != 0 {
		result[size/64] &= 1<<(size%64) - 1
	}
	return result
}

func (s Set) word(i int) uint64 {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// Remove takes a member out of the set.
func (s Set) Remove(i int) {
	s[i/64] &^= 1 << (i % 64)
}

// Has says whether i is a member.
func (s Set) Has(i int) bool {
	return s.word(i/64)&(1<<(i%64)) != 0
}

// Count is the number of members.
func (s Set) Count() int {
	total := 0
	for _, word := range s {
		total += bits.OnesCount64(word)
	}
	return total
}

// Empty says whether the set has no member.
func (s Set) Empty() bool {
	return !slices.ContainsFunc(s, func(word uint64) bool { return word != 0 })
}

// Meets says whether the sets have a member in common.
func (s Set) Meets(other Set) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// And returns the members of both sets.
func (s Set) And(other Set) Set {
	result := make(Set, len(s))
	for i := range min(len(s), len(other)) {
		result[i] = s[i] & other[i]
	}
	return result
}

// Or returns the members of either set.
func (s Set) Or(other Set) Set {
	result := make(Set, max(len(s), len(other)))
	copy(result, s)
	result.Include(other)
	return result
}

// Without returns the members that the other set lacks.
func (s Set) Without(other Set) Set {
	result := slices.Clone(s)
	result.Drop(other)
	return result
}

// Include adds the members of the other set, in place. It must have room for them.
func (s Set) Include(other Set) {
	for i, word := range other {
		if word != 0 {
			s[i] |= word
		}
	}
}

// Keep removes the members that the other set lacks, in place.
func (s Set) Keep(other Set) {
	shared := min(len(s), len(other))
	for i := range shared {
		s[i] &= other[i]
	}
	clear(s[shared:])
}

// Drop removes the members of the other set, in place.
func (s Set) Drop(other Set) {
	for i := range min(len(s), len(other)) {
		s[i] &^= other[i]
	}
}

// All yields the members in order, and skips any that are dropped meanwhile.
func (s Set) All() iter.Seq[int] {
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
