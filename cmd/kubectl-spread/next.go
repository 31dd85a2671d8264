package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spread-exporter/spread-exporter/internal/rebalance"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/plan"
)

const (
	// longestWait is short because a shell handles a signal, and so removes its taints, only once the plugin has answered.
	longestWait = 10 * time.Second
	lookEvery   = 250 * time.Millisecond
)

// protecting are the resources that can forbid an eviction.
var protecting = []string{"deployments", "horizontalpodautoscalers", "poddisruptionbudgets", "replicasets", "statefulsets"}

func newNextEviction(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use: "next-eviction WORKLOAD...", Short: "Tell the script of plan -o steps what it may do next",
		Hidden: true, Args: cobra.MinimumNArgs(1),
	}
	var options rebalance.Options
	var progress rebalance.Progress
	flags := cmd.Flags()
	flags.StringVar(&progress.TopologyKey, "topology-key", "", "The key of the constraint to mend")
	flags.StringVar(&progress.Counted, "counted", "", "The selector of that constraint")
	flags.IntVar(&progress.Replicas, "replicas", 0, "The replicas when the plan was made")
	flags.IntVar(&progress.Ready, "ready", 0, "The ready pods before the last eviction")
	flags.StringToStringVar(&progress.Evicted, "evicted", nil, "A pod that has been evicted, as NAME=UID; may be repeated")
	flags.BoolVar(&progress.Steer, "steer", false, "Steer even if there is no need")
	flags.StringVar(&progress.Taint, "taint", "", "The key of the script's own taint")
	flags.BoolVar(&options.EvictLocalStorage, "evict-local-storage", false, "As for plan")
	pods := flags.StringArray("pod", nil, "A planned pod, as NAME,NODE,UID; may be repeated")

	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		for _, pod := range *pods {
			parts := strings.Split(pod, ",")
			if len(parts) != 3 {
				return fmt.Errorf("--pod: %q is not NAME,NODE,UID", pod)
			}
			progress.Pods = append(progress.Pods, rebalance.PlannedPod{Name: parts[0], Node: parts[1], UID: parts[2]})
		}
		progress.Workloads = len(names)
		v, _, err := source.openForPlan(cmd.Context(), names)
		if err != nil {
			return err
		}
		for start := time.Now(); ; time.Sleep(lookEvery) {
			broken, denied := v.troubles()
			denied = slices.DeleteFunc(denied, func(resource string) bool { return !slices.Contains(protecting, resource) })
			if unread := slices.Concat(broken, denied); len(unread) > 0 {
				return fmt.Errorf("cannot read the %s, so cannot tell whether an eviction is safe", strings.Join(unread, " or the "))
			}
			answer := rebalance.Next(plan.Input(v.look()), options, progress)
			if waiting := answer.Action == rebalance.Wait || answer.Action == rebalance.Await; !waiting || time.Since(start) > longestWait {
				return write(terminal.Safe(strings.TrimSpace(string(answer.Action)+" "+answer.Detail)) + "\n")
			}
		}
	}
	return cmd
}

// verdictFlags repeats those of plan's flags that next-eviction needs in order to judge as plan did.
func verdictFlags(flags *pflag.FlagSet) []string {
	return changedFlags(flags, slices.Concat(analysisFlags, []string{"evict-local-storage"})...)
}

var analysisFlags = []string{"zone-label", "expected-zones", "expected-zones-for", "passing-taints"}

// changedFlags spells those of the flags that were given, as --NAME=VALUE.
func changedFlags(flags *pflag.FlagSet, names ...string) (args []string) {
	for _, name := range names {
		if !flags.Changed(name) {
			continue
		}
		value := flags.Lookup(name).Value
		values := []string{value.String()}
		if list, ok := value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+name+"="+value)
		}
	}
	return args
}
