package ruletest

import (
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
)

// Exist fails unless the rules give each selector a series, in a cluster where
// enough is wrong that every record has one.
func Exist(t *testing.T, promtool string, rules []byte, selectors []string) {
	t.Helper()
	s := scenario{minutes: 61, at: func(m int) []replica {
		r := replica{target: `cluster="east",`, cordoned: nodesPerZone * bit(m > 0), karpenter: every(1, 1), forecasts: true}
		// SpreadNoRoomForZoneLoss needs a cluster that is not being drained.
		return append(pair(m, replica{target: `cluster="west",`, forecasts: true}, atLimit), pair(m, r,
			workload{zones: [3]int{9, 3, 0}, evicted: every(1, 1), descheduled: every(1, 1), fault: catalog.PDBRoundsUp,
				info: `label_team="a"`},
			workload{name: "down", zones: [3]int{1, 0, 0}, unready: 1, minReady: "2", unboundClaim: true},
			workload{name: "fragile", zones: even, fragile: true},
		)...)
	}}
	for _, selector := range selectors {
		s.figures = append(s.figures, figure{s.minutes, "absent(" + selector + ")", nil})
	}
	path, _ := install(t, promtool, rules)
	play(t, promtool, testFileFor(s, path))
}
