// Command bench measures the exporter beside kube-state-metrics on one real API
// server, then Prometheus with the rules of each, and prints the figures as Markdown.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// minPods gives each of the probes a workload.
const minPods = probes * podsPerWorkload

// run is every figure for one size of fleet.
type run struct {
	pods                           int
	streaming, plain, peer         served
	rules, driftedRules, peerRules evaluated
	forecast                       forecasted
	churn                          churned
	rareScrape                     time.Duration
	busyCores                      float64
	// laterMemory is the peak after more forecasts and scrapes, and relistMemory after a second list too.
	laterMemory, relistMemory uint64
}

func main() {
	sizes := flag.String("pods", "15000", "sizes of fleet, apart by commas")
	flag.Parse()
	lab.Main(func(t lab.T) {
		var counts []int
		for size := range strings.SplitSeq(*sizes, ",") {
			pods, err := strconv.Atoi(size)
			if err != nil || pods < minPods || pods > 1_000_000 {
				t.Fatalf("-pods: %q is not a number from %d to 1000000", size, minPods)
			}
			counts = append(counts, pods-pods%podsPerWorkload)
		}
		// Nothing may be compiled while a clock runs.
		lab.Build(t, "spread-exporter")
		lab.Tool(t, "kube-state-metrics")
		prototypes := makePrototypes(t)
		printed, _ := json.Marshal(withoutManagedFields(prototypes.pod))
		stored, _ := json.Marshal(prototypes.pod)
		fmt.Printf("A pod is %d bytes of JSON, or %d with managedFields.\n", len(printed), len(stored))

		var runs []run
		for _, pods := range counts {
			f := fleet{prototypes: prototypes, pods: pods, driftedEvery: 20}
			runs = append(runs, measureAll(t, f))
			for _, format := range []string{"json", "yaml"} {
				measureDump(t, f, format).print(os.Stdout, format)
			}
		}
		if len(runs) > 1 {
			printGrowth(os.Stdout, runs[0], runs[len(runs)-1])
		}
	})
}

func measureAll(t lab.T, f fleet) run {
	r := run{pods: f.pods}
	t.Logf("loading %d pods", f.pods)
	cluster := lab.Start(t, lab.Options{
		APIServerOnly: true, APIServerEnv: []string{"GOMEMLIMIT=10GiB"},
		// As before Kubernetes 1.34, the pages of a list then come from etcd.
		APIServerFlags: []string{"--feature-gates=ListFromCacheSnapshot=false"},
	})
	f.load(t, cluster)
	t.Logf("warming the API server, so that whoever is measured first is not put at a disadvantage")
	cluster.StartExporter().Kill()

	t.Logf("measuring kube-state-metrics")
	r.peer = measurePeer(t, cluster, f)
	t.Logf("measuring the exporter")
	var plain, streaming *lab.Exporter
	r.plain, plain = measureExporter(t, cluster, f, false)
	plain.Kill()
	r.streaming, streaming = measureExporter(t, cluster, f, true)
	r.forecast = measureForecast(t, streaming)
	r.rareScrape, r.busyCores = measureRareScrapes(t, cluster, f, streaming)
	r.churn = measureProbes(t, cluster, f, streaming)
	r.laterMemory = streaming.PeakMemory()
	r.printExporters(os.Stdout)

	r.relistMemory = measureRelist(t, cluster, streaming)
	streaming.Kill()
	cluster.StopAPIServer()
	r.printRelist(os.Stdout)

	t.Logf("measuring the rules")
	pack := filepath.Join(tools.Root(), "rules", "spread.rules.yaml")
	r.rules = measureRules(t, r.streaming.exposition, 2, pack, catalog.AlertSkewSustained, f.drifted())
	r.peerRules = measureRules(t, r.peer.exposition, 1, lab.WriteFile(t, "peer.rules.yaml", peerRules), "ZoneSkew", f.drifted())
	f.driftedEvery = 1
	r.driftedRules = measureRules(t, f.exposition(t), 2, pack, catalog.AlertSkewSustained, f.drifted())
	r.printRules(os.Stdout)
	return r
}
