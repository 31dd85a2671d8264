package main

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	v1 "github.com/prometheus/client_golang/api/prometheus/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	ruleInterval = 30 * time.Second
	evaluations  = 3
)

// evaluated is how Prometheus did with one exporter's rules.
type evaluated struct {
	time       time.Duration
	peakMemory uint64
}

// measureRules has Prometheus scrape a saved exposition, so that it has the machine
// to itself. The time is the sum over all groups, even those that run less often.
func measureRules(t lab.T, exposition []byte, replicas int, ruleFile, alert string, alerts int) evaluated {
	var targets []lab.Target
	for range replicas {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/plain; version=0.0.4")
			_, _ = w.Write(exposition)
		}))
		defer server.Close()
		targets = append(targets, lab.Target{Address: server.Listener.Addr().String()})
	}
	prometheus := lab.StartPrometheus(t, lab.PrometheusOptions{Targets: targets, RuleFiles: []string{ruleFile}, Interval: ruleInterval})
	defer prometheus.Kill()

	// Both packs must find the drifted workloads, or their times mean nothing.
	lab.Within(t, 3*lab.Patience, "the rules find the drift", func() error {
		time.Sleep(2 * time.Second)
		return errors.Join(prometheus.Query("sum(up)").Is(float64(replicas)), prometheus.Query(fmt.Sprintf("count(ALERTS{alertname=%q})", alert)).Is(float64(alerts)))
	})
	since := time.Now()
	times := map[string][]time.Duration{}
	latest := map[string]time.Time{}
	lab.Within(t, 3*lab.Patience, "every group has been evaluated", func() error {
		time.Sleep(5 * time.Second)
		rules, err := prometheus.API.Rules(t.Context(), nil)
		lab.Must(t, err)
		var waiting []string
		for _, group := range rules.Groups {
			if ran, took, finished := lastEvaluation(t, group); finished && ran.After(since) && ran.After(latest[group.Name]) {
				times[group.Name], latest[group.Name] = append(times[group.Name], took), ran
			}
			if slow := group.Interval > ruleInterval.Seconds(); len(times[group.Name]) == 0 || !slow && len(times[group.Name]) < evaluations {
				waiting = append(waiting, group.Name)
			}
		}
		return lab.Equal("groups to wait for", waiting, nil)
	})
	result := evaluated{peakMemory: prometheus.PeakMemory()}
	for name, group := range times {
		t.Logf("group %s: %v", name, group)
		result.time += median(group)
	}
	return result
}

// lastEvaluation sums a group's rules. It is not finished while its first rule has run more lately than its last.
func lastEvaluation(t lab.T, group v1.RuleGroup) (began time.Time, took time.Duration, finished bool) {
	var ran time.Time
	for _, rule := range group.Rules {
		var seconds float64
		var failure string
		switch r := rule.(type) {
		case v1.RecordingRule:
			ran, seconds, failure = r.LastEvaluation, r.EvaluationTime, r.LastError
		case v1.AlertingRule:
			ran, seconds, failure = r.LastEvaluation, r.EvaluationTime, r.LastError
		}
		lab.Must(t, lab.Equal("the error of a rule in "+group.Name, failure, ""))
		if took += time.Duration(seconds * float64(time.Second)); began.IsZero() {
			began = ran
		}
	}
	return began, took, !ran.Before(began)
}
