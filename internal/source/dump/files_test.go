package dump

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml/kyaml"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

func asKYAML(text []byte) string {
	var out strings.Builder
	if err := new(kyaml.Encoder).FromYAML(bytes.NewReader(text), &out); err != nil {
		panic(err)
	}
	return out.String()
}

func gzipped(text string) string {
	var out strings.Builder
	packer := gzip.NewWriter(&out)
	must(io.WriteString(packer, text))
	packer.Close()
	return out.String()
}

type files map[string]string

func (f files) folder(t *testing.T) string {
	dir := t.TempDir()
	for name, text := range f {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return dir
}

func (f files) archive() string {
	var out strings.Builder
	archive := tar.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := archive.WriteHeader(&tar.Header{Name: "bundle/" + name, Size: int64(len(f[name]))}); err != nil {
			panic(err)
		}
		must(io.WriteString(archive, f[name]))
	}
	archive.Close()
	return gzipped(out.String())
}

// array has the objects of one kind as a typed client returns them, with no kind of their own.
func array(c *ct.Cluster, kind string) string {
	items := []map[string]any{}
	for _, object := range c.Objects {
		if fields := must(runtime.DefaultUnstructuredConverter.ToUnstructured(object)); fields["kind"] == kind {
			delete(fields, "kind")
			delete(fields, "apiVersion")
			items = append(items, fields)
		}
	}
	return string(must(json.MarshalIndent(items, "", "  ")))
}

func typedList(c *ct.Cluster, apiVersion, kind string) string {
	return fmt.Sprintf("{\n\"kind\": \"%sList\", \"apiVersion\": %q, \"items\": %s}\n", kind, apiVersion, array(c, kind))
}

func typedLists(c *ct.Cluster) (nodes, deployments, replicaSets, pods, budgets string) {
	return typedList(c, "v1", "Node"), typedList(c, "apps/v1", "Deployment"), typedList(c, "apps/v1", "ReplicaSet"),
		typedList(c, "v1", "Pod"), typedList(c, "policy/v1", "PodDisruptionBudget")
}

func wantPaths(t *testing.T, c *ct.Cluster, paths ...string) {
	t.Helper()
	got, err := OpenAll(paths, nil, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := summary(got.Snapshot()), summary(c.Store().Snapshot()); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestFilesAreMerged(t *testing.T) {
	c := sample(2)
	nodes, deployments, replicaSets, pods, budgets := typedLists(c)
	dir := files{"a": pods, "b": gzipped(nodes), "c": deployments + replicaSets, "d": asYAML([]byte(budgets)), "e": ""}.folder(t)
	wantPaths(t, c, dir+"/a", dir+"/b", dir+"/c", dir+"/d", dir+"/a")

	// An empty file is what a kubectl that failed leaves behind.
	_, err := OpenAll([]string{dir + "/b", dir + "/e", dir + "/a"}, nil, Options{})
	if err == nil || !strings.Contains(err.Error(), "from "+dir+"/e: it is empty") {
		t.Errorf("got %v", err)
	}
}

const logs = `==== START logs for container app of pod shop/web-1 ====
{"level": "info", "kind": "Pod", "cut
---
==== END logs for container app of pod shop/other ====
no final newline==== END logs for container app of pod shop/web-1 ====
==== START logs for container proxy of pod shop/web-1 ====
==== END logs for container proxy of pod shop/web-1 ====
`

func TestFoldersAndArchives(t *testing.T) {
	c := sample(2)
	nodes, deployments, replicaSets, pods, budgets := typedLists(c)
	inYAML := func(list string) string { return "---\n" + asYAML([]byte(list)) }
	for name, bundle := range map[string]files{
		"cluster-info dump": {
			"nodes.json": nodes, "shop/deployments.json": deployments, "shop/replicasets.json": replicaSets, "shop/pods.json": pods,
			"shop/events.json": typedList(c, "v1", "Event"), "shop/web-1/logs.txt": logs, "budgets.json.gz": gzipped(budgets),
		},
		"must-gather": {
			"cluster-scoped-resources/core/nodes.yaml": inYAML(nodes), "namespaces/shop/core/pods.yaml": inYAML(pods),
			"namespaces/shop/apps/deployments.yaml": inYAML(deployments), "namespaces/shop/apps/replicasets.yaml": inYAML(replicaSets),
			"namespaces/shop/policy/poddisruptionbudgets.yaml":    inYAML(budgets),
			"namespaces/shop/core/events.yaml":                    "apiVersion: v1\nitems: null\nkind: EventList\n",
			"namespaces/shop/pods/web-1/app/app/logs/current.log": logs,
			"etcd_info/health.json":                               `[{"endpoint": "a", "health": true}]`,
			"monitoring/broken.json":                              `{"status": `,
			"monitoring/empty.yaml":                               "",
			".git/pods.json":                                      "not ours",
		},
		"support bundle of bare arrays": {
			"cluster-resources/nodes.json": array(c, "Node"), "cluster-resources/pods/shop.json": array(c, "Pod"),
			"cluster-resources/pods/jobs.json": "[]", "cluster-resources/pvs.json": "null",
			"cluster-resources/deployments/shop.json":            array(c, "Deployment"),
			"cluster-resources/replicasets/shop.json":            array(c, "ReplicaSet"),
			"cluster-resources/pod-disruption-budgets/shop.json": array(c, "PodDisruptionBudget"),
			"cluster-resources/events/shop.json":                 `[{"involvedObject": {"kind": "Pod"}}]`,
			"cluster-resources/events/pods.json":                 `[]`,
			"cluster-resources/resources.json":                   `[{"kind": "APIResourceList", "resources": [{"kind": "Pod"}]}]`,
			"cluster-resources/ingress-errors.json":              `["forbidden"]`,
			"version.yaml":                                       "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\n",
		},
	} {
		t.Run(name, func(t *testing.T) {
			wantPaths(t, c, bundle.folder(t))
			delete(bundle, ".git/pods.json")
			wantSame(t, bundle.archive(), c)
		})
	}
}

func TestDamageInAFolderIsNotSkipped(t *testing.T) {
	c := sample(2)
	nodes, _, _, pods, _ := typedLists(c)
	inYAML := asYAML([]byte(pods))
	for name, text := range map[string]string{
		"shop/pods.json": "", "team/pods.yaml": "The connection to the server was refused\n", "pods/shop.json": array(c, "Pod")[:40],
		"saved.json": pods[:len(pods)/2], "saved.yaml": inYAML[:strings.Index(inYAML, "kind: PodList")],
		"saved.json.gz": gzipped(pods)[:200],
	} {
		dir := files{"nodes.json": nodes, name: text}.folder(t)
		if _, err := Open(dir, nil, Options{}); err == nil || !strings.Contains(err.Error(), filepath.Join(dir, name)+": ") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestLogsOfClusterInfoAreSkipped(t *testing.T) {
	c := sample(2)
	nodes, deployments, replicaSets, pods, budgets := typedLists(c)
	long := strings.Replace(logs, "no final newline", strings.Repeat("x", 200<<10), 1)
	for _, format := range []func(string) string{
		func(list string) string { return list },
		func(list string) string { return "---\n" + asYAML([]byte(list)) },
	} {
		text := format(nodes) + format(pods) + logs + format(deployments) + long + format(replicaSets) + format(budgets) + logs
		wantSame(t, text, c)
		wantSame(t, strings.ReplaceAll(text, "\n", "\r\n"), c)

		wantError(t, text[:len(text)-20], "cut off in the logs")
		wantError(t, text+"error: timed out\n", fmt.Sprintf(`line %d: "error: timed out"`, strings.Count(text, "\n")+1))
	}
}

func wantError(t *testing.T, text, want string) {
	t.Helper()
	if _, err := load(text); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("want an error with %q, got %v", want, err)
	}
}

func TestRefusalsSayWhere(t *testing.T) {
	c := sample(400)
	lineOfLast := func(text, part string) int { return 1 + strings.Count(text[:strings.LastIndex(text, part)], "\n") }
	for _, text := range []string{string(c.JSON()), asYAML(c.JSON()), asKYAML(c.JSON()), eachObject(c, asYAML, "---\n")} {
		at := strings.LastIndex(text, "maxSkew")
		spoil := func(value string) string { return text[:at] + strings.Replace(text[at:], "1", value, 1) }
		line := lineOfLast(text, "maxSkew")
		wantError(t, spoil(`"one"`), fmt.Sprintf(`standard input: line %d: the Pod "web-800"`, line))
		wantError(t, spoil(`"one"`), "spec.topologySpreadConstraints.0.maxSkew must be a whole number")
		wantError(t, spoil("@"), fmt.Sprintf("line %d: ", line))
	}

	const warning = "Warning: v1 ComponentStatus is deprecated in v1.19+"
	small := sample(1).JSON()
	wantError(t, "\n"+warning+"\nWarning: another\n"+string(small), fmt.Sprintf("line 2: %q", warning))
	wantError(t, "Error from server (Forbidden): no pods\n"+asYAML(small), `line 1: "Error from server (Forbidden): no pods"`)
	wantError(t, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": "forbidden"}`,
		`refusal in place of objects: "forbidden"`)
	wantError(t, gzipped(string(small))[:300], "the gzip data is cut off")
	wantError(t, "PK\x03\x04\x14\x00\x00\x00", "unpack it first")
	wantError(t, gzipped(`{"items": [`+strings.Repeat(" ", 20<<20)), "limit of 16 MiB")
}

func TestLongKYAMLListIsReadInPieces(t *testing.T) {
	c := sample(150)
	for _, object := range c.Objects {
		object.SetAnnotations(map[string]string{"padding": strings.Repeat("x", 70<<10)})
	}
	wantSame(t, asKYAML(c.JSON()), c)
}

func TestOwnersAreMatchedWithoutUIDs(t *testing.T) {
	c := sample(1)
	c.Deployment("api", ct.At{"a": 3})
	c.Workload("apps/v1", "StatefulSet", "web", ct.At{"b": 2})
	c.Namespace = "other"
	c.Deployment("api", ct.At{"b": 1})
	uids := regexp.MustCompile(`"uid": ".*"`)
	for _, redacted := range []string{`"uid": "***HIDDEN***"`, `"uid": ""`, `"none": ""`} {
		wantSame(t, uids.ReplaceAllString(string(c.JSON()), redacted), c)
	}
}

func TestPodKeepsItsOwnUID(t *testing.T) {
	text := strings.ReplaceAll(asYAML(sample(1).JSON()), "uid: ", "uid: own-")
	for _, pod := range must(load(text)).Snapshot().Pods {
		if !strings.HasPrefix(string(pod.UID), "own-") {
			t.Errorf("%s has the UID %s", pod.Name, pod.UID)
		}
	}
}

func TestOwnerInNoNamespaceIsFound(t *testing.T) {
	c := sample(1)
	c.Workload("example.com/v1", "Fleet", "ships", ct.At{"a": 1})
	c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool { return o.GetName() == "ships" })
	ct.Add(c, "example.com/v1", "Fleet", &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "ships"}})
	snapshot := must(load(string(c.JSON()))).Snapshot()
	for _, pod := range snapshot.Pods {
		if snapshot.Owners[pod.Template.Controller.UID] == nil {
			t.Errorf("%s has no owner", pod.Name)
		}
	}
}

func TestProgressCountsUnpackedBytes(t *testing.T) {
	text, last := string(sample(200).JSON()), int64(0)
	must(Open("-", strings.NewReader(gzipped(text)), Options{Progress: func(bytes int64) { last = bytes }}))
	if last != int64(len(text)) {
		t.Errorf("got %d, want %d", last, len(text))
	}
}

func TestFilesOfNoUseAreSkipped(t *testing.T) {
	c := sample(1)
	const hidden = "status:\n  ip: ***HIDDEN***\n"
	bundle := files{
		"cluster.json":                     string(c.JSON()),
		"custom-resource-definitions.json": `{"items": [{"metadata": {"name": "a"}, "spec": {"names": {"kind": "Rollout"}}}]}`,
		"storage/replica.yaml":             "apiVersion: example.com/v1\nkind: Replica\nmetadata: {name: a}\n" + hidden,
		"storage/nodes.example.com.yaml":   "- apiVersion: example.com/v1\n  kind: NodeDisk\n" + hidden,
		"storage/scaler.yaml":              "kind: Scaler\nspec:\n  target:\n    kind: Deployment\n    name: web\n" + hidden,
		"events/shop.json":                 `{"kind": "EventList", "items": [{"involvedObject": {"kind": "Pod", "name": "a"}, "ho`,
		"routes.yaml":                      "apiVersion: v1\nitems:\n- kind: Route\n  ip: ***HIDDEN***\nkind: List\n",
		"labels.json":                      `{"apiVersion": "example.com/v1", "kind": "Odd", "metadata": {"labels": 7}}`,
		"numbers.yaml":                     "[" + strings.Repeat("1,", 600_000) + "]",
	}
	wantPaths(t, c, bundle.folder(t))
	wantSame(t, bundle.archive(), c)
}

func TestDamageIsFoundAtAnyDistanceFromWhatIsNeeded(t *testing.T) {
	nodes, _, _, pods, _ := typedLists(sample(1))
	large := "---\napiVersion: v1\nkind: ConfigMap\ndata: {a: " + strings.Repeat("x", 3<<20) + "}\n"
	const broken = "---\nkind: Secret\n a: b\n"
	for _, text := range []string{large + "---\n" + pods[:len(pods)/2], broken + strings.Repeat(large, 6) + "---\n" + pods} {
		dir := files{"nodes.json": nodes, "saved.yaml": text}.folder(t)
		if _, err := Open(dir, nil, Options{}); err == nil || !strings.Contains(err.Error(), "saved.yaml: ") {
			t.Errorf("got %v", err)
		}
	}
}

func TestLinkedFoldersAreReadOnce(t *testing.T) {
	c := sample(1)
	dir := files{"base/cluster.json": string(c.JSON()), "app/notes.txt": ""}.folder(t)
	for link, target := range map[string]string{"app/base": "../base", "base/loop": "../app", "app/self": "."} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
	}
	wantPaths(t, c, filepath.Join(dir, "app"))
}

func TestDamageToAnyKindIsNotSkipped(t *testing.T) {
	for _, kind := range model.Kinds {
		for name, text := range map[string]string{
			"more.json": fmt.Sprintf(`{"items": [{"apiVersion": %q, "kind": %q, "metadata": {"name": "a`, kind.APIVersion, kind.Name),
			"more.yaml": fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: a\n b: c\n", kind.APIVersion, kind.Name),
		} {
			dir := files{"cluster.json": string(sample(1).JSON()), name: text}.folder(t)
			if _, err := Open(dir, nil, Options{}); err == nil || !strings.Contains(err.Error(), name+": ") {
				t.Errorf("%s in %s: got %v", kind.Name, name, err)
			}
		}
	}
}

func TestAnOptionalKindIsKnownByItsFolder(t *testing.T) {
	const named = `[{"metadata": {"namespace": "shop", "name": "web"}}]`
	for folder, resource := range map[string]string{"services": "services", "pvs": "persistentvolumes", "pvcs": "persistentvolumeclaims"} {
		for text, want := range map[string]string{named: "read", named[:20]: "refused", "": "unread", `[{"port": 80}]`: "unread"} {
			bundle := files{"cluster.json": string(sample(1).JSON()), folder + "/good.json": named, folder + "/shop.json": text}
			unread := func(gap model.Gap) bool { return strings.Contains(gap.Lack, "shop.json gave no "+resource) }
			got := "read"
			if source, err := Open(bundle.folder(t), nil, Options{}); err != nil {
				got = "refused"
			} else if slices.ContainsFunc(source.Snapshot().Gaps, unread) {
				got = "unread"
			}
			if got != want {
				t.Errorf("%q in %s was %s, want %s", text, folder, got, want)
			}
		}
	}
}
