package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

const (
	podsPerNode           = 30
	podsPerWorkload       = 30
	workloadsPerNamespace = 50
	webhooks              = 10
	podToken              = "p99"
)

// fleet is a cluster of copies of the prototypes.
type fleet struct {
	prototypes
	pods int
	// One workload in so many has no pod in the third zone.
	driftedEvery int
}

func (f fleet) workloads() int { return f.pods / podsPerWorkload }
func (f fleet) drifted() int   { return (f.workloads() + f.driftedEvery - 1) / f.driftedEvery }

func workloadName(w int) (namespace, name string) {
	return fmt.Sprintf("team-%04d", w/workloadsPerNamespace), fmt.Sprintf("service-%05d", w)
}

func podName(w, i int) string {
	_, name := workloadName(w)
	return fmt.Sprintf("%s-6f7c9d8b54-p%02d", name, i)
}

// copies yields each object as its prototype, and the tokens to replace in any encoding of that.
func (f fleet) copies() iter.Seq2[object, []string] {
	nodes := f.pods / podsPerNode
	nodeTokens := func(n int) []string {
		return []string{"node-99999", fmt.Sprintf("node-%05d", n), "zone-z", lab.Zones()[n%3]}
	}
	return func(yield func(object, []string) bool) {
		more := true
		emit := func(prototype object, tokens ...string) { more = more && yield(prototype, tokens) }
		for n := range nodes {
			emit(f.node, nodeTokens(n)...)
		}
		var placed [3]int
		for w := range f.workloads() {
			namespace, name := workloadName(w)
			tokens := []string{"team-9999", namespace, "service-99999", name}
			if w%workloadsPerNamespace == 0 {
				emit(f.namespace, tokens...)
				emit(f.quota, tokens...)
			}
			if w < webhooks {
				emit(f.webhook, tokens...)
			}
			emit(f.service, tokens...)
			emit(f.deployment, tokens...)
			emit(f.replicaSet, tokens...)
			emit(f.budget, tokens...)
			for i := range podsPerWorkload {
				zone := i % 3
				if w%f.driftedEvery == 0 {
					zone = i % 2
				}
				placed[zone]++
				node := placed[zone]%(nodes/3)*3 + zone
				emit(f.pod, append(append(nodeTokens(node), tokens...), "-"+podToken, fmt.Sprintf("-p%02d", i))...)
			}
		}
	}
}

// encoded yields each object in an encoding, with the key that etcd stores it under.
func (f fleet) encoded(t lab.T, encode func(object) ([]byte, error)) iter.Seq2[string, string] {
	folders := map[object]string{
		f.namespace: "namespaces", f.node: "minions", f.deployment: "deployments",
		f.replicaSet: "replicasets", f.budget: "poddisruptionbudgets", f.pod: "pods",
		f.service: "services/specs", f.quota: "resourcequotas", f.webhook: "validatingwebhookconfigurations",
	}
	texts := map[object]string{}
	for prototype := range folders {
		text, err := encode(prototype)
		lab.Must(t, err)
		texts[prototype] = string(text)
	}
	return func(yield func(string, string) bool) {
		for prototype, tokens := range f.copies() {
			key, text := path.Join("/registry", folders[prototype], prototype.GetNamespace(), prototype.GetName()), texts[prototype]
			for i := 0; i < len(tokens); i += 2 {
				key, text = strings.ReplaceAll(key, tokens[i], tokens[i+1]), strings.ReplaceAll(text, tokens[i], tokens[i+1])
			}
			if !yield(key, text) {
				return
			}
		}
	}
}

// storage is the encoding that the API server keeps objects in.
var storage = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

func encodeStored(o object) ([]byte, error) { return runtime.Encode(storage, o) }

func connectToEtcd(t lab.T, cluster *lab.Cluster) *clientv3.Client {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{cluster.EtcdURL}})
	lab.Must(t, err)
	return etcd
}

// load writes the fleet into the API server's storage, as restoring a backup would.
// Through the API, 150,000 pods take over twenty minutes.
func (f fleet) load(t lab.T, cluster *lab.Cluster) {
	const batchSize = 100
	cluster.StopAPIServer()
	etcd := connectToEtcd(t, cluster)
	defer etcd.Close()

	var batch []clientv3.Op
	commit := func() {
		_, err := etcd.Txn(t.Context()).Then(batch...).Commit()
		lab.Must(t, err)
		batch = nil
	}
	for key, value := range f.encoded(t, encodeStored) {
		if batch = append(batch, clientv3.OpPut(key, value)); len(batch) == batchSize {
			commit()
		}
	}
	commit()
	cluster.StartAPIServer()
}

// withoutManagedFields is an object as kubectl prints it.
func withoutManagedFields(o object) object {
	printed := o.DeepCopyObject().(object)
	printed.SetManagedFields(nil)
	return printed
}

// writeDump saves the fleet as kubectl get -o json or -o yaml would, and returns the path.
func (f fleet) writeDump(t lab.T, format string) string {
	head, separator, tail := "apiVersion: v1\nitems:\n", "", "kind: List\n"
	encode := func(o object) ([]byte, error) { return yaml.Marshal([]object{withoutManagedFields(o)}) }
	if format == "json" {
		head, separator, tail = `{"apiVersion": "v1", "items": [`, ",\n", `], "kind": "List"}`
		encode = func(o object) ([]byte, error) { return json.MarshalIndent(withoutManagedFields(o), "        ", "    ") }
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "cluster."+format))
	lab.Must(t, err)
	defer file.Close()
	out, before := bufio.NewWriter(file), head
	for _, text := range f.encoded(t, encode) {
		fmt.Fprint(out, before, text)
		before = separator
	}
	fmt.Fprint(out, tail)
	lab.Must(t, out.Flush())
	return file.Name()
}
