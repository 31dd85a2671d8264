package lint_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// Lint's own tests hold it to the verdicts in edits.txt. This one holds those to the API server.
func TestTheAPIServerGivesEachEditItsVerdict(t *testing.T) {
	cluster := lab.Start(t, lab.Options{APIServerOnly: true})
	cluster.CreateNamespace("shop")
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(tools.Root(), "internal", "lint", "testdata", "edits", name))
		lab.Must(t, err)
		return string(text)
	}
	base := read("base.yaml")
	for line := range strings.Lines(read("edits.txt")) {
		verdict, edit, _ := strings.Cut(strings.TrimSpace(line), " ")
		old, text, _ := strings.Cut(edit, " => ")
		var refusal error
		for manifest := range strings.SplitSeq(strings.Replace(base, old, text, 1), "---\n") {
			if !strings.Contains(base, manifest) {
				refusal = dryRun(t, cluster, manifest)
			}
		}
		if (refusal != nil) != (verdict == "refused") {
			t.Errorf("%sgot %v", line, refusal)
		}
	}
}

// dryRun creates the object as strictly as kubectl does, and then a pod from its template.
func dryRun(t *testing.T, cluster *lab.Cluster, manifest string) error {
	var object struct {
		metav1.TypeMeta
		Spec struct{ Template *corev1.PodTemplateSpec }
	}
	lab.Must(t, yaml.Unmarshal([]byte(manifest), &object))
	err := cluster.Client.CoreV1().RESTClient().Post().
		AbsPath("apis", object.APIVersion, "namespaces", "shop", strings.ToLower(object.Kind)+"s").
		Param("dryRun", metav1.DryRunAll).Param("fieldValidation", metav1.FieldValidationStrict).
		SetHeader("Content-Type", "application/yaml").Body([]byte(manifest)).Do(t.Context()).Error()
	if err != nil || object.Spec.Template == nil {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: object.Spec.Template.ObjectMeta, Spec: object.Spec.Template.Spec}
	pod.Name, pod.Labels = "web", labels.Merge(pod.Labels, labels.Set{appsv1.DefaultDeploymentUniqueLabelKey: "1"})
	_, err = cluster.Client.CoreV1().Pods("shop").Create(t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	return err
}
