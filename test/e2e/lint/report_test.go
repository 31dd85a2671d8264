package lint_test

import (
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
	"github.com/spread-exporter/spread-exporter/internal/view/summary"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

// checkReport reads the cluster live and in each form that kubectl saves it, beside a context that it refuses.
func checkReport(t *testing.T, cluster *lab.Cluster) {
	config, err := clientcmd.LoadFromFile(cluster.Kubeconfig)
	lab.Must(t, err)
	admin := config.Contexts[config.CurrentContext]
	config.AuthInfos["stranger"] = &clientcmdapi.AuthInfo{Token: "unknown"}
	config.Contexts = map[string]*clientcmdapi.Context{"live": admin, "refused": {Cluster: admin.Cluster, AuthInfo: "stranger"}}
	config.CurrentContext = "live"
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	lab.Must(t, clientcmd.WriteToFile(*config, kubeconfig))

	args := []string{"report", "--all-contexts"}
	for _, format := range []string{"json", "yaml", "kyaml"} {
		args = append(args, "--dump", format+"="+lab.WriteFile(t, "dump", cluster.Dump(format)))
	}
	folder, rest := t.TempDir(), lab.WriteFile(t, "rest", cluster.Kubectl("get", "statefulsets,pdb", "-A", "-o", "json"))
	cluster.Kubectl("cluster-info", "dump", "-A", "--output-directory", folder)
	args = append(args, "--dump", "folder="+folder, "--dump", "folder="+rest)
	for _, format := range []string{"json", "yaml"} {
		printed := cluster.Kubectl("cluster-info", "dump", "-A", "-o", format)
		lab.Must(t, lab.Equal("it has logs", strings.Contains(printed, "==== START logs"), true))
		args = append(args, "--dump", "printed-"+format+"="+lab.WriteFile(t, "printed", printed)+","+rest)
	}

	page, code := plugin[summary.Report](t, kubeconfig, args...)
	lab.Must(t, lab.Equal("the exit code and the rows", []int{code, len(page.Rows)}, []int{2, 8}))
	if first := page.Rows[0]; first.Cluster != "refused" || first.Counts != nil ||
		!strings.Contains(first.Error, "credentials") {
		t.Fatalf("the first row is %+v", first)
	}
	list, _ := plugin[report.Overview](t, kubeconfig, "-A")
	levels := map[catalog.Level]int{}
	for _, w := range list.Workloads {
		levels[w.Level]++
	}
	want := []int{levels[catalog.LevelOutage], levels[catalog.LevelRisk], levels[catalog.LevelAdvice], levels[catalog.LevelNone]}
	for _, row := range page.Rows[1:] {
		lab.Must(t, lab.Equal(row.Cluster+"'s error", row.Error, ""))
		lab.Must(t, lab.Equal(row.Cluster+"'s levels", []int{row.Outage, row.Risk, row.Advice, row.None}, want))
		lab.Must(t, lab.Equal(row.Cluster+"'s counts", *row.Counts, *page.Rows[1].Counts))
	}
}
