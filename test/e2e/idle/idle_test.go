// Package idle tests what an exporter asks of an API server on which nothing that concerns it happens.
package idle

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// watchTerm is how long, the docs say, a watch lasts.
const watchTerm = 30 * time.Second

func TestAnIdleExporterOnlyRenewsItsWatches(t *testing.T) {
	cluster := lab.Start(t, lab.Options{APIServerOnly: true})
	var namespaces []string
	for i := range 50 {
		namespaces = append(namespaces, fmt.Sprint("team-", i))
		cluster.Create(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespaces[i]}})
	}
	whole, sharded := cluster.NewUser("whole", lab.ExporterRules()...), cluster.NewUser("sharded", lab.ExporterRules()...)
	exporters := map[lab.User]*lab.Exporter{
		whole:   lab.StartExporter(t, "--kubeconfig", whole.Kubeconfig),
		sharded: lab.StartExporter(t, "--kubeconfig", sharded.Kubeconfig, "--namespaces", strings.Join(namespaces, ",")),
	}
	started := map[lab.User]int{whole: len(cluster.Requests(whole)), sharded: len(cluster.Requests(sharded))}
	began := time.Now()

	// A watch that stayed at the version of its list would expire once etcd was compacted.
	later := advanceEtcd(t, cluster)
	lab.Eventually(t, "each watch of Events has twice resumed from a later version", func() error {
		time.Sleep(time.Second)
		for _, exporter := range exporters {
			watches := exporter.Scrape().Select("spread_exporter_watch_healthy")
			lab.Must(t, lab.Equal("healthy watches", len(watches.NonZero()), len(watches)))
		}
		renewals := map[string]int{}
		for _, request := range slices.Concat(cluster.Requests(whole)[started[whole]:], cluster.Requests(sharded)[started[sharded]:]) {
			from, _ := strconv.ParseInt(queryOf(request).Get("resourceVersion"), 10, 64)
			if request.Resource == "events" && request.Verb == "watch" && from >= later {
				renewals[request.Namespace]++
			}
		}
		waiting := slices.DeleteFunc(append([]string{""}, namespaces...), func(namespace string) bool { return renewals[namespace] >= 2 })
		return lab.Equal("namespaces to wait for", len(waiting), 0)
	})

	// Nine resources are watched once, and fourteen in each namespace. One more request finds the version of Events.
	for user, perTerm := range map[lab.User]int{whole: 9 + 14 + 1, sharded: 9 + 14*50 + 1} {
		requests := cluster.Requests(user)[started[user]:]
		elapsed := time.Since(began)
		t.Logf("%s: %d requests in %s", user.Name, len(requests), elapsed.Round(time.Second))
		if limit := perTerm * int(elapsed/watchTerm+1); len(requests) > limit {
			t.Errorf("%s made %d requests, more than %d", user.Name, len(requests), limit)
		}
		if i := slices.IndexFunc(requests, listsAgain); i >= 0 {
			t.Errorf("%s listed again: %s", user.Name, requests[i].URI)
		}
	}
}

func queryOf(request lab.Request) url.Values {
	_, rawQuery, _ := strings.Cut(request.URI, "?")
	query, _ := url.ParseQuery(rawQuery)
	return query
}

func listsAgain(request lab.Request) bool {
	query := queryOf(request)
	return query.Has("sendInitialEvents") || request.Verb == "list" && !strings.HasPrefix(query.Get("fieldSelector"), "metadata.name=")
}

// advanceEtcd writes what the exporter does not watch, and returns the new version.
func advanceEtcd(t *testing.T, cluster *lab.Cluster) int64 {
	written := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "unwatched"}}
	written, err := cluster.Client.CoreV1().ConfigMaps(metav1.NamespaceDefault).Create(t.Context(), written, metav1.CreateOptions{})
	lab.Must(t, err)
	version, err := strconv.ParseInt(written.ResourceVersion, 10, 64)
	lab.Must(t, err)
	return version
}
