package dump

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// pieceSize is the most YAML that is parsed at once.
const pieceSize = 2 << 20

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(podsPerZone int) *ct.Cluster {
	c := ct.New()
	c.Zones("ab", 1)
	c.Budget("web", "1", 2)
	for _, pod := range c.Deployment("web", ct.At{"a": podsPerZone, "b": podsPerZone}, ct.Spread()) {
		// Text that looks like the structure around it must stay text.
		pod.Annotations = map[string]string{"note": "café\n---\nitems:\n- kind: Pod\n"}
	}
	return c
}

func asYAML(text []byte) string {
	return string(must(yaml.JSONToYAML(text)))
}

func eachObject(c *ct.Cluster, format func([]byte) string, separator string) string {
	var texts []string
	for _, object := range c.Objects {
		texts = append(texts, format(must(json.Marshal(object))))
	}
	return strings.Join(texts, separator)
}

func load(text string) (*Dump, error) {
	return Open("-", strings.NewReader(text), Options{})
}

// summary names everything that was read.
func summary(s *model.Snapshot) string {
	lines := []string{fmt.Sprint(len(s.Budgets), " budgets")}
	for _, node := range s.Nodes {
		lines = append(lines, fmt.Sprint(node.Name, node.Labels, node.Ready))
	}
	for _, pod := range s.Pods {
		workload, _ := s.WorkloadOf(pod.Template)
		lines = append(lines, fmt.Sprint(pod.Name, pod.Node, pod.Ready, workload, pod.Template.Digest))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func wantSame(t *testing.T, text string, c *ct.Cluster) {
	t.Helper()
	got, err := load(text)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := summary(got.Snapshot()), summary(c.Store().Snapshot()); got != want {
		t.Errorf("got\n%.2000s\nwant\n%.2000s", got, want)
	}
	if len(got.Warnings) > 0 {
		t.Error(got.Warnings)
	}
}

func TestEveryFormGivesTheSameCluster(t *testing.T) {
	c := sample(1)
	list, plain := asYAML(c.JSON()), func(text []byte) string { return string(text) }
	const unknown = "apiVersion: example.com/v1\nkind: Pod\nmetadata: {name: odd, uid: odd}\nspec: 7\nstatus: fine\n"
	forms := map[string]string{
		"JSON List":               string(c.JSON()),
		"JSON on one line":        string(must(json.Marshal(json.RawMessage(c.JSON())))),
		"JSON objects":            eachObject(c, plain, "\n"),
		"JSON array":              "[" + eachObject(c, plain, ",") + "]",
		"YAML List":               list,
		"KYAML List":              asKYAML(c.JSON()),
		"KYAML documents":         eachObject(c, asKYAML, ""),
		"KYAML with no ---":       strings.TrimPrefix(asKYAML(c.JSON()), "---\n"),
		"a warning above YAML":    "Warning: v1 Thing is deprecated\n" + list,
		"YAML documents":          eachObject(c, asYAML, "---\n"),
		"YAML with comments":      "# saved before the drain\n\n--- # one\n" + list + "...\n---\n# nothing\n",
		"YAML documents that end": "%YAML 1.1\n---\n" + eachObject(c, asYAML, "...\n"),
		"JSON on the line of ---": "--- " + eachObject(c, plain, "\n--- "),
		"JSON documents":          "---\n" + eachObject(c, plain, "\n---\n"),
		"unknown kinds":           unknown + "---\n" + list,
		"the same twice":          list + "---\n" + list,
		"an empty List too":       "apiVersion: v1\nitems: []\nkind: List\n---\n" + list,
		"anchors, as PyYAML writes": strings.Replace(
			strings.Replace(list, "  status:\n    allocatable:", "  status:\n    allocatable: &room", 1),
			"    daemonEndpoints:", "    capacity: *room\n    daemonEndpoints:", 2),
		"a merge key":             strings.Replace(list, "  status:\n    allocatable:", "  status:\n    <<: {allocatable: {}}\n    allocatable:", 1),
		"a chart from a registry": "Pulled: example.com/shop:1\nDigest: sha256:abc\n---\n" + list,
		"no final newline":        strings.TrimSpace(list),
	}
	encodings := map[string]func(string) string{
		"as is":     func(text string) string { return text },
		"CRLF":      func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":        func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"gzip":      gzipped,
		"UTF-8 BOM": func(text string) string { return "\uFEFF" + text },
		"PowerShell": func(text string) string {
			return must(
				unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n")))
		},
		"UTF-16 BE": func(text string) string {
			return must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text))
		},
		"Latin-1": func(text string) string { return strings.ReplaceAll(text, "é", "\xe9") },
	}
	for form, text := range forms {
		for encoding, encode := range encodings {
			t.Run(form+"/"+encoding, func(t *testing.T) { wantSame(t, encode(text), c) })
		}
	}
}

func TestListOfOneKindNamesItsItems(t *testing.T) {
	const nodes = `{"apiVersion":"v1","items":[{"metadata":{"name":"n"},"status":{}}],"kind":"NodeList"}`
	for _, text := range []string{nodes, asYAML([]byte(nodes))} {
		if got := must(load(text)).Snapshot().Nodes; len(got) != 1 || got[0].Name != "n" {
			t.Errorf("got %v from %s", got, text)
		}
	}
}

func TestLongYAMLListIsReadInPieces(t *testing.T) {
	c := sample(150)
	for _, object := range c.Objects {
		object.SetAnnotations(map[string]string{"padding": strings.Repeat("x", 16<<10)})
	}
	list := asYAML(c.JSON())
	if len(list) < 2*pieceSize {
		t.Fatalf("the sample of %d bytes is too short to be cut twice", len(list))
	}
	wantSame(t, list, c)

	head, items, _ := strings.Cut(list, "items:\n")
	items, tail, _ := strings.Cut(items, "\nkind: List")
	wantSame(t, head+"kind: List"+tail+"items:\n  "+strings.ReplaceAll(items, "\n", "\n  ")+"\n", c)

	line := strings.Count(head+"items:\n"+items, "\n") + 2
	_, err := load(head + "items:\n" + items + "\n- a: b: c\nkind: List\n")
	if err == nil || !strings.Contains(err.Error(), fmt.Sprintf("line %d:", line)) {
		t.Errorf("want an error at line %d, got %v", line, err)
	}
}

func TestListCutOffAnywhereIsRefused(t *testing.T) {
	c := sample(1)
	whole := summary(c.Store().Snapshot())
	for _, text := range []string{string(c.JSON()), asYAML(c.JSON())} {
		for length := 0; length < len(text); length += 7 {
			// A cut in the List's own last lines loses nothing.
			if got, err := load(text[:length]); err == nil && summary(got.Snapshot()) != whole {
				t.Fatalf("a dump that ends in %q passed for a whole one", text[max(length-60, 0):length])
			}
		}
	}
}

func aliasBomb() string {
	text := "apiVersion: v1\nkind: List\na0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func TestBadInputNamesTheCauseAndTheCommand(t *testing.T) {
	c := sample(1)
	list, documents := asYAML(c.JSON()), eachObject(c, asYAML, "---\n")
	podsOnly := sample(1)
	podsOnly.Objects = podsOnly.Objects[2:]
	huge := strings.Repeat("x", objectfile.MaxObjectSize+pieceSize+1)
	for name, c := range map[string]struct{ text, want string }{
		"empty":                 {"", "it is empty"},
		"blank":                 {" \r\n# nothing\n", "it is empty"},
		"no items":              {`{"apiVersion":"v1","kind":"List","items":[]}`, "it is empty"},
		"table":                 {"NAMESPACE   NAME    READY\nshop        web-1   1/1\n", "it is a table"},
		"kubectl's error":       {"The connection to the server was refused\n", "not a Kubernetes object"},
		"another file":          {`{"name": "app"}`, "not a Kubernetes object"},
		"pods without nodes":    {string(podsOnly.JSON()), "pods but no nodes"},
		"only other kinds":      {"apiVersion: v1\nkind: Service\nmetadata: {name: web}\n", "no nodes and no pods"},
		"cut JSON":              {string(c.JSON()[:900]), "cut off"},
		"cut YAML List":         {list[:strings.Index(list, "kind: List")], "cut off"},
		"cut YAML document":     {documents[:strings.LastIndex(documents, "  phase:")], "cut off"},
		"first page":            {`{"kind":"NodeList","apiVersion":"v1","metadata":{"continue":"x"},"items":[]}`, "first page"},
		"appended Lists":        {list + list, "put a line of ---"},
		"appended in brackets":  {"---\n" + eachObject(c, func(text []byte) string { return string(text) }, "\n"), "more text follows"},
		"less indented":         {"  apiVersion: v1\n  kind: Service\n" + list, "more text follows"},
		"appended objects":      {eachObject(c, asYAML, ""), "already set"},
		"text after JSON":       {string(c.JSON()) + "Error from server", `"Error from server" is not part of any object`},
		"wrong type":            {strings.Replace(list, "maxSkew: 1", "maxSkew: one", 1), `the Pod "web-1"`},
		"negative maxSkew":      {strings.Replace(list, "maxSkew: 1", "maxSkew: -1", 1), "must be 1 or more"},
		"alias bomb":            {aliasBomb(), "aliases expand"},
		"wide alias bomb":       {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 900) + "]\n", "aliases expand"},
		"alias to itself":       {"a: &a [*a]\n", "aliases expand"},
		"long list in brackets": {"items: [" + strings.Repeat("{a: 1},", 2<<20) + "]", "limit of 500000 values"},
		"many short lines":      {"a:\n" + strings.Repeat("- 1\n", 1<<20), "limit of 500000 values"},
		"Helm's report":         {"NAME: shop\nLAST DEPLOYED: today\nMANIFEST:\n---\n" + list, "helm template"},
		"many values in JSON":   {`{"kind": "Pod", "spec": {"containers": [` + strings.Repeat("{},", 1<<20) + "{}]}}", "limit of 500000 values"},
		"many items of no kind": {"[" + strings.Repeat("{},", 1<<20) + "{}]", "limit of 500000 items"},
		"deep JSON":             {`{"items":[` + strings.Repeat("[", 20000), "max depth"},
		"deep YAML":             {"a: " + strings.Repeat("[", 20000), "max depth"},
		"huge JSON object":      {`{"items":[{"a":"` + huge + `"}]}`, "limit of 16 MiB"},
		"huge YAML line":        {"a: " + huge, "limit of 16 MiB"},
		"huge YAML object":      {"a: |\n" + strings.Repeat("  "+huge[:1<<20]+"\n", 20), "limit of 16 MiB"},
	} {
		_, err := load(c.text)
		if err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), Command) {
			t.Errorf("%s: want an error with %q and the command, got %v", name, c.want, err)
		}
	}
}

func TestFileErrorsNameThePath(t *testing.T) {
	dir := t.TempDir()
	sparse := must(os.Create(filepath.Join(dir, "huge.json")))
	defer sparse.Close()
	if err := sparse.Truncate(objectfile.MaxFileSize + 1); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{sparse.Name(): "limit of 8 GiB", t.TempDir(): "it is empty", dir + "/absent": "no such file"} {
		_, err := Open(path, nil, Options{})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("%s: want an error with %q, got %v", path, want, err)
		}
	}
}

func TestWhatADumpLacksIsWarnedOf(t *testing.T) {
	c := sample(1)
	c.Deployment("api", ct.At{"a": 3})
	volume := c.Pin(c.Workload("apps/v1", "StatefulSet", "db", ct.At{"a": 1})[0], ct.Zone, "a")
	c.Objects = slices.DeleteFunc(c.Objects, func(o metav1.Object) bool {
		return slices.Contains([]string{"web-rs1", "b0", "api", "db", volume.Name}, o.GetName())
	})
	warnings := strings.Join(must(load(string(c.JSON()))).Warnings, "\n")
	for _, want := range []string{"ReplicaSets of 2 pod", "Deployments or StatefulSets of 4 pod", "nodes of 1 pod", "PersistentVolumes of 1 pod"} {
		if !strings.Contains(warnings, want) {
			t.Errorf("want a warning with %q, got %q", want, warnings)
		}
	}
}

func TestScopeLeavesNamespacesOut(t *testing.T) {
	c := sample(1)
	c.Namespace = "other"
	c.Deployment("api", ct.At{"a": 5})
	for want, scope := range map[int]model.Scope{7: {}, 5: {Only: []string{"other"}}, 2: {Except: []string{"other"}}} {
		got := must(Open("-", bytes.NewReader(c.JSON()), Options{Scope: scope})).Snapshot()
		if len(got.Pods) != want || len(got.Nodes) != 2 {
			t.Errorf("%+v: got %d pods and %d nodes", scope, len(got.Pods), len(got.Nodes))
		}
	}
}
