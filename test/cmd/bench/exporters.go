package main

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	scrapes = 11
	// A scrape's time can follow what has changed since the last, so a few are as far apart as the chart's.
	rareScrapes, rareInterval = 5, 30 * time.Second
)

//go:embed peer.rules.yaml
var peerRules string

// served is how one exporter did.
type served struct {
	ready, scrape time.Duration
	// churnRate is how many pods changed in a second while the scrapes were timed.
	churnRate float64
	// Unlike those two, these hardly change when the machine is busy.
	readyCPU, scrapeCPU time.Duration
	peakMemory          uint64
	series              int
	exposition          []byte
}

// fetch scrapes as Prometheus does, accepting gzip.
func fetch(t lab.T, url string, into io.Writer) error {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	lab.Must(t, err)
	answer, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answers %s", url, answer.Status)
	}
	_, err = io.Copy(into, answer.Body)
	return err
}

// measure starts an exporter, and takes it to be ready at the start of the first scrape that is whole.
func measure(t lab.T, cluster *lab.Cluster, f fleet, cmd *exec.Cmd, url string, whole func(exposition []byte) error) (served, *lab.Process) {
	collectServerGarbage(t, cluster)
	var s served
	var text bytes.Buffer
	began := time.Now()
	process := lab.StartCommand(t, cmd)
	lab.Within(t, 3*lab.Patience, "the exporter has the whole fleet", func() error {
		s.ready = time.Since(began)
		text.Reset()
		if err := fetch(t, url, &text); err != nil {
			return err
		}
		return whole(text.Bytes())
	})
	s.readyCPU, s.exposition = cpuTime(t, process), text.Bytes()
	s.series = bytes.Count(s.exposition, []byte("\n")) - bytes.Count(s.exposition, []byte("\n#")) - 1

	collectServerGarbage(t, cluster)
	before, stopChurn := cpuTime(t, process), startChurn(t, cluster, f)
	s.scrape = medianScrape(t, url, scrapes, time.Second)
	s.churnRate, s.peakMemory = stopChurn(), process.PeakMemory()
	s.scrapeCPU = (cpuTime(t, process) - before) / scrapes
	return s, process
}

func medianScrape(t lab.T, url string, count int, pause time.Duration) time.Duration {
	times := make([]time.Duration, count)
	for i := range times {
		time.Sleep(pause)
		began := time.Now()
		lab.Must(t, fetch(t, url, io.Discard))
		times[i] = time.Since(began)
	}
	t.Logf("scrapes %s apart: %v", pause, times)
	return median(times)
}

// measureRareScrapes also gives the share of a core that the exporter used meanwhile, as some of a scrape's work is done before it.
func measureRareScrapes(t lab.T, cluster *lab.Cluster, f fleet, exporter *lab.Exporter) (scrape time.Duration, cores float64) {
	began, before, stopChurn := time.Now(), cpuTime(t, exporter.Process), startChurn(t, cluster, f)
	defer stopChurn()
	scrape = medianScrape(t, exporter.URL+"/metrics", rareScrapes, rareInterval)
	return scrape, (cpuTime(t, exporter.Process) - before).Seconds() / time.Since(began).Seconds()
}

// A collection of the API server's heap takes many seconds, and nobody should pay for another's garbage.
func collectServerGarbage(t lab.T, cluster *lab.Cluster) {
	lab.Must(t, cluster.Client.CoreV1().RESTClient().Get().AbsPath("/debug/pprof/heap").Param("gc", "1").Do(t.Context()).Error())
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func hasSeries(exposition []byte, name, ending string, want int) error {
	got := 0
	for line := range bytes.Lines(exposition) {
		if bytes.HasPrefix(line, []byte(name+"{")) && bytes.HasSuffix(line, []byte(ending+"\n")) {
			got++
		}
	}
	return lab.Equal(name+" series", got, want)
}

func (f fleet) isExported(exposition []byte) error {
	if err := hasSeries(exposition, "spread_constraint_pods", fmt.Sprint("} ", podsPerWorkload), f.workloads()); err != nil {
		return err
	}
	return hasSeries(exposition, "spread_constraint_skew", fmt.Sprint("} ", podsPerWorkload/2), f.drifted())
}

func measureExporter(t lab.T, cluster *lab.Cluster, f fleet, streaming bool) (served, *lab.Exporter) {
	address := lab.FreeAddress(t)
	cmd := exec.Command(lab.Build(t, "spread-exporter"), "--kubeconfig", cluster.Kubeconfig, "--web.listen-address", address, "--counter-lead-in=0s")
	cmd.Env = append(os.Environ(), fmt.Sprint("KUBE_FEATURE_WatchListClient=", streaming))
	s, process := measure(t, cluster, f, cmd, "http://"+address+"/metrics", func(exposition []byte) error {
		forecast := hasSeries(exposition, "spread_forecast_missing_cpu_cores", "", len(lab.Zones()))
		return errors.Join(f.isExported(exposition), forecast)
	})
	return s, &lab.Exporter{Process: process, Address: address, URL: "http://" + address}
}

// measurePeer runs kube-state-metrics with no more than its rules read.
func measurePeer(t lab.T, cluster *lab.Cluster, f fleet) served {
	address := lab.FreeAddress(t)
	host, port, _ := net.SplitHostPort(address)
	_, telemetryPort, _ := net.SplitHostPort(lab.FreeAddress(t))
	needed := slices.Compact(slices.Sorted(slices.Values(regexp.MustCompile(`kube_\w+`).FindAllString(peerRules, -1))))
	cmd := exec.Command(lab.Tool(t, "kube-state-metrics"), "--kubeconfig", cluster.Kubeconfig,
		"--host", host, "--port", port, "--telemetry-host", host, "--telemetry-port", telemetryPort,
		"--resources=nodes,pods,replicasets,poddisruptionbudgets", "--metric-allowlist="+strings.Join(needed, ","),
		"--metric-labels-allowlist=nodes=[topology.kubernetes.io/zone,pool]", "--metric-opt-in-list=kube_pod_nodeselectors")
	s, process := measure(t, cluster, f, cmd, "http://"+address+"/metrics", func(exposition []byte) error {
		if err := hasSeries(exposition, "kube_replicaset_owner", "", f.workloads()); err != nil {
			return err
		}
		return hasSeries(exposition, "kube_pod_info", "", f.pods)
	})
	process.Kill()
	return s
}

// loaded is how the reading of a dump did.
type loaded struct {
	size, peakMemory uint64
	time, cpu        time.Duration
}

func measureDump(t lab.T, f fleet, format string) loaded {
	path := f.writeDump(t, format)
	defer os.Remove(path)
	file, err := os.Stat(path)
	lab.Must(t, err)
	address := lab.FreeAddress(t)
	began := time.Now()
	exporter := lab.LaunchExporter(t, address, "--from-file", path, "--forecast-interval=0")
	defer exporter.Kill()
	lab.Within(t, 3*lab.Patience, "the dump is read", func() error { return fetch(t, exporter.URL+"/readyz", io.Discard) })
	took, cpu := time.Since(began), cpuTime(t, exporter.Process)
	lab.Must(t, f.isExported([]byte(exporter.Exposition())))
	return loaded{uint64(file.Size()), exporter.PeakMemory(), took, cpu}
}
