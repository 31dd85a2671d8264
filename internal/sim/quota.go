package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// quotaResync is how long the quota controller may take to notice that a pod which is stuck Terminating no longer counts.
const quotaResync = 5 * time.Minute

// ledger is what is spent of a ResourceQuota.
type ledger struct {
	spent []int64
	// lingering is the part that pods on silent nodes have given back, and that the quota controller is slow to see.
	lingering []int64
	// starved are the workloads that lack pods for which it has no room. Their controllers go on asking.
	starved []*Workload
	// run is the last to have changed it, and has its own copy.
	run *Run
}

func (run *Run) ledger(quota *admission.Quota) *ledger {
	l := placement.Remember(run.ledgers, quota, func() *ledger { return &ledger{spent: quota.Spent, starved: run.starvedOf(quota)} })
	if l.run != run {
		assign(run.Cluster, l, ledger{slices.Clone(l.spent), make([]int64, len(l.spent)), l.starved, run})
	}
	return l
}

func (c *Cluster) starvedOf(quota *admission.Quota) (starved []*Workload) {
	full := func(charge admission.Charge) bool { return charge.Quota == quota && charge.Exceeds(quota.Spent) != nil }
	for _, w := range c.lacking[quota.Namespace] {
		// With no pod to go by, only the controller can say what refuses it.
		if pods := w.Subject.Pods; len(pods) > 0 && slices.ContainsFunc(c.Admission.Charges(pods[0].Template), full) ||
			w.spec() != nil && strings.Contains(w.spec().Refusal, "exceeded quota: "+quota.Name+",") {
			starved = append(starved, w)
		}
	}
	return starved
}

func (c *Cluster) chargesOf(controller *Controller, template *model.Template) []admission.Charge {
	if controller.charged != template {
		controller.charged, controller.charges = template, c.Admission.Charges(template)
	}
	return controller.charges
}

// spend charges a new pod to its quotas, or gives one that is too full for it.
func (run *Run) spend(r *Replica, template *model.Template) (*ledger, *admission.Refusal) {
	charges := run.chargesOf(r.Controller, template)
	for _, charge := range charges {
		if l := run.ledger(charge.Quota); charge.Exceeds(l.spent) != nil {
			return l, charge.Exceeds(l.spent)
		}
	}
	waits := false
	for _, charge := range charges {
		l := run.ledger(charge.Quota)
		if slices.ContainsFunc(l.starved, func(w *Workload) bool { return w != r.Workload }) {
			r.Unknown = doubtQuotaRival
		}
		for i, amount := range charge.Amounts {
			l.spent[i] += amount
			waits = waits || amount > 0 && l.spent[i]+l.lingering[i] > charge.Allows(i)
		}
	}
	if waits {
		r.delay(gracePeriod(r.Pod), 2*(gracePeriod(r.Pod)+quotaResync))
	}
	return nil, nil
}

// refund gives back what a replica's pod used, as its deletion starts.
func (run *Run) refund(r *Replica) {
	stuck := r.Pod.At() != placement.NoNode && run.outage.Silent.Has(r.Pod.At())
	for _, charge := range run.chargesOf(r.Controller, r.Pod.Template) {
		l := run.ledger(charge.Quota)
		for i, amount := range charge.Amounts {
			if stuck && charge.Resources[i] == admission.PodObjects {
				continue
			}
			if l.spent[i] -= amount; stuck {
				l.lingering[i] += amount
			}
		}
		run.admitter.free(l)
	}
}

// quotas are the snapshot's, with what the committed runs have spent.
func (c *Cluster) quotas() map[model.Key]*model.ResourceQuota {
	quotas := maps.Clone(c.snapshot.ResourceQuotas)
	for quota, l := range c.ledgers {
		quotas[quota.Key] = quota.With(l.spent)
	}
	return quotas
}
