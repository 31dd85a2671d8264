package install_test

import (
	"crypto/tls"
	"errors"
	"net/http"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/spread-exporter/spread-exporter/test/e2e/incident"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

func createRestrictedNamespace(cluster *lab.Cluster, name string) {
	cluster.CreateNamespace(name)
	cluster.Kubectl("label", "namespace", name, "pod-security.kubernetes.io/enforce=restricted")
}

// install installs or upgrades a release in the namespace of its name, waits for its pods, and returns Helm's notes.
func install(t *testing.T, cluster *lab.Cluster, release, values string) string {
	t.Helper()
	notes := lab.Run(t, helm(t, "upgrade", "--install", release, chart, "--namespace", release,
		"--kubeconfig", cluster.Kubeconfig, "--values", lab.WriteFile(t, "values.yaml", values)))
	cluster.SettleNamespace(release)
	return notes
}

func zonesInUse(t *testing.T, cluster *lab.Cluster, namespace string) int {
	t.Helper()
	var zones int
	for _, pods := range cluster.PodsByZone(namespace, "") {
		zones += min(pods, 1)
	}
	return zones
}

func TestChartInTheLab(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.CreateFleet(incident.Tenth.Scale)
	createRestrictedNamespace(cluster, "wide")
	createRestrictedNamespace(cluster, "narrow")

	t.Run("the namespaces refuse a pod that is not restricted", func(t *testing.T) {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "plain"}, Spec: lab.PodTemplate("plain").Spec}
		lab.Eventually(t, "the pod is refused", func() error {
			_, err := cluster.Client.CoreV1().Pods("wide").Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
			return lab.Equal("refused", err != nil && strings.Contains(err.Error(), "PodSecurity"), true)
		})
	})

	// The cluster has no CRDs yet.
	const exactCounts = "extraArgs: [--counter-lead-in=0s]\n"
	notes := install(t, cluster, "wide", exactCounts)
	install(t, cluster, "narrow", exactCounts+"namespaces: [shop]")
	lab.Must(t, errors.Join(
		lab.Equal("the notes give the next step", strings.Contains(notes, "port-forward service/wide-spread-exporter"), true),
		lab.Equal("the notes advise expectedZones", strings.Contains(notes, "set expectedZones"), true),
		lab.Equal("zones with a replica", zonesInUse(t, cluster, "wide"), 2),
	))
	wide := runPod(t, cluster, cluster.Pods("wide", "")[0])
	narrow := runPod(t, cluster, cluster.Pods("narrow", "")[0])

	t.Run("the tokens allow what the exporter uses and no more", func(t *testing.T) {
		cluster := cluster.For(t)
		expectLeastPrivilege(t, cluster, wide.user)
		expectLeastPrivilege(t, cluster, narrow.user)
		lab.Must(t, lab.Equal("the namespaced release's permissions elsewhere",
			granted(t, cluster, narrow.user, "wide"), listAndWatch("nodes", "namespaces", "persistentvolumes", "csinodes", "priorityclasses",
				"runtimeclasses", "mutatingwebhookconfigurations", "validatingwebhookconfigurations", "nodepools")))
	})

	t.Run("both releases follow the incident", func(t *testing.T) {
		wide, narrow := wide.For(t), narrow.For(t)
		incident.Play(t, cluster.For(t), incident.Tenth, wide, narrow)
		lab.Must(t, errors.Join(
			lab.Equal("pods seen cluster-wide", wide.Scrape().Select("spread_workload_pods").By("namespace"), map[string]int{"shop": 100, "wide": 2, "narrow": 2}),
			lab.Equal("pods seen in one namespace", narrow.Scrape().Select("spread_workload_pods").By("namespace"), map[string]int{"shop": 100}),
		))
	})

	t.Run("the budget keeps one replica", func(t *testing.T) {
		cluster := cluster.For(t)
		allowed := cluster.Kubectl("-n", "wide", "get", "pdb", "-o", "jsonpath={.items[*].status.disruptionsAllowed}/{.items[*].status.expectedPods}")
		lab.Must(t, lab.Equal("disruptions allowed", allowed, "1/2"))
	})

	t.Run("a rollout overlaps the replicas", func(t *testing.T) {
		cluster := cluster.For(t)
		lab.Run(t, helm(t, "upgrade", "wide", chart, "-n", "wide", "--kubeconfig", cluster.Kubeconfig, "--set", "minReadySeconds=599", "--set", "podLabels.revision=next"))
		lab.Eventually(t, "a new replica is ready beside both old ones", func() error {
			replicas := cluster.Kubectl("-n", "wide", "get", "deployment", "-o", "jsonpath={.items[*].status.updatedReplicas} of {.items[*].status.readyReplicas}")
			return lab.Equal("new replicas", replicas, "1 of 3")
		})
	})

	t.Run("with every option", func(t *testing.T) { installEverything(t, cluster.For(t)) })

	t.Run("uninstalling leaves no permission behind", func(t *testing.T) {
		lab.Run(t, helm(t, "uninstall", "narrow", "-n", "narrow", "--kubeconfig", cluster.Kubeconfig))
		left := cluster.For(t).Kubectl("get", "clusterroles,clusterrolebindings,roles,rolebindings", "-A", "-l", "app.kubernetes.io/instance=narrow", "-o", "name")
		lab.Must(t, lab.Equal("objects left", left, ""))
	})
}

// installEverything has the API server judge every object of the chart, and
// probes an exporter that TLS and basic auth guard.
func installEverything(t *testing.T, cluster *lab.Cluster) {
	cluster.Kubectl("create", "-f", "testdata/crds.yaml")
	lab.Eventually(t, "the CRDs are served", func() error {
		return cluster.KubectlCommand("get", "servicemonitors,prometheusrules").Run()
	})
	certificate, key, err := cert.GenerateSelfSignedCertKey("spread-exporter", nil, nil)
	lab.Must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	lab.Must(t, err)
	createRestrictedNamespace(cluster, "guarded")
	cluster.Create(&corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: "guarded", Name: "web"},
		Data: map[string][]byte{"tls.crt": certificate, "tls.key": key, "web-config.yaml": []byte(
			"tls_server_config: {cert_file: tls.crt, key_file: tls.key}\nbasic_auth_users: {prometheus: '" + string(hash) + "'}\n")},
	})
	install(t, cluster, "guarded", read(t, "testdata/everything.yaml"))
	pod := runPod(t, cluster, cluster.Pods("guarded", "")[0])

	roots, err := cert.NewPoolFromBytes(certificate)
	lab.Must(t, err)
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "spread-exporter"}}}
	for credentials, want := range map[string]int{"": http.StatusUnauthorized, "prometheus:secret@": http.StatusOK} {
		response, err := client.Get("https://" + credentials + pod.Address + "/metrics")
		lab.Must(t, err)
		lab.Must(t, errors.Join(response.Body.Close(), lab.Equal("status", response.StatusCode, want)))
	}
}
