package collector_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/collector"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

func pick[V any](r *rand.Rand, values ...V) V {
	return values[r.IntN(len(values))]
}

// randomCluster draws from few names, so that two clusters have many objects in common.
func randomCluster(r *rand.Rand) *ct.Cluster {
	c := ct.New()
	for i := range 2 + r.IntN(6) {
		c.Node(fmt.Sprint("n", i), pick(r, "a", "b", "c", ""), ct.Labelled("pool", pick(r, "x", "y")),
			pick(r, ct.Cordoned, ct.NotReady, ct.Tainted("gpu"), ct.Labelled("spare", ""), ct.Labelled("spare", "")))
	}
	for i := range 1 + r.IntN(4) {
		name, kind := fmt.Sprint("w", i), pick(r, "Deployment", "Deployment", "StatefulSet", "DaemonSet")
		for range 1 + r.IntN(4) {
			at := ct.At{fmt.Sprint("n", r.IntN(8)): 1 + r.IntN(3), pick(r, "n0", "n1", ct.Pending): 1 + r.IntN(2)}
			pods := c.Workload("apps/v1", kind, name, at, ct.Revision(pick(r, "1", "2")),
				ct.Spread(ct.MaxSkew(pick[int32](r, 1, 2)), pick(r, ct.Hard, ct.ByRevision, ct.Over(ct.Host), ct.Over("pool"), ct.Counting(ct.Selector("app", "w0")))),
				pick(r, ct.Selects("pool", "x"), ct.Tolerates("gpu"), ct.Unready, ct.Terminating, ct.InPhase(corev1.PodFailed), apart))
			if r.IntN(4) == 0 {
				c.Pin(pods[0], ct.Zone, "a")
			}
		}
		if r.IntN(2) == 0 {
			c.Budget(name, pick(r, "0", "1", "10%"), 1+r.IntN(12))
		}
		c.Owner(kind, name).SetLabels(map[string]string{"team": pick(r, "red", "blue")})
	}
	c.Settle()
	return c
}

// Each object's own changes keep their order, as a watch keeps it. Everything else is shuffled.
func TestAnyOrderOfChangesEndsAsADumpOfTheFinalState(t *testing.T) {
	options := collector.Options{WorkloadLabels: []string{"team"}}
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		states := []*ct.Cluster{randomCluster(r), randomCluster(r), randomCluster(r)}
		var converter model.Converter
		histories := histories(states, &converter)

		live := newExporter(t, options)
		for len(histories) > 0 {
			i := r.IntN(len(histories))
			live.apply(histories[i][0], histories[i][1])
			if histories[i] = histories[i][1:]; len(histories[i]) == 1 {
				histories = slices.Delete(histories, i, i+1)
			}
			if r.IntN(40) == 0 {
				live.scrape()
			}
		}
		if got, want := gauges(live), gauges(newExporter(t, options).load(states[len(states)-1])); got != want {
			t.Fatalf("seed %d: the changes end in\n%s\nbut the dump gives\n%s", seed, got, want)
		}
	}
}

// histories lists each object's versions from before the first state to the last, with nil where it is absent.
func histories(states []*ct.Cluster, converter *model.Converter) [][]model.Object {
	var all [][]model.Object
	position := map[string]int{}
	for i, state := range states {
		for _, object := range state.Objects {
			key := string(object.GetUID())
			if _, ok := position[key]; !ok {
				position[key], all = len(all), append(all, make([]model.Object, len(states)+1))
			}
			all[position[key]][i+1] = converter.Convert(object)
		}
	}
	return all
}

// gauges leaves out the counters, which are meant to remember the way that was taken.
func gauges(e *exporter) string {
	lines := strings.Split(e.text(), "\n")
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "_total") }), "\n")
}
