package lint_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/view/lintreport"
)

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) string {
	return string(must(os.ReadFile(filepath.Join("testdata", name+".yaml"))))
}

// edited returns a fixture with pairs of old and new text replaced.
func edited(name string, pairs ...string) string {
	text := fixture(name)
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			panic(name + " lacks " + pair[0])
		}
		text = strings.ReplaceAll(text, pair[0], pair[1])
	}
	return text
}

func judge(t *testing.T, text string, cluster *model.Snapshot) *lint.Result {
	t.Helper()
	manifests, err := lint.Read([]string{"-"}, strings.NewReader(text), "shop")
	if err != nil {
		t.Fatal(err)
	}
	return must(lint.Judge(manifests, lint.Options{Cluster: cluster}))
}

func wantRules(t *testing.T, result *lint.Result, want string) {
	t.Helper()
	var got []string
	for _, p := range result.Problems {
		got = append(got, p.Rule)
	}
	if strings.Join(got, " ") != want {
		t.Errorf("want %q, got:\n%s", want, lintreport.Text(result, false))
	}
}

// A comment in a fixture gives the problems of its line. The end-to-end tests apply the same files to a real cluster.
func TestFixturesGiveTheirProblemsOnTheirLines(t *testing.T) {
	for _, path := range must(filepath.Glob("testdata/*.yaml")) {
		text := string(must(os.ReadFile(path)))
		for _, cluster := range []*model.Snapshot{nil, sixNodes().Store().Snapshot()} {
			var got, want []string
			for i, line := range strings.Split(text, "\n") {
				_, comment, _ := strings.Cut(line, " # ")
				for _, problem := range strings.FieldsFunc(comment, func(r rune) bool { return r == ',' }) {
					problem, needsCluster := strings.CutPrefix(strings.TrimSpace(problem), "against: ")
					if cluster != nil || !needsCluster {
						want = append(want, fmt.Sprint(i+1, " ", problem))
					}
				}
			}
			result := judge(t, strings.ReplaceAll(text, "\n", "\r\n"), cluster)
			for _, p := range result.Problems {
				got = append(got, fmt.Sprint(p.Line, " ", p.Severity, " ", p.Rule))
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) || result.Failed != strings.Contains(fmt.Sprint(want), "error") {
				t.Errorf("%s, with a cluster %t: want %q, got:\n%s", path, cluster != nil, want, lintreport.Text(result, false))
			}
		}
	}
}

const (
	asRollout = "apiVersion: argoproj.io/v1alpha1\nkind: Rollout"
	asApps    = "apiVersion: apps/v1\nkind: Deployment"
	keda      = "---\napiVersion: keda.sh/v1alpha1\nkind: ScaledObject\nmetadata: {name: web}\nspec: {scaleTargetRef: {name: web}, minReplicaCount: 3}\n"
	noKeys    = "          matchLabelKeys: [pod-template-hash]\n"
)

func TestWhatTheTextDecides(t *testing.T) {
	second := edited("soft", "name: web}", "name: api}", noKeys, "", "{labels: {app: web}}", "{labels: {app: web, part: api}}")
	second, _, _ = strings.Cut(second, "---")
	for name, c := range map[string]struct{ text, want string }{
		"one replica by default":  {edited("no-budget", "  replicas: 3", ""), ""},
		"one replica, all kept":   {edited("soft", "replicas: 3", "replicas: 1", "maxUnavailable: 1", "minAvailable: 1"), "pdb_never_allows"},
		"scaled to zero":          {edited("selector", "replicas: 3", "replicas: 0", "maxUnavailable: 1", "minAvailable: 1"), "selector_misses_pods"},
		"the HPA lifts replicas":  {edited("autoscaled", "replicas: 4", "replicas: 1", "minReplicas: 2", "minReplicas: 3"), ""},
		"the HPA may add a pod":   {edited("autoscaled", "  replicas: 4\n", "", "  minReplicas: 2\n", "", "policy/v1", "other.io/v1"), "pdb_missing"},
		"another's HPA":           {edited("autoscaled", "kind: Deployment, name: web", "kind: Deployment, name: api"), ""},
		"a budget elsewhere":      {edited("soft", "Budget\nmetadata: {", "Budget\nmetadata: {namespace: other, "), "pdb_missing"},
		"a budget of no setting":  {edited("soft", "  maxUnavailable: 1\n", ""), "pdb_never_allows"},
		"a budget of both":        {edited("soft", "maxUnavailable: 1", "maxUnavailable: 1\n  minAvailable: 1"), "invalid_manifest"},
		"a number in quotes":      {edited("soft", "maxUnavailable: 1", `minAvailable: "1"`), "invalid_manifest"},
		"a Service's selector":    {edited("soft", "labelSelector: {matchLabels: {app: web}}", "labelSelector: {app: web}"), "invalid_manifest"},
		"a misspelt field":        {edited("soft", "topologySpreadConstraints", "topologySpreadConstraint"), "no_spread invalid_manifest"},
		"a repeated label":        {edited("soft", "{labels: {app: web}}", "{labels: {app: api, app: web}}"), ""},
		"a StatefulSet's label":   {edited("label-key", "pod-template-hash", "controller-revision-hash"), ""},
		"a Rollout's label":       {edited("soft", asApps, asRollout, "[pod-", "[rollouts-pod-"), ""},
		"a Deployment's label":    {edited("soft", asApps, asRollout), "match_label_key_missing"},
		"a canary":                {edited("soft", asApps, asRollout, noKeys, "", "  template:", "  strategy: {canary: {}}\n  template:"), "rollout_skews"},
		"Recreate":                {edited("soft", noKeys, "", "replicas: 3", "replicas: 3\n  strategy: {type: Recreate}"), ""},
		"no surge":                {edited("soft", noKeys, "", "replicas: 3", "replicas: 3\n  strategy: {rollingUpdate: {maxSurge: 0}}"), ""},
		"a shared constraint":     {edited("soft", noKeys, "") + "---\n" + second, ""},
		"two pods have a third":   {edited("failover", "replicas: 3", "replicas: 2"), ""},
		"a wide maxSkew":          {edited("failover", "maxSkew: 1", "maxSkew: 2"), ""},
		"a hard hostname rule":    {edited("failover", "topology.kubernetes.io/zone", "kubernetes.io/hostname"), "no_spread"},
		"minDomains survives":     {edited("min-domains", "minDomains: 3", "minDomains: 2"), ""},
		"tolerating everything":   {edited("sound", "      containers:", "      tolerations: [{operator: Exists}]\n      containers:"), "blocks_failover"},
		"a key in anti-affinity":  {edited("apart", "topology.kubernetes.io/zone", "kubernetes.io/zone"), "unknown_topology_key"},
		"avoiding other pods":     {edited("apart", "labelSelector: {matchLabels: {app: web}}", "labelSelector: {matchLabels: {app: db}}"), "no_spread"},
		"the same manifest twice": {fixture("selector") + "---\n" + fixture("selector"), "selector_misses_pods"},
		"an unknown waiver":       {edited("soft", "Budget\nmetadata: {", "Budget\nmetadata: {annotations: {"+lint.WaiveAnnotation+": nope}, "), "annotation_invalid"},
		"KEDA lifts replicas":     {edited("soft", "replicas: 3", "", "maxUnavailable: 1", "minAvailable: 2") + keda, ""},
		"KEDA wakes a workload":   {edited("soft", "replicas: 3", "replicas: 0", "maxUnavailable: 1", "minAvailable: 3") + keda, "pdb_never_allows"},
		"KEDA's default minimum":  {edited("soft", "maxUnavailable: 1", "minAvailable: 1") + strings.Replace(keda, ", minReplicaCount: 3", "", 1), "pdb_never_allows"},
		"Argo's group misspelt":   {edited("soft", asApps, strings.Replace(asRollout, "proj", "porj", 1), "[pod-", "[rollouts-pod-"), "invalid_manifest"},
		"a workloadRef": {
			edited("soft", "replicas: 3", "replicas: 0", "[pod-", "[rollouts-pod-", "maxUnavailable: 1", "minAvailable: 3") + "---\n" + asRollout +
				"\nmetadata: {name: web}\nspec: {replicas: 3, workloadRef: {kind: Deployment, name: web}}\n", "pdb_never_allows",
		},
	} {
		t.Run(name, func(t *testing.T) { wantRules(t, judge(t, c.text, nil), c.want) })
	}
}

func TestNearMissesOfAKey(t *testing.T) {
	const zone, host = "error Write topology.kubernetes.io/zone.", "error Write kubernetes.io/hostname."
	for key, want := range map[string]string{
		"topology.kubernetes.io/zones": zone, "topology.kubernetes.io/Zone": zone, "toplogy.kuberentes.io/zone": zone,
		"topology.k8s.io/zone": zone, "kubernetes.io/zone": zone, "failure-domain.kubernetes.io/zone": zone,
		"topology.kubernetes.io/hostname": host, "kubernetes.io/host": host, "kubernetes.io/hostName": host,
		"zone": "advice Write topology.kubernetes.io/zone.",
		"rack": "", "topology.oke.io/zone": "", "topology.kubernetes.io/subzone": "", "example.com/zone": "", "topology.kubernetes.io/rack": "", "topology.k8s.aws/zone-id": "",
		"failure-domain.beta.kubernetes.io/zone": "", "karpenter.sh/capacity-type": "", "topology.kubernetes.io/region": "",
	} {
		got := ""
		for _, p := range judge(t, edited("soft", "topology.kubernetes.io/zone", key), nil).Problems {
			got += fmt.Sprint(p.Severity, " ", p.Fix)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}

func TestWaiverSetsOnlyItsRulesAside(t *testing.T) {
	text := edited("selector", "Deployment\nmetadata: {",
		"Deployment\nmetadata: {annotations: {"+lint.WaiveAnnotation+`: "no_spread, selector_misses_pods"}, `, "policy/v1",
		"other.io/v1")
	result := judge(t, text, nil)
	wantRules(t, result, "pdb_missing")
	if result.Failed || len(result.Waived) != 1 {
		t.Errorf("got:\n%s", lintreport.Text(result, false))
	}
}

func TestWhatCannotBeJudgedIsRefused(t *testing.T) {
	for want, text := range map[string]string{
		"nothing to judge": "apiVersion: v1\nkind: Service\n",
		"line 5: the Deployment \"web\" is not valid": edited("soft", "replicas: 3", "replicas: three"),
		`not the Kafka "log"`:                         "apiVersion: kafka.example.com/v1\nkind: Kafka\nmetadata: {name: log}\n",
		"differs from the one in":                     fixture("soft") + "---\n" + fixture("selector"),
		"the output of helm template":                 edited("soft", "replicas: 3", "replicas: {{ .Values.replicas }}"),
		`key "kind" already set`:                      edited("soft", "---\n", ""),
		"not among the manifests":                     asRollout + "\nspec: {workloadRef: {kind: Deployment, name: web}}\n",
		"the limit of 150000 pods":                    edited("soft", "replicas: 3", "replicas: 2000000000"),
	} {
		manifests, err := lint.Read([]string{"-"}, strings.NewReader(text), "")
		if err == nil {
			_, err = lint.Judge(manifests, lint.Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}

// The end-to-end tests put the same edits to a real API server.
func TestWhatTheAPIServerRefusesIsInvalid(t *testing.T) {
	base := string(must(os.ReadFile("testdata/edits/base.yaml")))
	for line := range strings.Lines(string(must(os.ReadFile("testdata/edits/edits.txt")))) {
		verdict, edit, _ := strings.Cut(strings.TrimSpace(line), " ")
		old, text, _ := strings.Cut(edit, " => ")
		result := judge(t, strings.Replace(base, old, text, 1), nil)
		invalid := slices.ContainsFunc(result.Problems, func(p lint.Problem) bool { return p.Rule == lint.InvalidManifest.Name })
		if !strings.Contains(base, old) || invalid != (verdict == "refused") || invalid && !result.Failed {
			t.Errorf("%s%s", line, lintreport.Text(result, false))
		}
	}
}

func TestWhatMayBeRightIsOnlyAdvice(t *testing.T) {
	for _, c := range []struct {
		text, rule string
		fails      bool
	}{
		{edited("soft", "replicas: 3", "", "maxUnavailable: 1", "minAvailable: 2"), "pdb_never_allows", false},
		{edited("soft", "replicas: 3", "", "maxUnavailable: 1", "minAvailable: 50%"), "pdb_never_allows", false},
		{edited("soft", "replicas: 3", "", "maxUnavailable: 1", "minAvailable: 100%"), "pdb_never_allows", true},
		{edited("soft", "replicas: 3", "", "maxUnavailable: 1", "maxUnavailable: 0"), "pdb_never_allows", true},
		{edited("soft", "      containers:", "      fieldOfTheFuture: 1\n      containers:"), "invalid_manifest", false},
	} {
		result := judge(t, c.text, nil)
		if wantRules(t, result, c.rule); result.Failed != c.fails {
			t.Errorf("want failed %t for:\n%s", c.fails, c.text)
		}
	}
}

func TestWhatIsNotJudgedIsNamed(t *testing.T) {
	text := edited("autoscaled", "kind: Deployment, name: web", "kind: Deployment, name: api",
		"  selector: {matchLabels: {app: web}}\n---", "  selector: {matchLabels: {app: api}}\n---")
	for _, kind := range []string{
		"monitoring.coreos.com/v1, kind: Prometheus", "monitoring.coreos.com/v1, kind: ServiceMonitor", "apps.kruise.io/v1beta1, kind: StatefulSet",
		"v1, kind: Service", "networking.k8s.io/v1, kind: Ingress", "batch/v1, kind: Job", "apps/v1, kind: ReplicaSet",
	} {
		text += "---\n{apiVersion: " + kind + ", metadata: {name: web}}\n"
	}
	result := judge(t, text, nil)
	var got []string
	for _, n := range result.NotJudged {
		got = append(got, n.Kind)
	}
	if want := "Prometheus StatefulSet ReplicaSet PodDisruptionBudget HorizontalPodAutoscaler"; strings.Join(got, " ") != want {
		t.Errorf("want %s, got %s", want, got)
	}
	wantText(t, result, "Passed.", "5 not judged")
}

func TestBudgetsThatShareASelectorAreEachToldOnce(t *testing.T) {
	const count = 300
	var text strings.Builder
	for i := range count {
		text.WriteString(edited("soft", "name: web", fmt.Sprint("name: web", i)) + "---\n")
	}
	result := judge(t, text.String(), nil)
	if size := len(lintreport.Text(result, false)); len(result.Problems) != count || size > 400*count {
		t.Errorf("got %d problems in %d bytes", len(result.Problems), size)
	}
}

func TestFingerprintsOutlastAnEditAndTellProblemsApart(t *testing.T) {
	fingerprints := func(text string) (hashes []string) {
		for _, result := range lintreport.NewSARIF(judge(t, text, nil)).Runs[0].Results {
			hashes = append(hashes, result.Fingerprints.Hash)
		}
		return hashes
	}
	before := fingerprints(fixture("two-budgets"))
	after := fingerprints("# A new line\n" + edited("two-budgets", "replicas: 3", "replicas: 4"))
	if len(before) != 2 || before[0] == before[1] || !slices.Equal(before, after) {
		t.Errorf("got %q, and then %q", before, after)
	}
}

func FuzzManifests(f *testing.F) {
	for _, name := range []string{"autoscaled", "min-domains", "apart", "label-key"} {
		f.Add(fixture(name))
	}
	cluster := sixNodes().Store().Snapshot()
	f.Fuzz(func(t *testing.T, text string) {
		manifests, err := lint.Read([]string{"-"}, strings.NewReader(text), "")
		if err != nil {
			return
		}
		if result, err := lint.Judge(manifests, lint.Options{Cluster: cluster}); err == nil {
			for _, p := range result.Problems {
				if p.Line < 1 || p.Message == "" || p.Fix == "" {
					t.Errorf("incomplete: %+v", p)
				}
			}
		}
	})
}
