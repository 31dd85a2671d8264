// Command example builds a small shop in the lab, and saves its dump as examples/shop.json.gz.
package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

const namespace = "shop"

func main() {
	lab.Main(func(t lab.T) {
		c := lab.Start(t, lab.Options{})
		addNodes(c, "general", "8", lab.ZoneA, lab.ZoneB, lab.ZoneC)
		addNodes(c, "batch", "4", lab.ZoneA, lab.ZoneB)
		c.CreateNamespace(namespace)
		addZooKeeper(c, lab.ZoneA, lab.ZoneA, lab.ZoneB)
		addDeployment(c, "web", 6, "general", ct.Asks("500m", "1Gi"), ct.Spread())
		addDeployment(c, "checkout", 6, "general", ct.Asks("500m", "1Gi"), ct.Spread(ct.Hard))
		addDeployment(c, "indexer", 6, "batch", ct.Asks("1", "2Gi"))
		addDeployment(c, "admin", 1, "general", ct.Asks("250m", "512Mi"), ct.Requires(ct.Zone, corev1.NodeSelectorOpIn, lab.ZoneA))
		for _, name := range []string{"zookeeper", "web", "checkout"} {
			c.Create(lab.Budget(namespace, name, "1"))
		}
		c.Kubectl("annotate", "--namespace", namespace, "deployment/checkout", catalog.NeedsAnnotation+"=statefulset/zookeeper")
		addWebhook(c, "policy")
		c.Settle()

		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, err := packer.Write([]byte(c.Dump("json")))
		lab.Must(t, err)
		lab.Must(t, packer.Close())
		lab.Must(t, os.WriteFile(filepath.Join(tools.Root(), "examples", "shop.json.gz"), packed.Bytes(), 0o644))
	})
}

func addNodes(c *lab.Cluster, pool, cpu string, zones ...string) {
	for _, zone := range zones {
		node := lab.Node(pool+"-"+zone, zone)
		node.Labels["pool"] = pool
		node.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse(cpu)
		node.Status.Allocatable[corev1.ResourceMemory] = resource.MustParse("16Gi")
		c.Create(node)
		c.AwaitNodes(node.Name)
	}
}

func podTemplate(name, pool string, changes ...func(*corev1.Pod)) corev1.PodTemplateSpec {
	template := lab.PodTemplate(name)
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
	pod.Spec.TopologySpreadConstraints = nil
	for _, change := range append(changes, ct.Selects("pool", pool)) {
		change(pod)
	}
	return corev1.PodTemplateSpec{ObjectMeta: pod.ObjectMeta, Spec: pod.Spec}
}

func addDeployment(c *lab.Cluster, name string, replicas int, pool string, changes ...func(*corev1.Pod)) {
	deployment := lab.Deployment(namespace, name, replicas)
	deployment.Spec.Template = podTemplate(name, pool, changes...)
	c.Create(deployment)
	c.Settle()
}

// addZooKeeper gives each member a volume in one of the zones.
func addZooKeeper(c *lab.Cluster, zones ...string) {
	set := lab.StatefulSet(namespace, "zookeeper", len(zones))
	set.Spec.Template = podTemplate(set.Name, "general", ct.Asks("500m", "2Gi"))
	set.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{lab.Claim("data")}
	for i, zone := range zones {
		c.Create(lab.Volume(namespace, fmt.Sprint("data-zookeeper-", i), zone)...)
	}
	c.Create(set)
}

// addWebhook gives a webhook one pod, which goes to the emptiest node. It must come last: nothing answers it, so no later pod is admitted.
func addWebhook(c *lab.Cluster, name string) {
	addDeployment(c, name, 1, "general", ct.Asks("100m", "128Mi"))
	objects := ct.New()
	webhook := objects.Webhook(name)
	webhook.SideEffects, webhook.AdmissionReviewVersions = new(admissionv1.SideEffectClassNone), []string{"v1"}
	service := objects.Objects[0].(*corev1.Service)
	service.Spec.Ports = []corev1.ServicePort{{Port: 443}}
	c.Create(service, objects.Objects[1].(runtime.Object))
}
