package outage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/outage"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// silentA has three zones of two nodes, of which zone a went silent at ct.Then.
func silentA() *ct.Cluster {
	c := ct.New()
	c.Zones("a", 2, ct.NotReady, func(n *corev1.Node) { n.Status.Conditions[0].LastTransitionTime = metav1.Time{Time: ct.Then} })
	c.Zones("bc", 2)
	return c
}

func play(c *ct.Cluster, options outage.Options) *outage.Outage {
	snapshot := c.Store().Snapshot()
	return outage.Play(snapshot, spread.Analyze(snapshot, spread.Options{}), options)
}

// summary has a line for each workload that the zone took pods from.
func summary(o *outage.Outage) string {
	var lines []string
	for _, w := range o.Workloads {
		line := fmt.Sprintf("%s: %d back, %d starting", w.Name, w.Returning, w.Starting)
		for _, stuck := range w.Stuck {
			line += fmt.Sprintf(", %d %s %v %s", stuck.Pods, stuck.Code, stuck.Terminating, stuck.Step)
		}
		if w.OfZone {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

func tolerating(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{
		{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))},
	}
}

func TestWhatBecomesOfTheMissingPods(t *testing.T) {
	evicted := func(c *ct.Cluster, changes ...func(*corev1.Pod)) []*corev1.Pod {
		pods := c.StatefulSet("db", ct.At{"a": 1, "b": 1}, append(changes, tolerating)...)
		ct.Terminating(pods[0])
		return pods
	}
	for name, c := range map[string]struct {
		build   func(*ct.Cluster)
		options outage.Options
		want    string
	}{
		"replaced once its toleration ends": {
			build: func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 2, "b": 2}, tolerating) },
			want:  "web: 2 back, 0 starting",
		},
		"past its time": {
			build:   func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 2, "b": 2}, tolerating) },
			options: outage.Options{Now: ct.Then.Add(time.Hour)},
			want:    "web: 0 back, 0 starting, 2 unknown",
		},
		"room that cannot be seen": {
			build:   func(c *ct.Cluster) { c.Deployment("web", ct.At{"a": 2, "b": 2}, tolerating) },
			options: outage.Options{Partial: true},
			want:    "web: 0 back, 0 starting, 2 unknown",
		},
		"room for some": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 2, "b": 2, "c": 1}, tolerating, ct.Asks("5", "1Gi"))
			},
			want: "web: 1 back, 0 starting, 1 no_room",
		},
		"a hard constraint": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"a": 1, "b": 1, "c": 1}, tolerating, ct.Spread(ct.Hard))
			},
			want: "web: 0 back, 0 starting, 1 spread_constraint [] Bring zone a back, or loosen",
		},
		"a member with no disk": {
			build: func(c *ct.Cluster) { evicted(c) },
			want:  "db: 0 back, 0 starting, 1 stuck_terminating [db-1] Once the machines are surely off",
		},
		"a member with a disk in the zone": {
			build: func(c *ct.Cluster) { c.PinAll(evicted(c), ct.Zone) },
			want:  "db: 0 back, 0 starting, 1 volume [db-1] Bring zone a back, or restore",
		},
		"a member that no other zone suits": {
			build: func(c *ct.Cluster) {
				evicted(c, ct.Requires(ct.Host, corev1.NodeSelectorOpIn, "a0", "b0"), ct.HostPort(80))
			},
			want: "db: 0 back, 0 starting, 1 stuck_terminating [db-1] Bring zone a back. Deleting the Nodes would not be enough.",
		},
		"a replacement that is starting, beside faults that are not the zone's": {
			build: func(c *ct.Cluster) {
				c.Deployment("web", ct.At{"b": 1}, ct.Unready, ct.InPhase(corev1.PodPending))
				c.Deployment("crashing", ct.At{"b": 1}, ct.Unready)
				c.Deployment("elsewhere", ct.At{ct.Pending: 1}, ct.Selects(ct.Zone, "b"), ct.Asks("100", "1Gi"))
			},
			want: "web: 0 back, 1 starting",
		},
	} {
		cluster := silentA()
		c.build(cluster)
		cluster.Settle()
		if got := summary(play(cluster, c.options)); !strings.HasPrefix(got, c.want) || strings.Contains(got, "\n") ||
			strings.HasSuffix(c.want, "starting") && got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestPodsAreDueAfterTheirToleration(t *testing.T) {
	c := silentA()
	c.Deployment("web", ct.At{"a": 2, "b": 2}, tolerating)
	if due := play(c, outage.Options{}).Workloads[0].By.Sub(ct.Then); due < 5*time.Minute || due > 6*time.Minute {
		t.Errorf("they are due after %s", due)
	}
}

func TestAWebhookIsOneCauseAndComesFirst(t *testing.T) {
	c := silentA()
	c.PinAll(c.StatefulSet("db", ct.At{"a": 5}, tolerating, ct.Unready), ct.Zone)
	c.Deployment("api", ct.At{"b": 1})
	c.Deployment("web", ct.At{"b": 1})
	wanted := c.Settle()
	*wanted["api"], *wanted["web"] = 2, 2
	for _, object := range c.Objects {
		if d, ok := object.(*appsv1.Deployment); ok {
			d.Status.Conditions = []appsv1.DeploymentCondition{{
				Type: appsv1.DeploymentReplicaFailure, Status: corev1.ConditionTrue, Reason: "FailedCreate",
				Message: `Internal error occurred: failed calling webhook "gate.example.com": no endpoints for ` + d.Name,
			}}
		}
	}
	roots := outage.Roots(play(c, outage.Options{}).Workloads)
	if len(roots) != 2 || roots[0].Pods != 2 || !strings.Contains(roots[0].Sentence, "gate.example.com") ||
		roots[1].Code != catalog.ObstacleVolume || roots[1].InOutage != 1 {
		t.Errorf("got %+v and %d more", *roots[0], len(roots)-1)
	}
}

func TestAZoneIsDownSinceItsLastNodeWent(t *testing.T) {
	c := silentA()
	last := c.Node("a2", "a", ct.Cordoned)
	last.Spec.Taints[0].TimeAdded = &metav1.Time{Time: ct.Then.Add(time.Minute)}
	c.Node("b2", "b", ct.NotReady)
	snapshot := c.Store().Snapshot()
	down := outage.Down(snapshot, spread.Analyze(snapshot, spread.Options{}))
	if len(down) != 1 || down[0].Name != "a" || !down[0].Since.Equal(ct.Then.Add(time.Minute)) {
		t.Errorf("got %+v", down)
	}
}

func TestAWebhookThatNoControllerHasReportedIsFound(t *testing.T) {
	c := silentA()
	c.Webhook("gate")
	c.Deployment("gate", ct.At{"a": 1}, tolerating, ct.Unready)
	c.Deployment("web", ct.At{"a": 1, "b": 1}, tolerating)
	c.StatefulSet("db", ct.At{"b": 1})
	*c.Settle()["db"] = 2
	for _, object := range c.Objects {
		if db, ok := object.(*appsv1.StatefulSet); ok {
			db.Spec.Template.Spec.Containers = []corev1.Container{{Name: "db"}}
		}
	}
	roots := outage.Roots(play(c, outage.Options{}).Workloads)
	if len(roots) != 1 || roots[0].Pods != 3 || roots[0].Workloads[0].Name != "gate" || !strings.Contains(roots[0].Step, "Service shop/gate") {
		t.Errorf("got %+v and %d more", *roots[0], len(roots)-1)
	}
}

func TestWhatNeedsAWorkloadThatIsDownIsCutOff(t *testing.T) {
	c := silentA()
	c.StatefulSet("db", ct.At{"a": 1}, ct.Unready)
	for name, need := range map[string]string{"api": "sts/db", "web": "deploy/api", "blog": "deploy/cache", "cache": ""} {
		c.Deployment(name, ct.At{"b": 1})
		c.Annotate("Deployment", name, catalog.NeedsAnnotation, need)
	}
	c.Settle()
	const want = "map[{shop api deployment}:[shop/statefulset/db] {shop web deployment}:[shop/statefulset/db]]"
	if got := fmt.Sprint(play(c, outage.Options{}).CutOffBy); got != want {
		t.Errorf("got %s", got)
	}
}
