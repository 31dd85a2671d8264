package lint_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/view/lintreport"
)

// sixNodes has two nodes of 32 CPUs in each of three zones.
func sixNodes() *ct.Cluster {
	c := ct.New()
	c.Zones("abc", 2, func(n *corev1.Node) { n.Status.Allocatable[corev1.ResourceCPU] = resource.MustParse("32") })
	return c
}

var everyNode = ct.At{"a": 2, "b": 2, "c": 2}

func wantPlacement(t *testing.T, result *lint.Result, want string) {
	t.Helper()
	var got []string
	for _, p := range result.Placements {
		got = append(got,
			fmt.Sprintf("%s replaces %d, places %d of %d, %s", p.Name, p.Replaces, p.Placed, p.Replicas, p.Rollout))
	}
	if strings.Join(got, "; ") != want {
		t.Errorf("want %q, got %q:\n%s", want, got, lintreport.Text(result, false))
	}
}

func wantText(t *testing.T, result *lint.Result, parts ...string) {
	t.Helper()
	text := strings.Join(strings.Fields(lintreport.Text(result, false)), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, lintreport.Text(result, false))
		}
	}
}

func TestNewPodsTakeThePlaceOfTheOld(t *testing.T) {
	c := sixNodes()
	c.Deployment("web", everyNode, ct.Asks("20", "1Gi"))
	cluster := c.Store().Snapshot()

	result := judge(t, fixture("no-room"), cluster)
	wantPlacement(t, result, "web replaces 6, places 6 of 6, stalls")
	wantText(t, result, "The rollout stalls with 0 of 6 new pods placed", "Set maxSurge: 0 and maxUnavailable: 1")

	result = judge(t, edited("no-room", "maxSurge: 1, maxUnavailable: 0", "maxSurge: 0, maxUnavailable: 1"), cluster)
	wantRules(t, result, "")
	wantPlacement(t, result, "web replaces 6, places 6 of 6, finishes")
	wantText(t, result, "2 in a, 2 in b, 2 in c", "a or b or c: degraded, with 4 of 6 ready at once and 4 in the end")

	wantPlacement(t, judge(t, edited("no-room", "name: web}", "name: api}"), cluster), "api replaces 0, places 0 of 6, stalls")
	wantPlacement(t, judge(t, edited("soft", "  replicas: 3\n", ""), cluster), "web replaces 6, places 6 of 6, finishes")
}

func TestRoomThatALaterWorkloadFreesCounts(t *testing.T) {
	c := sixNodes()
	c.Deployment("old", everyNode, ct.Asks("20", "1Gi"))
	text := edited("no-room", "replicas: 6", "replicas: 3") + "---\n" +
		edited("soft", "web", "old", "replicas: 3", "replicas: 0")
	wantPlacement(t, judge(t, text, c.Store().Snapshot()),
		"web replaces 0, places 3 of 3, finishes; old replaces 6, places 0 of 0, finishes")
}

func TestPodsOfOtherNamespacesTakeRoomUnlessPreempted(t *testing.T) {
	c := sixNodes()
	c.Namespace = "other"
	c.Deployment("filler", everyNode, ct.Asks("20", "1Gi"))
	cluster := c.Store().Snapshot()
	wantPlacement(t, judge(t, edited("no-room", "replicas: 6", "replicas: 3"), cluster), "web replaces 0, places 0 of 3, stalls")

	critical := edited("no-room", "replicas: 6", "replicas: 3", "      containers:",
		"      priorityClassName: system-cluster-critical\n      containers:")
	result := judge(t, critical, cluster)
	wantPlacement(t, result, "web replaces 0, places 3 of 3, finishes")
	wantText(t, result, "by preempting 3 pods")
}

func TestMembersStayWithTheirVolumes(t *testing.T) {
	c := sixNodes()
	for i, pod := range c.Workload("apps/v1", "StatefulSet", "web", ct.At{"a": 3}) {
		pod.Name = fmt.Sprint("web-", i)
		c.Pin(pod, ct.Zone, "a")
	}
	claims := []string{
		"pod-template-hash",
		"controller-revision-hash",
		"  template:",
		"  volumeClaimTemplates: [{metadata: {name: data}}]\n  template:",
	}
	result := judge(t, edited("label-key", claims...), c.Store().Snapshot())
	wantPlacement(t, result, "web replaces 3, places 3 of 3, finishes")
	wantText(t, result, "3 in a.", "a: down, with 0 of 3 ready", "advice: single_zone")

	hard := edited("label-key", append(claims, "ScheduleAnyway", "DoNotSchedule")...)
	wantText(t, judge(t, hard, c.Store().Snapshot()), "error: rollout_stalls",
		"with 1 of 3 new pods placed. The DoNotSchedule constraint on topology.kubernetes.io/zone (maxSkew 1) refuses")
}

func TestWhatTheAPIRefusesIsNotPlaced(t *testing.T) {
	result := judge(t, edited("sound", "maxSkew: 1", "maxSkew: -1"), sixNodes().Store().Snapshot())
	wantRules(t, result, "invalid_manifest")
	wantPlacement(t, result, "")
}

func TestBudgetsOfTheClusterCount(t *testing.T) {
	c := sixNodes()
	c.Deployment("web", everyNode)
	c.Budget("web", "1", 6).Name = "platform"
	wantRules(t, judge(t, fixture("no-budget"), c.Store().Snapshot()), "")
	wantRules(t, judge(t, fixture("soft"), c.Store().Snapshot()), "pdb_overlap pdb_overlap")
}

func TestClusterDecidesWhatTheTextCannot(t *testing.T) {
	c := ct.New()
	c.Zones("ab", 2, ct.Labelled("kubernetes.io/zone", "own"))
	cluster := c.Store().Snapshot()
	wantRules(t, judge(t, edited("soft", "topology.kubernetes.io/zone", "kubernetes.io/zone"), cluster), "one_domain")
	wantRules(t, judge(t, edited("failover", "replicas: 3", "replicas: 2"), cluster), "blocks_failover")
	wantText(t, judge(t, fixture("min-domains"), cluster), "error: too_few_domains", "stalls with 2 of 3")

	result := judge(t, edited("no-room", "      containers:", "      schedulerName: volcano\n      containers:"), cluster)
	wantText(t, result, "cannot be foretold. Another scheduler, volcano, places its pods.")
}

func TestAPodsOwnLimitIsItsRequestUnlessAContainerHasOne(t *testing.T) {
	cluster := sixNodes().Store().Snapshot()
	wantPlacement(t, judge(t, fixture("pod-limit"), cluster), "web replaces 0, places 0 of 3, stalls")
	requesting := edited("pod-limit", `image: "app:1"`, `image: "app:1", resources: {requests: {cpu: 1}}`)
	wantPlacement(t, judge(t, requesting, cluster), "web replaces 0, places 3 of 3, finishes")
}

func TestAMinimumMustBeWithinTheReplicas(t *testing.T) {
	declaring := func(minimum string) string {
		return strings.Replace(fixture("sound"), "{name: web}", `{name: web, annotations: {spread-exporter/min-ready: "`+minimum+`"}}`, 1)
	}
	wantRules(t, judge(t, declaring("6"), nil), "")
	wantRules(t, judge(t, declaring("7"), nil), "minimum_above_replicas")
}

func TestAnAnnotationOnTheTemplateIsInvalid(t *testing.T) {
	stray := edited("sound", "{labels: {app: web}}", "{labels: {app: web}, annotations: {spread-exporter/min-ready: majority}}")
	wantText(t, judge(t, stray, nil), "annotation_invalid", "is on the pod template")
	wantRules(t, judge(t, strings.Replace(stray, "{name: web}", "{name: web, annotations: {spread-exporter/min-ready: majority}}", 1), nil), "")
}

func TestTheFixForFailoverNamesTheOtherHardConstraints(t *testing.T) {
	const list = "      topologySpreadConstraints:\n"
	onHosts := "        - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: DoNotSchedule, " +
		"labelSelector: {matchLabels: {app: web}}}\n"
	wantText(t, judge(t, edited("failover", list, list+onHosts), nil),
		"Set nodeTaintsPolicy: Honor on the constraints on kubernetes.io/hostname and topology.kubernetes.io/zone.")
}

func TestAWorkloadThatIsScaledToZeroLeavesItsGroup(t *testing.T) {
	c := sixNodes()
	c.Deployment("blue", everyNode, ct.Label("app", "web"))
	c.Settle()
	green := strings.Replace(fixture("sound"), "kind: PodDisruptionBudget\nmetadata: {name: web}",
		"kind: PodDisruptionBudget\nmetadata: {name: web, annotations: {spread-exporter/min-ready: majority}}", 1)
	result := judge(t, green+"---\n"+edited("no-budget", "name: web}", "name: blue}", "replicas: 3", "replicas: 0"), c.Store().Snapshot())
	wantText(t, result, "degraded, with 4 of 6 ready at once")
}
