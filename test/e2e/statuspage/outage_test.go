package statuspage

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

func TestThePageLeadsWithAZoneThatIsDown(t *testing.T) {
	c := ct.New()
	c.Zones("a", 2, ct.NotReady, func(n *corev1.Node) { n.Status.Conditions[0].LastTransitionTime = metav1.Time{Time: ct.Then} })
	c.Zones("bc", 2)
	evictable := func(p *corev1.Pod) {
		p.Spec.Tolerations = []corev1.Toleration{{Key: corev1.TaintNodeUnreachable, Operator: corev1.TolerationOpExists,
			Effect: corev1.TaintEffectNoExecute, TolerationSeconds: new(int64(300))}}
	}
	c.Deployment("web", ct.At{"a": 2}, evictable, ct.Unready)
	c.Deployment("web", ct.At{"b": 2, "c": 2}, evictable)
	c.PinAll(c.StatefulSet("db", ct.At{"a": 1}, evictable, ct.Unready, ct.Terminating), ct.Zone)
	c.StatefulSet("queue", ct.At{"a": 1}, evictable, ct.Unready, ct.Terminating)
	c.StatefulSet("queue", ct.At{"b": 1}, evictable)
	b := open(t, serve(t, c).URL)

	leads := func() {
		t.Helper()
		b.await("#outage h2 bdi", "zone a has been down since 08:00 UTC on 28 September")
		b.await("#took", "4 pods missing from 3 workloads, with 1 in outage: shop/db.")
		b.await("#back", "2 pods to be replaced by 08:06 UTC.")
		b.await(".who", "1 pod of shop/db", "1 pod of shop/queue")
		b.await(".step", "Do first: Bring zone a back, or restore the data into new volumes elsewhere.",
			"Then: Once the machines are surely off, delete their Nodes.")
	}
	leads()
	b.inEveryLook("outage", inSight("#outage h2"), `$("#outage").offsetTop < $("h1").offsetTop`)

	b.follow(".zone.down a")
	leads()
	b.holds(`!document.body.textContent.includes("no workload affected")`)
	b.inEveryLook("outage-zone")

	b.follow(".who a")
	b.await("#missing .step", "Do: Bring zone a back, or restore the data into new volumes elsewhere.")
	if stuck := b.texts("#missing p")[0]; !strings.Contains(stuck, "db-7 stuck Terminating") {
		t.Error(stuck)
	}
}
