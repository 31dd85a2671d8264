package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Pieces of Prometheus's templates for the descriptions.
const (
	inCluster   = `{{ with $labels.cluster }} in cluster {{ . }}{{ end }}`
	theWorkload = `{{ $labels.<namespace> }}/{{ $labels.workload }} ({{ $labels.workload_type }})` + inCluster
	theExporter = `spread-exporter{{ with $labels.shard }} shard {{ . }}{{ end }}` + inCluster
	theValue    = `{{ printf "%.0f" $value }}`
)

// Prometheus writes a description again for every alert in every evaluation, pending or firing, and a query is most of
// what that costs. So a description has one query, for all the records that it names. As labels, those figures
// would restart the alert whenever they changed.

var namedRecord = regexp.MustCompile(`eq \.Labels\.__name__ "([^"]+)"`)

// withSeries begins a description with its query. The format has a %s for the selector, which matches the alert's own
// values of the labels. %q keeps names from the cluster as text.
func withSeries(description, format string, labels []string) string {
	var names []string
	for _, match := range namedRecord.FindAllStringSubmatch(description, -1) {
		names = append(names, match[1])
	}
	if len(names) == 0 {
		return description
	}
	slices.Sort(names)
	matchers, values := "__name__=~'"+strings.Join(slices.Compact(names), "|")+"'", ""
	for _, label := range labels {
		matchers, values = matchers+","+label+"=%q", values+" $labels."+label
	}
	return `{{ $series := printf "` + fmt.Sprintf(format, "{"+matchers+"}") + `"` + values + ` | query | sortByLabel "zone" -}}` + "\n" + description
}

// each spells every series that the alert's subject has of a record, in the order of the zones.
func each(record, item, separator, otherwise string) string {
	return fmt.Sprintf(`{{ $any := false }}{{ range $series }}{{ if eq .Labels.__name__ %q }}{{ if $any }}%s{{ end }}{{ $any = true }}%s`+
		`{{ end }}{{ end }}{{ if not $any }}%s{{ end }}`, record, separator, item, otherwise)
}

// ifAny chooses a text by whether the subject has a series of the record, with these labels and values.
func ifAny(record, then, otherwise string, labelsAndValues ...string) string {
	matches := fmt.Sprintf("(eq .Labels.__name__ %q)", record)
	for pair := range slices.Chunk(labelsAndValues, 2) {
		matches += fmt.Sprintf(" (eq .Labels.%s %q)", pair[0], pair[1])
	}
	return fmt.Sprintf(`{{ $has := false }}{{ range $series }}{{ if and %s }}{{ $has = true }}{{ end }}{{ end }}`+
		`{{ if $has }}%s{{ else }}%s{{ end }}`, matches, then, otherwise)
}

// figure spells a record of which the subject has one series.
func figure(record, format string) string {
	return each(record, "{{ "+format+" .Value }}", "", "unknown")
}

const whole = `printf "%.0f"`

const theSkew = theWorkload + ` has skew ` + theValue + ` over {{ $labels.topology_key }}, which is above its maxSkew.`

var podsByZone = "\nPods by zone: " + each("spread:workload_zone_pods", `{{ .Labels.zone }}={{ `+whole+` .Value }}`, ", ", "unknown") + "."

// nextStep ends the description of each alert about a workload. The advice is there, fitted to the case.
var nextStep = "\nRun: kubectl spread explain " + shellWord(`printf "%s/%s" $labels.workload_type $labels.workload`) +
	" -n {{ $labels.<namespace> }}"

// shellWord quotes a name if it needs that. A custom controller's name can hold anything.
func shellWord(pipeline string) string {
	return `{{ with ` + pipeline +
		` }}{{ if match "^[\\w./-]+$" . }}{{ . }}{{ else }}'{{ reReplaceAll "'" "'\\''" . }}'{{ end }}{{ end }}`
}

// link is an annotation that is there only when its setting is.
type link struct {
	annotation, setting, path string
}

func escaped(label string) string {
	return "{{ $labels." + label + ` | urlquery | reReplaceAll "[+]" "%20" }}`
}

func variable(label string) string {
	return "var-" + label + "=" + escaped(label)
}

var (
	workloadLinks = []link{
		{"dashboard_url", "grafanaURL", "/d/spread-workload?" +
			variable("cluster") + "&var-namespace=" + escaped("<namespace>") + "&" + variable("workload") + "&" + variable("workload_type")},
		{"status_page_url", "statusPageURL", "/workloads/" + escaped("<namespace>") + "/" + escaped("workload_type") + "/" +
			escaped("workload")},
	}
	poolLinks  = []link{{"dashboard_url", "grafanaURL", "/d/spread-resilience?" + variable("cluster")}, statusPageLink}
	fleetLinks = []link{{"dashboard_url", "grafanaURL", "/d/spread-fleet?" + variable("cluster")}, statusPageLink}

	statusPageLink = link{"status_page_url", "statusPageURL", "/"}
)

// andPeers names the workloads for which this one carries the alert, if any.
func andPeers(alert string) string {
	same := fmt.Sprintf("(eq .Labels.alert %q)", alert)
	for _, label := range []string{"topology_key", "when_unsatisfiable", "finding"} {
		same += fmt.Sprintf(" (eq .Labels.%[1]s $labels.%[1]s)", label)
	}
	return `{{ range $series }}{{ if and (eq .Labels.__name__ "spread:workload_alert_peers") ` + same + ` }} ` +
		`This alert also stands for {{ .Labels.peers }}.{{ end }}{{ end }}`
}

// carrying selects the workloads that raise an alert for others. One that is their root cause need not meet its condition itself.
func carrying(alert string) string {
	return fmt.Sprintf(`max by (<workload>) (spread:workload_alert_peers{alert=%q})`, alert)
}
