package main

import (
	"fmt"
	"io"
	"time"
)

type quantity interface {
	int | uint64 | time.Duration
}

// show takes a uint64 to be bytes.
func show[Q quantity](q Q) string {
	switch q := any(q).(type) {
	case uint64:
		return fmt.Sprintf("%d MiB", q>>20)
	case time.Duration:
		return fmt.Sprintf("%.2f s", q.Seconds())
	}
	return fmt.Sprint(q)
}

// row compares a with b. A limit of 0 is no target.
func row[Q quantity](w io.Writer, name string, a, b Q, limit float64) {
	ratio := float64(a) / float64(b)
	fmt.Fprintf(w, "| %s | %s | %s | %.3f | %s |\n", name, show(a), show(b), ratio, verdict(ratio, limit))
}

func verdict(ratio, limit float64) string {
	switch {
	case limit == 0:
		return ""
	case ratio <= limit:
		return fmt.Sprintf("%g, met", limit)
	}
	return fmt.Sprintf("%g, **missed**", limit)
}

const besidePeer = "\n| %d pods | spread-exporter | kube-state-metrics | Ratio | Target |\n|---|---|---|---|---|\n"

// target applies only to the largest cluster that Kubernetes supports.
func (r run) target(limit float64) float64 {
	if r.pods < 150_000 {
		return 0
	}
	return limit
}

func (r run) printExporters(w io.Writer) {
	fmt.Fprintf(w, besidePeer, r.pods)
	row(w, "Peak RSS, streaming list", r.streaming.peakMemory, r.peer.peakMemory, r.target(0.055))
	row(w, "Peak RSS, plain LIST", r.plain.peakMemory, r.peer.peakMemory, r.target(0.055))
	row(w, "Peak RSS, after more forecasts and scrapes", r.laterMemory, r.peer.peakMemory, r.target(0.055))
	row(w, "Series", r.streaming.series, r.peer.series, r.target(0.10))
	row(w, "Scrape under change, a second after the last", r.streaming.scrape, r.peer.scrape, r.target(0.10))
	row(w, "Scrape under change, 30 s after the last", r.rareScrape, r.peer.scrape, r.target(0.10))
	row(w, "CPU time of a scrape and a second of change", r.streaming.scrapeCPU, r.peer.scrapeCPU, 0)
	row(w, "CPU time until ready", r.streaming.readyCPU, r.peer.readyCPU, 0)
	row(w, "Ready, streaming list", r.streaming.ready, r.peer.ready, r.target(0.67))
	row(w, "Ready, plain LIST", r.plain.ready, r.peer.ready, r.target(0.67))
	fmt.Fprintf(w, "\nPods changed %.0f times a second under the exporter's scrapes, and %.0f under the peer's.\n", r.streaming.churnRate, r.peer.churnRate)
	fmt.Fprintf(w, "Under those changes, with a scrape every 30 s and its forecasts, the exporter used %.3f of a core.\n", r.busyCores)
	r.forecast.print(w, r.streaming.scrape)
	fmt.Fprintf(w, "\nUnder %.0f pod changes a second, %d of %d deletions showed in a scrape %s later.\n", r.churn.rate, r.churn.seen, probes, probeDelay)
}

func (r run) printRelist(w io.Writer) {
	fmt.Fprintf(w, besidePeer, r.pods)
	row(w, "Peak RSS, listing again", r.relistMemory, r.peer.peakMemory, r.target(0.10))
}

func (r run) printRules(w io.Writer) {
	fmt.Fprintf(w, besidePeer, r.pods)
	row(w, "Rule evaluation, two replicas against one", r.rules.time, r.peerRules.time, r.target(0.20))
	row(w, "Rule evaluation, with every workload drifted", r.driftedRules.time, r.peerRules.time, r.target(0.40))
	row(w, "Prometheus, peak RSS", r.rules.peakMemory, r.peerRules.peakMemory, 0)
	fmt.Fprintln(w)
}

func (l loaded) print(w io.Writer, format string) {
	fmt.Fprintf(w, "A %s dump of %s loads in %s, with %s of CPU and %s.\n", format, show(l.size), show(l.time), show(l.cpu),
		show(l.peakMemory))
}

func printGrowth(w io.Writer, small, large run) {
	pods := float64(large.pods) / float64(small.pods)
	fmt.Fprintf(w, "\n| Growth | %d pods | %d pods | Ratio | Target |\n|---|---|---|---|---|\n", large.pods, small.pods)
	row(w, "Peak RSS, streaming list", large.streaming.peakMemory, small.streaming.peakMemory, pods)
	row(w, "Peak RSS, plain LIST", large.plain.peakMemory, small.plain.peakMemory, pods)
	row(w, "Scrape", large.streaming.scrape, small.streaming.scrape, 1.5*pods)
	row(w, "Ready, streaming list", large.streaming.ready, small.streaming.ready, 1.5*pods)
	row(w, "Ready, plain LIST", large.plain.ready, small.plain.ready, 1.5*pods)
	row(w, "Rule evaluation", large.rules.time, small.rules.time, 1.5*pods)
}
