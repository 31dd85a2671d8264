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
	ratio, verdict := float64(a)/float64(b), ""
	if limit > 0 && ratio <= limit {
		verdict = fmt.Sprintf("%.2f, met", limit)
	} else if limit > 0 {
		verdict = fmt.Sprintf("%.2f, **missed**", limit)
	}
	fmt.Fprintf(w, "| %s | %s | %s | %.3f | %s |\n", name, show(a), show(b), ratio, verdict)
}

func (r run) print(w io.Writer) {
	// The targets are set for the largest cluster that Kubernetes supports.
	target := func(limit float64) float64 {
		if r.pods < 150_000 {
			return 0
		}
		return limit
	}
	fmt.Fprintf(w, "\n| %d pods | spread-exporter | kube-state-metrics | Ratio | Target |\n|---|---|---|---|---|\n", r.pods)
	row(w, "Peak RSS, streaming list", r.streaming.peakMemory, r.peer.peakMemory, target(1.0/10))
	row(w, "Peak RSS, plain LIST", r.plain.peakMemory, r.peer.peakMemory, target(1.0/10))
	row(w, "Series", r.streaming.series, r.peer.series, target(1.0/10))
	row(w, "Scrape", r.streaming.scrape, r.peer.scrape, target(1.0/3))
	row(w, "Ready, streaming list", r.streaming.ready, r.peer.ready, target(2.0/3))
	row(w, "Ready, plain LIST", r.plain.ready, r.peer.ready, target(2.0/3))
	row(w, "Rule evaluation, two replicas against one", r.rules.time, r.peerRules.time, target(1.0/4))
	row(w, "Prometheus, peak RSS", r.rules.peakMemory, r.peerRules.peakMemory, 0)
	fmt.Fprintf(w, "\nUnder %.0f pod changes a second, %d of %d deletions showed in a scrape %s later. Peak RSS was then %s.\n",
		r.churn.rate, r.churn.seen, probes, probeDelay, show(r.churn.peakMemory))
	fmt.Fprintf(w, "A JSON dump of %s loads in %s and %s; a YAML dump of %s in %s and %s.\n",
		show(r.json.size), show(r.json.time), show(r.json.peakMemory), show(r.yaml.size), show(r.yaml.time), show(r.yaml.peakMemory))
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
