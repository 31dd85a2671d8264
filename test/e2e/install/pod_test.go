package install_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// runningPod is the exporter of a pod, run as a process since the lab has no kubelet.
type runningPod struct {
	*lab.Exporter
	user lab.User
}

// runPod starts the exporter with the pod's arguments and its ServiceAccount's token, and waits
// for its probes. Only what a container would give differs: ports and mounts are local ones.
func runPod(t *testing.T, cluster *lab.Cluster, pod corev1.Pod) runningPod {
	t.Helper()
	container := pod.Spec.Containers[0]
	addresses := map[string]string{}
	var replacements []string
	for _, port := range container.Ports {
		addresses[port.Name] = lab.FreeAddress(t)
		replacements = append(replacements, "=:"+strconv.Itoa(int(port.ContainerPort)), "="+addresses[port.Name])
	}
	for _, volume := range pod.Spec.Volumes {
		for _, mount := range container.VolumeMounts {
			if mount.Name == volume.Name && volume.Secret != nil {
				replacements = append(replacements, mount.MountPath, mountSecret(t, cluster, pod.Namespace, volume.Secret.SecretName))
			}
		}
	}
	user := cluster.ServiceAccount(pod.Namespace, pod.Spec.ServiceAccountName)
	cmd := exec.Command(lab.Build(t, "spread-exporter"))
	cmd.Env = []string{"KUBECONFIG=" + user.Kubeconfig}
	for _, arg := range container.Args {
		arg = strings.NewReplacer(replacements...).Replace(arg)
		if strings.Contains(arg, "-address=:") {
			t.Fatalf("%s is not a port of the container", arg)
		}
		cmd.Args = append(cmd.Args, arg)
	}
	process := lab.StartCommand(t, cmd)
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		process.AwaitURL("http://" + addresses[probe.HTTPGet.Port.StrVal] + probe.HTTPGet.Path)
	}
	return runningPod{&lab.Exporter{Process: process, Address: addresses["metrics"], URL: "http://" + addresses["metrics"]}, user}
}

func mountSecret(t *testing.T, cluster *lab.Cluster, namespace, name string) string {
	t.Helper()
	secret, err := cluster.Client.CoreV1().Secrets(namespace).Get(t.Context(), name, metav1.GetOptions{})
	lab.Must(t, err)
	dir := t.TempDir()
	for key, content := range secret.Data {
		lab.Must(t, os.WriteFile(filepath.Join(dir, key), content, 0o600))
	}
	return dir
}
