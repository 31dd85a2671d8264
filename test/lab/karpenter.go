package lab

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

// LostZoneAnnotation names, on a NodePool, a zone in which it gets no machine.
const LostZoneAnnotation = "lab/lost-zone"

// NodeClass is the nodeClassRef of every NodePool, in YAML.
const NodeClass = "{group: karpenter.kwok.sh, kind: KWOKNodeClass, name: default}"

// StartKarpenter runs the real Karpenter, with a cloud that has machines of so many CPUs in each of the Zones. They are
// named m-4 and so on. It listens on no port. The cluster needs Options.OwnKubelets.
func (c *Cluster) StartKarpenter(sizes ...int) *Process {
	c.t.Helper()
	download := exec.Command("go", "mod", "download", "-json", "sigs.k8s.io/karpenter")
	download.Dir = tools.ModuleDir("karpenter")
	var module struct{ Dir string }
	Must(c.t, json.Unmarshal([]byte(Run(c.t, download)), &module))
	c.Kubectl("create", "-f", filepath.Join(module.Dir, "pkg", "apis", "crds"), "-f", filepath.Join(module.Dir, "kwok", "apis", "crds"))
	c.Kubectl("wait", "crd", "--all", "--for=condition=Established", "--timeout="+Patience.String())
	c.Apply("{apiVersion: karpenter.kwok.sh/v1alpha1, kind: KWOKNodeClass, metadata: {name: default}}")

	var types []string
	for _, cpus := range sizes {
		var offerings []string
		for _, zone := range Zones() {
			offerings = append(offerings, fmt.Sprintf(`{"Price": %d, "Requirements": [
				{"key": "karpenter.sh/capacity-type", "operator": "In", "values": ["on-demand"]},
				{"key": "topology.kubernetes.io/zone", "operator": "In", "values": [%q]}]}`, cpus, zone))
		}
		types = append(types, fmt.Sprintf(`{"name": "m-%d", "architecture": "amd64", "operatingSystems": ["linux"],
			"resources": {"cpu": "%[1]d", "memory": "%dGi"}, "offerings": [%s]}`, cpus, 4*cpus, strings.Join(offerings, ",")))
	}
	karpenter := exec.Command(Tool(c.t, "karpenter"),
		"--instance-types-file-path", WriteFile(c.t, "machines.json", "["+strings.Join(types, ",")+"]"))
	karpenter.Env = append(os.Environ(), "KUBECONFIG="+c.KubeconfigFor(c.tokens[controlPlaneUser]))
	return StartCommand(c.t, karpenter)
}
