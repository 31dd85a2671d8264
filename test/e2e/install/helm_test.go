// Package install_test tries each way to install the project, with real Helm,
// kubectl, make and go.
package install_test

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	yamlutil "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

var chart = inCheckout("deploy/helm/spread-exporter")

const withStack = "kubePrometheusStack: {release: monitoring}\n"

func inCheckout(path string) string { return filepath.Join(tools.Root(), path) }

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	lab.Must(t, err)
	return string(content)
}

// helm knows of no cluster and no repository but those in its arguments.
func helm(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(lab.Tool(t, "helm"), args...)
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

func template(t *testing.T, values string) *exec.Cmd {
	t.Helper()
	cmd := helm(t, "template", "spread", chart, "--namespace", "observability", "--values", "-")
	cmd.Stdin = strings.NewReader(values)
	return cmd
}

// manifests holds YAML documents by kind.
type manifests map[string][][]byte

func render(t *testing.T, values string) manifests {
	t.Helper()
	return split(t, lab.Run(t, template(t, values)))
}

func split(t *testing.T, stream string) manifests {
	t.Helper()
	byKind := manifests{}
	reader := yamlutil.NewYAMLReader(bufio.NewReader(strings.NewReader(stream)))
	for {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return byKind
		}
		lab.Must(t, err)
		var head metav1.TypeMeta
		lab.Must(t, yaml.Unmarshal(document, &head))
		if head.Kind != "" {
			byKind[head.Kind] = append(byKind[head.Kind], document)
		}
	}
}

func (m manifests) only(t *testing.T, kind string) []byte {
	t.Helper()
	if len(m[kind]) != 1 {
		t.Fatalf("want one %s, got %d", kind, len(m[kind]))
	}
	return m[kind][0]
}

// decode is as strict as the API server: an unknown, repeated or miscased field fails.
func decode[Object any](t *testing.T, document []byte) Object {
	t.Helper()
	text, err := yaml.YAMLToJSONStrict(document)
	lab.Must(t, err)
	var object Object
	problems, err := strictjson.UnmarshalStrict(text, &object)
	lab.Must(t, errors.Join(append(problems, err)...))
	return object
}
