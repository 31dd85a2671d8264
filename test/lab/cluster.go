package lab

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/spread-exporter/spread-exporter/internal/source/dump"
	"github.com/spread-exporter/spread-exporter/test/tools"
)

// The identities in the API server's token file. All are cluster administrators;
// they differ so that the audit log tells them apart.
const (
	AdminUser        = "admin"
	DeschedulerUser  = "descheduler"
	controlPlaneUser = "control-plane"
)

// Options changes what Start runs. The zero value is a whole cluster with no nodes.
type Options struct {
	// APIServerOnly leaves out the scheduler, the controller manager and kwok.
	// Pods then need no ServiceAccount, and new nodes get no not-ready taint.
	APIServerOnly bool
	// OwnKubelets leaves out kwok, for a scenario that calls StartKubelets. Nodes that miss their
	// heartbeats then turn NotReady after the default grace.
	OwnKubelets bool
	// APIServerFlags come after the lab's own, and so override them.
	APIServerFlags []string
	// SchedulerFlags are for the scheduler alone.
	SchedulerFlags []string
	// APIServerEnv holds NAME=value pairs.
	APIServerEnv []string
}

// Cluster is a running control plane.
type Cluster struct {
	// Kubeconfig is the path of an administrator's kubeconfig.
	Kubeconfig string
	// Config and Client are that administrator's, with no rate limit.
	Config *rest.Config
	Client kubernetes.Interface
	// APIServerAddress is a host:port. EtcdURL is plain HTTP.
	APIServerAddress, EtcdURL string

	t T
	*controlPlane
}

// controlPlane is what every view of a Cluster shares.
type controlPlane struct {
	owner       T
	options     Options
	dir         string
	certificate []byte
	tokens      map[string]string
	apiServer   *Process
	audit       auditLog
}

// Start runs a cluster until t ends.
func Start(t T, options Options) *Cluster {
	t.Helper()
	c := &Cluster{
		APIServerAddress: FreeAddress(t),
		t:                t,
		controlPlane:     &controlPlane{owner: t, options: options, dir: t.TempDir(), tokens: map[string]string{}},
	}
	c.writeServerFiles()
	c.Kubeconfig = c.KubeconfigFor(c.tokens[AdminUser])
	c.Config, c.Client = Connect(t, c.Kubeconfig)
	c.startEtcd()
	c.StartAPIServer()
	if !options.APIServerOnly {
		c.startControllers()
	}
	return c
}

// For returns the same cluster, failing and cleaning up with t. A subtest needs it.
func (c *Cluster) For(t T) *Cluster {
	view := *c
	view.t = t
	return &view
}

// Connect makes a client with no rate limit from a kubeconfig.
func Connect(t T, kubeconfig string) (*rest.Config, kubernetes.Interface) {
	t.Helper()
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	Must(t, err)
	config.QPS = -1
	client, err := kubernetes.NewForConfig(config)
	Must(t, err)
	return config, client
}

func (c *Cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *Cluster) writeServerFiles() {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	Must(c.t, err)
	c.certificate = certificate
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	Must(c.t, err)
	var tokens []byte
	for _, user := range []string{AdminUser, DeschedulerUser, controlPlaneUser} {
		c.tokens[user] = rand.Text()
		tokens = fmt.Appendf(tokens, "%s,%s,%[2]s,system:masters\n", c.tokens[user], user)
	}
	for name, content := range map[string][]byte{
		"tls.crt": certificate, "tls.key": key, "signing.key": signingKey,
		"tokens.csv": tokens, "audit-policy.yaml": []byte(auditPolicy),
	} {
		Must(c.t, os.WriteFile(c.path(name), content, 0o600))
	}
}

func (c *Cluster) startEtcd() {
	c.EtcdURL = "http://" + FreeAddress(c.t)
	peer := "http://" + FreeAddress(c.t)
	StartTool(c.t, "etcd", "--data-dir", c.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--quota-backend-bytes=8589934592",
		"--listen-client-urls", c.EtcdURL, "--advertise-client-urls", c.EtcdURL,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
	).AwaitURL(c.EtcdURL + "/health")
}

// StartAPIServer starts the API server again after StopAPIServer, on the same
// port and the same etcd, and waits until it is ready. The flags are for this run only.
func (c *Cluster) StartAPIServer(flags ...string) {
	c.t.Helper()
	host, port, err := net.SplitHostPort(c.APIServerAddress)
	Must(c.t, err)
	cmd := exec.Command(Tool(c.t, "kube-apiserver"),
		"--etcd-servers", c.EtcdURL,
		"--bind-address", host, "--secure-port", port,
		"--advertise-address", host, "--endpoint-reconciler-type=none",
		"--tls-cert-file", c.path("tls.crt"), "--tls-private-key-file", c.path("tls.key"),
		"--token-auth-file", c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file", c.path("signing.key"),
		"--service-account-signing-key-file", c.path("signing.key"),
		"--service-cluster-ip-range=10.96.0.0/16",
		"--audit-policy-file", c.path("audit-policy.yaml"),
		"--audit-log-path", c.path("audit.log"), "--audit-log-maxsize=100000",
	)
	if c.options.APIServerOnly {
		cmd.Args = append(cmd.Args, "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition")
	}
	cmd.Args = append(append(cmd.Args, c.options.APIServerFlags...), flags...)
	cmd.Env = append(os.Environ(), c.options.APIServerEnv...)
	// The server belongs to the cluster, even when a subtest restarts it.
	c.apiServer = StartCommand(c.owner, cmd)
	// Reading the benchmark's 150,000 pods from etcd can take it over four minutes.
	c.apiServer.awaitWithin(3*Patience, "the API server is ready", func() error {
		body, err := c.Client.Discovery().RESTClient().Get().AbsPath("/readyz").DoRaw(c.t.Context())
		if failed := failedCheck.FindAll(body, -1); len(failed) > 0 {
			return fmt.Errorf("it has not passed %s", failed)
		} else if err != nil {
			return err
		}
		_, err = c.Client.CoreV1().Namespaces().Get(c.t.Context(), metav1.NamespaceDefault, metav1.GetOptions{})
		return err
	})
}

var failedCheck = regexp.MustCompile(`\[-\]\S+`)

// StopAPIServer kills the API server, as a crash would.
func (c *Cluster) StopAPIServer() { c.apiServer.Kill() }

// APIServer is the current API server's process.
func (c *Cluster) APIServer() *Process { return c.apiServer }

func (c *Cluster) startControllers() {
	kubeconfig := c.KubeconfigFor(c.tokens[controlPlaneUser])
	common := []string{"--kubeconfig", kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=500", "--kube-api-burst=500"}
	StartTool(c.t, "kube-scheduler", append(c.options.SchedulerFlags, common...)...)
	if !c.options.OwnKubelets {
		// A heartbeat that is late on a busy machine must not turn nodes NotReady.
		common = append(common, "--node-monitor-grace-period=10m")
		c.startKwok(kubeconfig)
	}
	manager := StartTool(c.t, "kube-controller-manager", common...)
	manager.Await("the controllers run", func() error { return c.defaultServiceAccount(metav1.NamespaceDefault) })
}

func (c *Cluster) startKwok(kubeconfig string) {
	// kwok renews each lease four times in its duration. With hundreds of nodes, short ones keep the API server busy.
	kwok := exec.Command(Tool(c.t, "kwok"), "--kubeconfig", kubeconfig, "--manage-all-nodes",
		"--node-lease-duration-seconds=240", "--cidr=10.128.0.0/12")
	for _, stage := range kwokStages(c.t) {
		kwok.Args = append(kwok.Args, "--config", stage)
	}
	kwok.Env = append(os.Environ(), "KWOK_WORKDIR="+c.path("kwok"))
	StartCommand(c.t, kwok)
}

// kwokStages are the files, shipped in kwok's module, that make nodes and pods ready at once.
func kwokStages(t T) []string {
	download := exec.Command("go", "mod", "download", "-json", "sigs.k8s.io/kwok")
	download.Dir = tools.ModuleDir("kwok")
	var module struct{ Dir string }
	Must(t, json.NewDecoder(strings.NewReader(Run(t, download))).Decode(&module))
	stages := []string{
		"node/fast/node-initialize.yaml", "node/heartbeat-with-lease/node-heartbeat-with-lease.yaml",
		"pod/fast/pod-ready.yaml", "pod/fast/pod-complete.yaml", "pod/fast/pod-delete.yaml",
	}
	for i, stage := range stages {
		stages[i] = filepath.Join(module.Dir, "kustomize", "stage", stage)
	}
	return stages
}

// KubectlCommand prepares kubectl, as the administrator.
func (c *Cluster) KubectlCommand(args ...string) *exec.Cmd {
	c.t.Helper()
	cmd := exec.Command(Tool(c.t, "kubectl"), args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+c.Kubeconfig, "KUBECACHEDIR="+c.path("kubectl-cache"), "KUBERC=off")
	// kubectl 1.34 prints KYAML only with this.
	cmd.Env = append(cmd.Env, "KUBECTL_KYAML=true")
	return cmd
}

// Kubectl runs kubectl, which must succeed, and returns its standard output.
func (c *Cluster) Kubectl(args ...string) string {
	c.t.Helper()
	return Run(c.t, c.KubectlCommand(args...))
}

// Apply applies YAML manifests.
func (c *Cluster) Apply(manifests string) {
	c.t.Helper()
	c.Kubectl("apply", "-f", WriteFile(c.t, "manifests.yaml", manifests))
}

// Dump returns what a user would save for --from-file, as "json" or "yaml".
func (c *Cluster) Dump(format string) string {
	c.t.Helper()
	command := strings.Fields(dump.Command)
	return c.Kubectl(append(command[1:len(command)-1], format)...)
}
