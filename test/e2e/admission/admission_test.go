// Package admission loses a zone on a real control plane that has a webhook server, quotas and Pod Security, and then mends each as advised.
package admission

import (
	"cmp"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	reviewv1 "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/view/whatif"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// rule is a namespace whose pods outlive a change that refuses their replacements.
type rule struct {
	tighten, mend []string
	// fix is what the forecast must advise, and mend does.
	fix string
}

var rules = map[string]rule{
	"lowered": {
		[]string{"create", "quota", "team", "--hard=pods=2"}, patch("quota", "team", `{"spec":{"hard":{"pods":"3"}}}`),
		"In the ResourceQuota lowered/team, raise pods to 3.",
	},
	"counted": {
		[]string{"create", "quota", "team", "--hard=count/pods=3"}, patch("quota", "team", `{"spec":{"hard":{"count/pods":"5"}}}`),
		"In the ResourceQuota counted/team, raise count/pods to 5.",
	},
	"unstated": {
		[]string{"create", "quota", "team", "--hard=limits.cpu=100,pods=100"}, patch("quota", "team", `{"spec":{"hard":{"limits.cpu":null}}}`),
		"In the ResourceQuota unstated/team, remove limits.cpu until every container states it.",
	},
	"limited": {
		patch("limitrange", "team", `{"spec":{"limits":[{"type":"Container","default":{"cpu":"10m"}}]}}`),
		patch("limitrange", "team", `{"spec":{"limits":[{"type":"Container","defaultRequest":{"cpu":"10m"}}]}}`),
		"In the LimitRange limited/team, remove default.cpu until the pods keep to it.",
	},
	"restricted": {
		[]string{"label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=restricted"},
		[]string{"label", "namespace", "restricted", "pod-security.kubernetes.io/enforce=baseline", "--overwrite"},
		"Label the Namespace restricted with pod-security.kubernetes.io/enforce=baseline until its pods meet the restricted level.",
	},
	"classless": {
		[]string{"delete", "priorityclass", "classless"}, []string{"create", "priorityclass", "classless", "--value=10"},
		"Create the PriorityClass classless again, with value: 10.",
	},
}

func patch(kind, name, merge string) []string {
	return []string{"patch", kind, name, "--type=merge", "--patch", merge}
}

type world struct {
	*lab.Cluster
	t        *testing.T
	kubelets *lab.Kubelets
	plugin   string
}

func TestPodsComeBackOnlyIfAdmitted(t *testing.T) {
	w := &world{t: t, plugin: lab.Build(t, "kubectl-spread")}
	// The API server calls a webhook at its Service's address, so those are on loopback.
	w.Cluster = lab.Start(t, lab.Options{OwnKubelets: true, APIServerFlags: []string{"--service-cluster-ip-range=127.77.0.0/24"}})
	w.kubelets = w.StartKubelets()
	w.build()

	forecast := w.forecast()
	for namespace, row := range forecast {
		want := catalog.ObstacleRefused
		if _, refused := rules[namespace]; !refused {
			want = catalog.ObstacleWebhook
		}
		if row.Certainty != catalog.Certain || row.ReadyAfter != row.Ready-1 || len(row.Obstacles) != 1 || row.Obstacles[0].Code != want || row.Fix == nil {
			t.Fatalf("%s: the forecast is %+v", namespace, row)
		}
	}
	w.kubelets.Silence("a")
	for namespace, row := range forecast {
		w.awaitRefusal(namespace)
		lab.Must(t, lab.Equal("the ready pods of "+namespace, w.ready(namespace), row.ReadyAfter))
	}

	// A quota that is changed is counted again, without the pods whose grace period is over.
	time.Sleep(2 * time.Second)
	for namespace, r := range rules {
		lab.Must(t, lab.Equal("the advice", forecast[namespace].Fix.Change, r.fix))
		w.Kubectl(append(r.mend, "--namespace", namespace)...)
	}
	for namespace := range rules {
		w.awaitReady(namespace, 3)
	}
	lab.Must(t, lab.Equal("the ready pods behind the webhook, by now", w.ready("gate")+w.ready("shop"), 2))

	w.restore()
	w.applyAdvice(forecast["shop"].Fix.Change)
	if row := w.forecast()["shop"]; row.ReadyAtOnce == 3 || row.ReadyAfter != 3 || row.Certainty != catalog.Certain {
		t.Fatalf("with the remedy, the forecast is %+v", row)
	}
	w.kubelets.Silence("a")
	w.awaitReady("shop", 3)
	w.awaitReady("gate", 2)
}

func (w *world) build() {
	for _, zone := range []string{"a", "b", "c"} {
		node := lab.Node(zone, zone)
		node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastHeartbeatTime: metav1.Now()}}
		w.Create(node)
	}
	w.awaitSchedulable("a", "b", "c")
	w.Kubectl("create", "priorityclass", "classless", "--value=10")
	for _, namespace := range append(slices.Collect(maps.Keys(rules)), "shop") {
		w.CreateNamespace(namespace)
		deployment := w.deployment(namespace, 3)
		// Each starts with a pod in every zone, and may leave a lost one.
		deployment.Spec.Template.Spec.TopologySpreadConstraints[0].WhenUnsatisfiable = corev1.DoNotSchedule
		ct.HonorTaints(&deployment.Spec.Template.Spec.TopologySpreadConstraints[0])
		if namespace == "classless" {
			deployment.Spec.Template.Spec.PriorityClassName = namespace
		}
		w.Create(deployment)
		w.awaitReady(namespace, 3)
	}
	w.CreateNamespace("gate")
	gate := w.deployment("gate", 1)
	gate.Spec.Template.Spec.TopologySpreadConstraints = nil
	w.onlyInZoneA(func() {
		w.Create(gate)
		w.awaitReady("gate", 1)
	})
	w.serveWebhook()

	w.Create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Namespace: "limited", Name: "team"}})
	for namespace, r := range rules {
		w.Kubectl(append(r.tighten, "--namespace", namespace)...)
	}
	lab.Eventually(w.t, "the quotas are counted", func() error {
		quotas, err := w.Client.CoreV1().ResourceQuotas("").List(w.t.Context(), metav1.ListOptions{})
		if err == nil && slices.ContainsFunc(quotas.Items, func(q corev1.ResourceQuota) bool { return len(q.Status.Used) < len(q.Spec.Hard) }) {
			return errors.New("one is not")
		}
		return err
	})
}

// deployment leaves a silent node after 5 seconds, in place of 300.
func (w *world) deployment(name string, replicas int) *appsv1.Deployment {
	deployment := lab.Deployment(name, name, replicas)
	deployment.Spec.Template.Spec.TerminationGracePeriodSeconds = new(int64(1))
	deployment.Spec.Template.Spec.Tolerations = []corev1.Toleration{{
		Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(5)),
	}}
	return deployment
}

func (w *world) onlyInZoneA(create func()) {
	w.Kubectl("cordon", "b", "c")
	w.awaitTaints(1, "b", "c")
	create()
	w.Kubectl("uncordon", "b", "c")
	w.awaitSchedulable("b", "c")
}

func (w *world) awaitSchedulable(nodes ...string) {
	w.awaitTaints(0, nodes...)
}

func (w *world) awaitTaints(count int, nodes ...string) {
	for _, name := range nodes {
		lab.Eventually(w.t, name+" has its taints", func() error {
			node, err := w.Client.CoreV1().Nodes().Get(w.t.Context(), name, metav1.GetOptions{})
			return cmp.Or(err, lab.Equal("taints", len(node.Spec.Taints), count))
		})
	}
}

// serveWebhook admits every pod. In place of kube-proxy, it drops the connection while its Service has no pod that runs.
func (w *world) serveWebhook() {
	const address = "127.77.0.10"
	certificate, key, err := cert.GenerateSelfSignedCertKey("gate.gate.svc", nil, nil)
	lab.Must(w.t, err)
	pair, err := tls.X509KeyPair(certificate, key)
	lab.Must(w.t, err)
	listener, err := tls.Listen("tcp", address+":0", &tls.Config{Certificates: []tls.Certificate{pair}})
	lab.Must(w.t, err)
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(answer http.ResponseWriter, request *http.Request) {
		var review reviewv1.AdmissionReview
		if w.ready("gate") == 0 || json.NewDecoder(request.Body).Decode(&review) != nil {
			panic(http.ErrAbortHandler)
		}
		review.Request, review.Response = nil, &reviewv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
		_ = json.NewEncoder(answer).Encode(review)
	})}
	go func() { _ = server.Serve(listener) }()
	w.t.Cleanup(func() { _ = server.Close() })

	c := ct.New()
	c.Namespace = "gate"
	webhook, port := c.Webhook("gate"), int32(listener.Addr().(*net.TCPAddr).Port)
	webhook.ClientConfig.Service.Port, webhook.ClientConfig.CABundle = &port, certificate
	webhook.SideEffects, webhook.AdmissionReviewVersions = new(admissionv1.SideEffectClassNone), []string{"v1"}
	webhook.NamespaceSelector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: []string{"gate", "shop"}},
	}}
	service := c.Objects[0].(*corev1.Service)
	service.Spec.ClusterIP, service.Spec.Ports = address, []corev1.ServicePort{{Port: port}}
	w.Create(service, c.Objects[1].(runtime.Object))
}

// restore brings zone a back. The webhook cannot admit its own pod, so it is set aside until that runs.
func (w *world) restore() {
	setPolicy := func(policy admissionv1.FailurePolicyType) {
		w.Kubectl("patch", "validatingwebhookconfiguration", "gate", "--type=json",
			"--patch", `[{"op":"replace","path":"/webhooks/0/failurePolicy","value":"`+string(policy)+`"}]`)
	}
	w.kubelets.Revive("a")
	w.awaitSchedulable("a")
	w.onlyInZoneA(func() {
		setPolicy(admissionv1.Ignore)
		w.awaitReady("gate", 1)
		w.awaitReady("shop", 3)
	})
	setPolicy(admissionv1.Fail)
}

// applyAdvice applies the patch that fix writes, which must be the change that whatif gave in words.
func (w *world) applyAdvice(advice string) {
	var report struct {
		Changes []struct {
			Namespace, Name, Type, Sentence string
			Patch                           json.RawMessage
		}
	}
	w.ask(&report, "fix", "--namespace=shop", "--unsafe")
	if len(report.Changes) != 1 || !strings.Contains(advice, report.Changes[0].Sentence) {
		w.t.Fatalf("whatif advises %q, and fix %+v", advice, report.Changes)
	}
	change := report.Changes[0]
	w.Kubectl(append(patch(change.Type, change.Name, string(change.Patch)), "--namespace", change.Namespace)...)
	w.SettleNamespace(change.Namespace)
}

func (w *world) ask(answer any, args ...string) {
	printed := lab.Run(w.t, exec.Command(w.plugin, append(args, "--kubeconfig", w.Kubeconfig, "-o", "json")...))
	lab.Must(w.t, json.Unmarshal([]byte(printed), answer))
}

// forecast gives the one workload of each namespace.
func (w *world) forecast() map[string]*whatif.Workload {
	var report whatif.Report
	w.ask(&report, "whatif", "-A", "--lose=a")
	rows := map[string]*whatif.Workload{}
	for _, row := range report.Scenarios[0].Workloads {
		rows[row.Namespace] = row
	}
	lab.Must(w.t, lab.Equal("workloads", len(rows), len(rules)+2))
	return rows
}

func (w *world) ready(namespace string) (ready int) {
	for _, pod := range w.kubelets.Pods(namespace) {
		if lab.PodReady(pod) && pod.DeletionTimestamp == nil && w.kubelets.Runs(pod.Spec.NodeName) {
			ready++
		}
	}
	return ready
}

// awaitReady also touches the ReplicaSets, so that they do not wait out their back-off.
func (w *world) awaitReady(namespace string, pods int) {
	lab.Eventually(w.t, namespace+" is ready", func() error {
		sets := w.Client.AppsV1().ReplicaSets(namespace)
		list, err := sets.List(w.t.Context(), metav1.ListOptions{})
		for _, set := range list.Items {
			touch := fmt.Appendf(nil, `{"metadata":{"annotations":{"touched":"%d"}}}`, time.Now().Unix()/3)
			_, _ = sets.Patch(w.t.Context(), set.Name, types.MergePatchType, touch, metav1.PatchOptions{})
		}
		return cmp.Or(err, lab.Equal("ready pods", w.ready(namespace), pods))
	})
}

func (w *world) awaitRefusal(namespace string) {
	lab.Eventually(w.t, "the API server has refused a pod in "+namespace, func() error {
		deployment, err := w.Client.AppsV1().Deployments(namespace).Get(w.t.Context(), namespace, metav1.GetOptions{})
		refused := func(c appsv1.DeploymentCondition) bool { return c.Type == appsv1.DeploymentReplicaFailure }
		return cmp.Or(err, lab.Equal("a ReplicaFailure", slices.ContainsFunc(deployment.Status.Conditions, refused), true))
	})
}
