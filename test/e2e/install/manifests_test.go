package install_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestPlainManifestsInTheLab(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(1, lab.Zones()...)

	overlay := lab.WriteFile(t, "kustomization.yaml", "")
	base, err := filepath.Rel(filepath.Dir(overlay), inCheckout("deploy/manifests"))
	lab.Must(t, err)
	lab.Must(t, os.WriteFile(overlay, fmt.Appendf(nil, `
resources: [%q]
namespace: monitoring
images: [{name: spread-exporter, newName: registry.example.com/spread-exporter, newTag: 1.2.3}]
`, base), 0o600))
	cluster.Kubectl("apply", "-k", filepath.Dir(overlay))
	cluster.Settle()

	pods := cluster.Pods("monitoring", "")
	lab.Must(t, errors.Join(
		lab.Equal("replicas", len(pods), 2),
		lab.Equal("image", pods[0].Spec.Containers[0].Image, "registry.example.com/spread-exporter:1.2.3"),
	))
	runPod(t, cluster, pods[0]).Eventually("the exporter sees its own pods", func(s lab.Samples) error {
		return s.Select("spread_workload_pods", "namespace", "monitoring", "workload", "spread-exporter", "state", "ready").Is(2)
	})

	t.Run("the scrape configuration keeps each replica's metrics port", func(t *testing.T) {
		var want []string
		for _, pod := range pods {
			want = append(want, "spread-exporter "+pod.Status.PodIP+":19737")
		}
		slices.Sort(want)
		lab.Must(t, lab.Equal("targets", scrapeTargets(t, cluster.For(t)), want))
	})
}

type targetGroup struct {
	Targets []string          `json:"targets"`
	Labels  map[string]string `json:"labels"`
}

// scrapeTargets has promtool apply the scrape configuration to the cluster's pods; nothing is scraped.
// The pinned promtool is built without Kubernetes discovery, so the pods are given to it as static targets.
func scrapeTargets(t *testing.T, cluster *lab.Cluster) []string {
	text := read(t, inCheckout("deploy/prometheus/scrape.yaml"))
	discovery := regexp.MustCompile(`(?s)kubernetes_sd_configs:.*label: (\S+)`)
	var pods corev1.PodList
	lab.Must(t, yaml.Unmarshal([]byte(cluster.Kubectl("get", "pods", "-A", "-o", "yaml", "-l", discovery.FindStringSubmatch(text)[1])), &pods))
	var groups []targetGroup
	for _, pod := range pods.Items {
		for _, port := range pod.Spec.Containers[0].Ports {
			groups = append(groups, targetGroup{[]string{fmt.Sprintf("%s:%d", pod.Status.PodIP, port.ContainerPort)}, map[string]string{
				"__meta_kubernetes_pod_container_port_name": port.Name,
				"__meta_kubernetes_pod_phase":               string(pod.Status.Phase),
			}})
		}
	}
	static, err := json.Marshal(groups)
	lab.Must(t, err)
	config := lab.WriteFile(t, "prometheus.yaml", discovery.ReplaceAllLiteralString(text, "static_configs: "+string(static)))

	var results []struct{ Labels map[string]string }
	out := lab.Run(t, exec.Command(lab.Tool(t, "promtool"), "check", "service-discovery", "--timeout=10s", config, "spread-exporter"))
	lab.Must(t, json.Unmarshal([]byte(out), &results))
	var targets []string
	for _, result := range results {
		if len(result.Labels) > 0 {
			targets = append(targets, result.Labels["job"]+" "+result.Labels["instance"])
		}
	}
	return slices.Sorted(slices.Values(targets))
}
