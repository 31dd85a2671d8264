package forecast

import (
	"fmt"
	"math/rand/v2"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// randomCell has three or four zones of one or two nodes, and workloads that ask for about half of them.
func randomCell(seed uint64) *cell {
	dice := rand.New(rand.NewPCG(seed, 3))
	pick := func(values ...string) string { return values[dice.IntN(len(values))] }
	c := newCell(fmt.Sprint("random-", seed), catalog.Modes()[seed%3])
	for _, zone := range pick("abc", "abc", "abcd") {
		c.zones(strings.Repeat(string(zone), 1+dice.IntN(2)), "")
	}
	for left, i := 2000*c.nodes, 0; left > 0 && i < 7; i++ {
		name, replicas, milli := fmt.Sprint("w", i), 1+dice.IntN(6), 200*(1+dice.IntN(6))
		left -= replicas * milli
		shapes := [][]change{
			nil,
			{ct.Spread()},
			{ct.Spread(ct.Hard)},
			{ct.Spread(ct.Hard, ct.MaxSkew(2))},
			{ct.Spread(ct.Hard, ct.HonorTaints)},
			{ct.Spread(ct.Hard, ct.HonorTaints, ct.MinDomains(3))},
			{ct.Spread(ct.Hard, ct.Over(ct.Host)), ct.Spread()},
			{ct.Avoids(ct.Host, name)},
			{ct.Avoids(ct.Host, "w0")},
			{ct.Avoids(ct.Zone, name)},
			{ct.Joins(ct.Zone, "w0")},
			{ct.HostPort(8080)},
			{inZone(pick("a", "b"))},
			{isUrgent},
			{toleratesForever},
		}
		changes := append(shapes[dice.IntN(len(shapes))], cpu(fmt.Sprint(milli, "m")))
		switch dice.IntN(8) {
		case 0:
			var volumes []string
			for range replicas {
				volumes = append(volumes, pick("a", "b", "c", "ab"))
			}
			c.statefulSet(name, replicas, volumes, changes...)
		case 1:
			c.statefulSet(name, replicas, nil, changes...).Spec.PodManagementPolicy = appsv1.ParallelPodManagement
		default:
			c.deployment(min(early+i, late), name, replicas, changes...)
		}
		switch dice.IntN(4) {
		case 0:
			c.budget(name, name, pick("1", "25%"))
		case 1:
			c.minAvailable(name, 2)
		}
	}
	return c
}
