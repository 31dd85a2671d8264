package fix_test

import (
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

func TestWhatIsNotAdmittedHasAProvenRemedy(t *testing.T) {
	for want, build := range map[string]func(*ct.Cluster){
		"In the ResourceQuota shop/team, raise pods to 6.":                             func(c *ct.Cluster) { c.Quota("pods", "4", "6") },
		"In the ResourceQuota shop/team, raise count/pods to 9.":                       func(c *ct.Cluster) { c.Quota("count/pods", "6", "6") },
		"In the ResourceQuota shop/team, remove limits.cpu until":                      func(c *ct.Cluster) { c.Quota("limits.cpu", "9", "0") },
		"In the LimitRange shop/team, remove default.cpu until":                        func(c *ct.Cluster) { c.DefaultCPU("10m") },
		"Label the Namespace shop with pod-security.kubernetes.io/enforce=baseline un": func(c *ct.Cluster) { c.Enforce("restricted") },
		"Create the PriorityClass high again, with value: 10.": func(c *ct.Cluster) {
			c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return o.GetName() == "high" })
		},
		"On gate/deployment/gate: Set replicas: 2. Add to topologySpreadConstraints": func(c *ct.Cluster) {
			c.Namespace = "gate"
			c.Deployment("gate", ct.At{"a": 1})
			c.Webhook("gate")
		},
	} {
		c := ct.New()
		c.Zones("abc", 2)
		c.Whole()
		c.PriorityClass("high", 10)
		for _, name := range []string{"api", "web"} {
			c.Deployment(name, ct.At{"a": 1, "b": 1, "c": 1}, ct.Asks("100m", "1Gi"), ct.InClass("high", 10))
		}
		build(c)
		snapshot := c.Store().Snapshot()
		today := forecast.New(snapshot, spread.Analyze(snapshot, spread.Options{}), forecast.Options{})
		e := remedy.NewEvaluator(snapshot, spread.Options{}, today)
		outcome := e.Today(forecast.Scenario{Zone: "a"})
		remedies := e.Remedies(outcome, outcome.Workloads)
		for _, w := range outcome.Workloads {
			switch found := remedies[w]; {
			case w.Namespace != "shop":
			case w.Recovers() || found == nil || found.Result == nil:
				t.Errorf("%s: %s ends with %d ready, and has the remedy %+v", want, w.Name, w.ReadyAfter, found)
			case !strings.HasPrefix(found.Sentence(), want) || found.Played.Workload != w.Workload || !found.Played.Recovers():
				t.Errorf("%s: with %q, %s ends with %d ready", want, found.Sentence(), found.Played.Name, found.Played.ReadyAfter)
			}
		}
	}
}
