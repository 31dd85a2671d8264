package exporter_test

import (
	"errors"
	"log/slog"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/internal/source/live"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// laterKinds are those that an older install's role cannot read.
var laterKinds = []string{
	"persistentvolumeclaims", "csinodes", "controllerrevisions", "priorityclasses", "horizontalpodautoscalers", "services",
	"resourcequotas", "limitranges", "runtimeclasses", "mutatingwebhookconfigurations", "validatingwebhookconfigurations",
}

func TestWhatARoleCannotReadIsNamed(t *testing.T) {
	t.Parallel()
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(1, lab.Zones()...)
	cluster.CreateNamespace("shop")
	cluster.Create(&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1000})
	web, db := lab.Deployment("shop", "web", 3), lab.StatefulSet("shop", "db", 1)
	web.Spec.Template.Spec.PriorityClassName = "high"
	db.Spec.VolumeClaimTemplates = []corev1.PersistentVolumeClaim{lab.Claim("data")}
	cluster.Create(append(lab.Volume("shop", "data-db-0", lab.ZoneA), web, db)...)
	cluster.Settle()

	plugin := func(t *testing.T, wantCode int, args ...string) string {
		t.Helper()
		cmd := exec.Command(lab.Build(t, "kubectl-spread"), append(args, "-n", "shop")...)
		output, _ := cmd.CombinedOutput()
		if code := cmd.ProcessState.ExitCode(); code != wantCode {
			t.Fatalf("%v exited with %d, want %d:\n%s", args, code, wantCode, output)
		}
		return string(output)
	}
	const gate = "--fail-on=down,not_recovered,drain_blocked"
	bearing := []string{
		"csinodes", "priorityclasses", "services", "resourcequotas", "limitranges", "mutatingwebhookconfigurations", "validatingwebhookconfigurations",
	}
	older := cluster.NewUser("older", lab.ExporterRules(laterKinds...)...)

	t.Run("the plugin goes on with an older role", func(t *testing.T) {
		_, notChecked, _ := strings.Cut(plugin(t, 0, "whatif", "web", "--fail-on=down", "--kubeconfig", older.Kubeconfig), "Not checked: ")
		for _, resource := range bearing {
			if !strings.Contains(notChecked, resource) {
				t.Errorf("%s is not named in %q", resource, notChecked)
			}
		}
		plugin(t, 2, "whatif", "web", "--fail-on=not_recovered", "--kubeconfig", older.Kubeconfig)
		plan := plugin(t, 0, "plan", "web", "--kubeconfig", older.Kubeconfig)
		if !strings.Contains(plan, "The csinodes may not") || strings.Contains(plan, "The controllerrevisions may not") {
			t.Errorf("the plan should name only the kinds that bear on this cluster:\n%s", plan)
		}
	})

	t.Run("a refusal of volumes stops only the gates that rest on them", func(t *testing.T) {
		user := cluster.For(t).NewUser("no-volumes", lab.ExporterRules("persistentvolumes")...)
		plugin(t, 2, "whatif", "web", gate, "--kubeconfig", user.Kubeconfig)
		plugin(t, 0, "whatif", "web", "--fail-on=down", "--kubeconfig", user.Kubeconfig)
		plugin(t, 2, "check", "db", "--fail-on=volume_pinned", "--kubeconfig", user.Kubeconfig)
		plugin(t, 0, "check", "db", "--fail-on=pdb_overlap", "--kubeconfig", user.Kubeconfig)
	})

	t.Run("the documented dump is whole, even of a cluster with no budget", func(t *testing.T) {
		if output := plugin(t, 0, "whatif", "web", gate, "-f", lab.WriteFile(t, "cluster.yaml", cluster.For(t).Dump("yaml"))); strings.Contains(output, "Not checked") {
			t.Error(output)
		}
	})

	t.Run("both sources bring the kinds that a forecast reads", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Create(&storagev1.CSINode{ObjectMeta: metav1.ObjectMeta{Name: "spare"}, Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: "disk.example.com", NodeID: "spare", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(25))}},
		}}})
		config, _ := lab.Connect(t, cluster.NewUser("reader", lab.ExporterRules()...).Kubeconfig)
		watched, err := live.New(config, live.Options{Logger: slog.New(slog.DiscardHandler)})
		lab.Must(t, err)
		lab.Must(t, watched.Start(t.Context()))
		saved, err := dump.Open("-", strings.NewReader(cluster.Dump("yaml")), dump.Options{})
		lab.Must(t, err)
		for source, s := range map[string]*model.Snapshot{"live": watched.Snapshot(), "dump": saved.Snapshot()} {
			var containers []int
			for _, revision := range s.ControllerRevisions {
				containers = append(containers, len(revision.Template.Decode().Spec.Containers))
			}
			lab.Must(t, errors.Join(
				lab.Equal(source+": containers in each revision", containers, []int{1}),
				lab.Equal(source+": priority", s.PriorityClasses["high"].Value, 1000),
				lab.Equal(source+": limits", s.CSINodes["spare"].Limits, map[string]int{"disk.example.com": 25}),
				lab.Equal(source+": access", s.Claims[model.Key{Namespace: "shop", Name: "data-db-0"}].Access, model.OneNode),
			))
		}
	})

	t.Run("the exporter warns once, and takes up a wider role", func(t *testing.T) {
		exporter := lab.StartExporter(t, "--kubeconfig", older.Kubeconfig, "--forecast-interval=1s")
		notChecked := func(want map[string]int) func(lab.Samples) error {
			return func(s lab.Samples) error {
				return errors.Join(
					lab.Equal("not checked", s.Select("spread_forecast_not_checked").By("code"), want),
					s.Select("spread_forecast_workload_impact", "workload", "db", "impact", "down").Is(1),
				)
			}
		}
		want := map[string]int{}
		for _, resource := range bearing {
			want[resource] = 1
		}
		exporter.Eventually("it names what bears on the cluster", notChecked(want))
		for _, resource := range laterKinds {
			lab.Must(t, lab.Equal("warnings of "+resource, strings.Count(exporter.Log(), resource+" (it needs list and watch)"), 1))
		}
		cluster.For(t).SetRules(older, lab.ExporterRules()...)
		exporter.Eventually("nothing is left unchecked", notChecked(map[string]int{}))
	})
}
