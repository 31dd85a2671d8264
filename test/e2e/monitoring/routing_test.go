package monitoring_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func amtool(t *testing.T, args ...string) string {
	t.Helper()
	return lab.Run(t, exec.Command(lab.Tool(t, "amtool"), args...))
}

func TestRoutes(t *testing.T) {
	amtool(t, "check-config", lab.AlertmanagerExample())
	for labels, receiver := range map[string]string{
		"alertname=SpreadZoneUnavailable severity=warning":                     "platform",
		"alertname=SpreadSkewMinor severity=info label_team=storefront":        "nobody",
		"alertname=SpreadNoRoomForZoneLoss severity=info":                      "nobody",
		"alertname=SpreadNoRoomForZoneLoss severity=warning":                   "platform",
		"severity=warning label_team=storefront":                               "storefront",
		"severity=critical namespace_label_team=storefront":                    "storefront",
		"severity=warning label_team=payments namespace_label_team=storefront": "payments",
		"severity=warning label_team=unheard-of":                               "platform",
	} {
		args := []string{"config", "routes", "test", "--config.file", lab.AlertmanagerExample(), "--verify.receivers", receiver}
		amtool(t, append(args, strings.Fields(labels)...)...)
	}
}

// inhibited lists, in order, the names of the alerts that Alertmanager holds back and that have the label.
func inhibited(t *testing.T, alertmanager *lab.Alertmanager, matcher string) []string {
	t.Helper()
	var alerts []struct{ Labels map[string]string }
	answer := amtool(t, "--alertmanager.url", alertmanager.URL, "--output", "json", "alert", "query", "--inhibited", matcher)
	lab.Must(t, json.Unmarshal([]byte(answer), &alerts))
	var names []string
	for _, alert := range alerts {
		names = append(names, alert.Labels["alertname"])
	}
	slices.Sort(names)
	return names
}

func TestInhibition(t *testing.T) {
	alertmanager := lab.StartAlertmanager(t)
	for i, c := range []struct{ source, target, elsewhere string }{
		{"SpreadZoneUnavailable", "SpreadAwaitingCapacity", "cluster"},
		{"SpreadZoneUnavailable", "SpreadSingleZone", "cluster"},
		{"SpreadZoneUnavailable", "SpreadConstraintIneffective", "finding"},
		{"SpreadZoneUnavailable", "SpreadWontSurviveZoneLoss", "cluster"},
		{"SpreadZoneUnavailable", "SpreadNoRoomForZoneLoss", "cluster"},
		{"SpreadWontSurviveZoneLoss", "SpreadPinnedByVolumes", "workload"},
		{"SpreadSkewSustained", "SpreadSingleZone", "workload"},
		{"SpreadRebalanceBlockedByPDB", "SpreadSkewSustained", "workload"},
		{"SpreadEvictionsNotConverging", "SpreadSkewSustained", "namespace"},
		{"SpreadPinnedByVolumes", "SpreadRebalanceBlockedByPDB", "workload"},
		{"SpreadEvictedPodsNotReplaced", "SpreadPodsBlocked", "workload"},
		{"SpreadExporterDown", "SpreadExporterStale", "shard"},
	} {
		// Each case is a cluster of its own, and has a twin of its target that must get through.
		name := strconv.Itoa(i)
		add := func(alert, other string) {
			args := []string{"--alertmanager.url", alertmanager.URL, "alert", "add", "alertname=" + alert, "case=" + name}
			for label, value := range map[string]string{"cluster": name, "shard": name, "namespace": name, "workload": name, "finding": "too_few_domains"} {
				if label == other {
					value = "other"
				}
				args = append(args, label+"="+value)
			}
			amtool(t, args...)
		}
		add(c.target, "")
		add(c.target, c.elsewhere)
		add(c.source, "")
		alertmanager.Await(c.source+" inhibits", func() error {
			return lab.Equal("inhibited", inhibited(t, alertmanager, "case="+name), []string{c.target})
		})
	}
}

func TestSharedDriftIsOneNotificationToThePlatformTeam(t *testing.T) {
	alertmanager := lab.StartAlertmanager(t)
	add := func(alert string, labels ...string) {
		amtool(t, append([]string{"--alertmanager.url", alertmanager.URL, "alert", "add", "alertname=" + alert, "severity=warning"}, labels...)...)
	}
	add("SpreadSharedDrift", "cluster=east")
	for i := range 10 {
		alert, team := []string{"SpreadSkewSustained", "SpreadZoneImbalance"}[i%2], []string{"storefront", "payments"}[i/5]
		add(alert, "cluster=east", "namespace="+team, "label_team="+team, "workload=w"+strconv.Itoa(i))
	}
	// Neither another cluster's drift nor a team's own fault is held.
	add("SpreadSkewSustained", "cluster=west", "namespace=storefront", "label_team=storefront", "workload=w0")
	add("SpreadRebalanceBlockedByPDB", "cluster=east", "namespace=payments", "label_team=payments", "workload=w8")

	alertmanager.Await("the notifications", func() error {
		var got []string
		for _, n := range alertmanager.Notifications() {
			got = append(got, n.Receiver+" "+n.Labels["cluster"]+" "+n.Labels["alertname"])
		}
		slices.Sort(got)
		return lab.Equal("notifications", got, []string{
			"payments east SpreadRebalanceBlockedByPDB", "platform east SpreadSharedDrift", "storefront west SpreadSkewSustained",
		})
	})
	lab.Must(t, lab.Equal("inhibited", len(inhibited(t, alertmanager, "cluster=east")), 10))
}
