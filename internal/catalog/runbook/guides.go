package runbook

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// Guide is advice that several runbooks link to.
type Guide struct {
	Anchor, Title     string
	Paragraphs, Items []string
}

// Guides lists what to know before a rebalance.
func Guides() []Guide {
	return []Guide{
		{
			Anchor: "budgets-first", Title: "Budgets first",
			Paragraphs: []string{
				"Give every workload a PodDisruptionBudget before the descheduler runs: nothing else ties its pace to the " +
					"readiness of the replacements. Below ten replicas write `maxUnavailable: 1`, not a percentage. " +
					"Percentages round up, so 10% of two pods lets half of them go, and `minAvailable: 67%` of three lets none. " +
					"A pod under two budgets cannot be evicted at all.",
			},
		},
		{
			Anchor: "soft-or-hard-constraints", Title: "Soft or hard constraints",
			Paragraphs: []string{
				"A soft constraint (`ScheduleAnyway`) keeps pods running when a zone is lost, and leaves them skewed when it " +
					"returns. A hard one (`DoNotSchedule`) leaves them Pending instead. Prefer soft, with these alerts and a " +
					"rebalance. Choose hard where a replica in the wrong zone is worse than a missing one, as in a quorum.",
				catalog.KarpenterCondition + " " + catalog.KarpenterAddsNoNode + " `nodeTaintsPolicy: Honor` does not change that. " +
					"`kubectl spread whatif` shows what recovers with no new node.",
			},
		},
		{
			Anchor: "workloads-never-to-deschedule", Title: "Workloads never to deschedule",
			Items: []string{
				"A single replica: every eviction is an outage.",
				"Databases and quorum members, and any pod with a zonal volume or with data on its node.",
				"Jobs that cannot resume, and pods with no controller to replace them.",
				"Servers whose sessions are long and cannot be handed over, or that take long to warm up.",
			},
		},
	}
}
