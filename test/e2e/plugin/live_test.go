package plugin_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/drill"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

func TestWaitingInterruptsAndOutages(t *testing.T) {
	cluster := lab.Start(t, lab.Options{})
	cluster.AddNodes(1, lab.Zones()...)
	t.Run("a drill records an outage that skew hides", func(t *testing.T) { drillHiddenOutage(t, cluster.For(t)) })

	cluster.CreateNamespace(shop)
	cluster.Create(lab.Deployment(shop, "web", 6), lab.Budget(shop, "web", "3"))
	cluster.Settle()
	admin := cluster.Kubeconfig

	t.Run("kubectl finds the plugin, and completes its arguments", func(t *testing.T) {
		bin := t.TempDir()
		for _, name := range []string{"kubectl-spread", "kubectl_complete-spread"} {
			lab.Must(t, os.Symlink(lab.Build(t, "kubectl-spread"), filepath.Join(bin, name)))
		}
		kubectl := func(args ...string) *exec.Cmd {
			cmd := cluster.For(t).KubectlCommand(args...)
			cmd.Env = append(cmd.Env, "PATH="+bin)
			return cmd
		}
		lab.Must(t, contains(lab.Run(t, kubectl("spread", "--context", "lab", "-n", shop)), "deployment/web"))
		// Completion gives up on a slow cluster, by design.
		lab.Eventually(t, "names are offered", func() error {
			return errors.Join(
				contains(lab.Run(t, kubectl("__complete", "spread", "explain", "-n", shop, "dep")), "deployment/web"),
				contains(lab.Run(t, kubectl("__complete", "spread", "-n", "sh")), shop))
		})
	})

	t.Run("check waits for a rollout, and never passes one that is stuck", func(t *testing.T) {
		cluster := cluster.For(t)
		cluster.Kubectl("-n", shop, "patch", "deploy/web", "-p", `{"spec":{"template":{"spec":{"nodeSelector":{"pool":"new"}}}}}`)
		// The tolerance leaves only the rollout to decide the outcome.
		check := []string{"check", "-n", shop, "deploy/web", "--tolerance=6"}
		start(t, admin, check...).exits(2)
		start(t, admin, append(check, "--wait", "--timeout=1s")...).exits(2)
		waiting := start(t, admin, append(check, "--wait")...)
		waiting.says("Waiting for deployment/web")
		cluster.Kubectl("label", "nodes", "--all", "pool=new")
		lab.Must(t, contains(waiting.exits(0), "Clean"))
		// Old pods count during a rollout, so it can leave a zone empty. The drain below needs pods there.
		for _, replicas := range []string{"0", "6"} {
			cluster.Kubectl("-n", shop, "scale", "deploy/web", "--replicas", replicas)
			cluster.Settle()
		}
	})

	t.Run("a user who may read one namespace gets a plan with a warning", func(t *testing.T) {
		cluster := cluster.For(t)
		user := cluster.NewUser("tenant", rbacv1.PolicyRule{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list", "watch"}})
		refused := start(t, user.Kubeconfig, "check", "-n", shop)
		refused.exits(2)
		lab.Must(t, contains(refused.Log(), "no permission to"))

		name := metav1.ObjectMeta{Namespace: shop, Name: "tenant"}
		cluster.Create(&rbacv1.Role{ObjectMeta: name, Rules: readRules()}, &rbacv1.RoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user.Name}},
		})
		lab.Eventually(t, "the role applies", func() error {
			return lab.Equal("exit code", start(t, user.Kubeconfig, "check", "-n", shop, "--tolerance=6").Wait(), 0)
		})
		lab.Must(t, contains(start(t, user.Kubeconfig, "plan", "-n", shop).exits(0), "Other namespaces may not be read"))
		// Its pods have no claim, so no answer rests on the volumes that it may not read.
		start(t, user.Kubeconfig, "check", "-n", shop, "--tolerance=6", "--fail-on=volume_pinned").exits(0)
	})

	t.Run("Ctrl-C keeps the record, and a second drill does not overwrite it", func(t *testing.T) {
		cluster := cluster.For(t)
		path := filepath.Join(t.TempDir(), "drill.json")
		drilling := startDrill(t, admin, "-n", shop, "--record", path)
		drilling.says("Waiting for a zone")
		cluster.Drain(lab.ZoneC)
		evictions := cluster.EvictionsByWorkload(shop)["web"]
		drilling.Await("the running drill has saved the drain", func() error { return lab.Equal("evictions", readRecord(t, path).Evictions.Total, evictions) })
		drilling.says("Down: zone-c")
		drilling.Signal(os.Interrupt)
		lab.Must(t, contains(drilling.exits(2), "Interrupted before zone-c came back"))

		second := startDrill(t, admin, "-n", shop, "--record", path)
		second.exits(2)
		record := readRecord(t, path)
		lab.Must(t, errors.Join(
			contains(second.Log(), "never overwrites"),
			lab.Equal("outcome", record.Outcome, drill.Interrupted),
			lab.Equal("evictions", record.Evictions.Drain, evictions),
			lab.Equal("the drain evicted pods", evictions > 0, true),
		))
	})

	t.Run("a record that cannot be saved is printed", func(t *testing.T) {
		folder := filepath.Join(t.TempDir(), "gone")
		lab.Must(t, os.Mkdir(folder, 0o700))
		drilling := startDrill(t, admin, "-n", shop, "--record", filepath.Join(folder, "drill.json"))
		drilling.says("Down: zone-c")
		lab.Must(t, os.Rename(folder, folder+"-away"))
		drilling.Signal(os.Interrupt)
		lab.Must(t, lab.Equal("zones", decode[drill.Record](t, drilling.exits(2)).Zones, []string{lab.ZoneC}))
	})

	t.Run("a broken watch is never an all-clear", func(t *testing.T) {
		cluster := cluster.For(t)
		drilling := startDrill(t, admin, "-n", shop)
		drilling.says("Down: zone-c")
		waiting := start(t, admin, "check", "-n", shop, "deploy/web", "deploy/later", "--wait", "--timeout=30s")
		waiting.says("Waiting for deploy/later")

		cluster.StopAPIServer()
		drilling.says("A watch is broken")
		drilling.Signal(os.Interrupt)
		lab.Must(t, contains(drilling.exits(2), "The watch had 1 gap"))
		// The last known state has web above its maxSkew, which would be 1.
		waiting.exits(2)
		lab.Must(t, contains(waiting.Log(), "could not tell, because the watch of"))
	})
}
