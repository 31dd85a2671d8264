package placement

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// SelectorIndex finds the items that a label selector matches, without visiting
// each one. It is not safe for concurrent use.
type SelectorIndex[T any] struct {
	items    []T
	labelsOf func(T) labels.Set
	// byKey is filled when it is first needed, and byLabel one key at a time, as selectors ask for them.
	byKey   map[string][]T
	byLabel map[string]map[string][]T
}

// NewSelectorIndex indexes items, such as the groups of like pods in one namespace.
func NewSelectorIndex[T any](items []T, labelsOf func(T) labels.Set) *SelectorIndex[T] {
	return &SelectorIndex[T]{items: items, labelsOf: labelsOf, byLabel: map[string]map[string][]T{}}
}

// Add indexes one more item.
func (x *SelectorIndex[T]) Add(item T) {
	if x.items = append(x.items, item); x.byKey == nil && len(x.byLabel) == 0 {
		return
	}
	for key, value := range x.labelsOf(item) {
		if x.byKey != nil {
			x.byKey[key] = append(x.byKey[key], item)
		}
		if byValue := x.byLabel[key]; byValue != nil {
			byValue[value] = append(byValue[value], item)
		}
	}
}

// Selected returns a new list of the items that match. A nil selector matches none.
func (x *SelectorIndex[T]) Selected(selector *model.Selector) []T {
	if selector == nil {
		return nil
	}
	var selected []T
	for _, candidates := range x.candidates(selector) {
		for _, item := range candidates {
			if selector.Matches(x.labelsOf(item)) {
				selected = append(selected, item)
			}
		}
	}
	return selected
}

// candidates returns the items that meet the selector's narrowest requirement.
func (x *SelectorIndex[T]) candidates(selector *model.Selector) [][]T {
	narrowest, fewest := [][]T{x.items}, len(x.items)
	for _, requirement := range selector.Requirements {
		var lists [][]T
		switch requirement.Operator() {
		case selection.Equals, selection.In:
			values := requirement.ValuesUnsorted()
			slices.Sort(values)
			for _, value := range slices.Compact(values) {
				lists = append(lists, x.withLabel(requirement.Key(), value))
			}
		case selection.Exists:
			lists = append(lists, x.withKey(requirement.Key()))
		default:
			continue
		}
		size := 0
		for _, list := range lists {
			size += len(list)
		}
		if size < fewest {
			narrowest, fewest = lists, size
		}
	}
	return narrowest
}

func (x *SelectorIndex[T]) withKey(key string) []T {
	if x.byKey == nil {
		x.byKey = map[string][]T{}
		for _, item := range x.items {
			for own := range x.labelsOf(item) {
				x.byKey[own] = append(x.byKey[own], item)
			}
		}
	}
	return x.byKey[key]
}

// Selectors mostly name a few keys. For so many, a pass over the items costs less than filling byKey.
const fewKeys = 4

func (x *SelectorIndex[T]) withLabel(key, value string) []T {
	return Remember(x.byLabel, key, func() map[string][]T {
		items := x.items
		if len(x.byLabel) >= fewKeys {
			items = x.withKey(key)
		}
		byValue := map[string][]T{}
		for _, item := range items {
			if own, has := x.labelsOf(item)[key]; has {
				byValue[own] = append(byValue[own], item)
			}
		}
		return byValue
	})[value]
}
