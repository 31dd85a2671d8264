package lab

import "fmt"

// SpreadPolicy is a descheduler policy that mends soft and hard topology spread,
// evicting at most limit pods of a namespace in a pass.
func SpreadPolicy(limit int) string {
	return fmt.Sprintf(`apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
maxNoOfPodsToEvictPerNamespace: %d
profiles:
- name: spread
  pluginConfig:
  - name: DefaultEvictor
    args: {nodeFit: true}
  - name: RemovePodsViolatingTopologySpreadConstraint
    args:
      constraints: [DoNotSchedule, ScheduleAnyway]
      topologyBalanceNodeFit: true
  plugins:
    balance:
      enabled: [RemovePodsViolatingTopologySpreadConstraint]
`, limit)
}

// StartDescheduler starts one pass of the real descheduler, as its CronJob would.
func (c *Cluster) StartDescheduler(policy string, flags ...string) *Process {
	c.t.Helper()
	return StartTool(c.t, "descheduler", append([]string{
		"--kubeconfig", c.KubeconfigFor(c.tokens[DeschedulerUser]),
		"--policy-config-file", WriteFile(c.t, "policy.yaml", policy),
		"--secure-port=0", "--client-connection-qps=100", "--client-connection-burst=100", "-v=1",
	}, flags...)...)
}

// Deschedule runs one pass, waits until the evicted pods are replaced, and
// returns how many the audit log gained.
func (c *Cluster) Deschedule(policy string, flags ...string) int {
	c.t.Helper()
	before := len(c.Evictions())
	c.StartDescheduler(policy, flags...).Succeed()
	c.Settle()
	return len(c.Evictions()) - before
}
