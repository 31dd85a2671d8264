package objectfile

import (
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// file is one file that is being read.
type file struct {
	name string
	// found says that it was come upon in a folder or an archive, among files of any other sort.
	found bool
	// foreign says that it was found, and that its start shows no sign of a kind that matters.
	foreign bool
}

// kindsByName holds the names that kubectl and the support tools give to the files and folders of each kind.
var kindsByName = map[string]schema.GroupVersionKind{
	"nodes":                    {Version: "v1", Kind: "Node"},
	"namespaces":               {Version: "v1", Kind: "Namespace"},
	"pods":                     {Version: "v1", Kind: "Pod"},
	"pvs":                      {Version: "v1", Kind: "PersistentVolume"},
	"persistentvolumes":        {Version: "v1", Kind: "PersistentVolume"},
	"replicationcontrollers":   {Version: "v1", Kind: "ReplicationController"},
	"replicasets":              {Group: "apps", Version: "v1", Kind: "ReplicaSet"},
	"deployments":              {Group: "apps", Version: "v1", Kind: "Deployment"},
	"statefulsets":             {Group: "apps", Version: "v1", Kind: "StatefulSet"},
	"jobs":                     {Group: "batch", Version: "v1", Kind: "Job"},
	"poddisruptionbudgets":     {Group: "policy", Version: "v1", Kind: "PodDisruptionBudget"},
	"horizontalpodautoscalers": {Group: "autoscaling", Version: "v2", Kind: "HorizontalPodAutoscaler"},
}

func kindNamed(name string) schema.GroupVersionKind {
	stem, _, _ := strings.Cut(path.Base(filepath.ToSlash(name)), ".")
	return kindsByName[strings.ReplaceAll(stem, "-", "")]
}

// impliedKind is for the bare arrays of older support bundles, where only
// a name such as nodes.json or pods/shop.json says what the items are.
func (f *file) impliedKind() schema.GroupVersionKind {
	// Such a bundle's folders have a file for each namespace, which may itself be called jobs.
	if kind := kindNamed(filepath.Dir(f.name)); !kind.Empty() {
		return kind
	}
	return kindNamed(f.name)
}

var signOfObjects = regexp.MustCompile(`\bitems"?\s*:|\bkind"?\s*:\s*["']?` +
	`(Node|Namespace|Pod|PersistentVolume|Replica|Deployment|StatefulSet|Rollout|Job|HorizontalPodAutoscaler)`)

func (f *file) noteStart(head []byte) {
	f.foreign = f.found && f.impliedKind().Empty() && !signOfObjects.Match(head)
}

// forgives says whether a fault only shows the file to be of another sort.
// A damaged list is never forgiven, since the pods in it would go unjudged.
func (f *file) forgives(err error) bool {
	if !f.found || !kindNamed(f.name).Empty() {
		return false
	}
	return f.foreign || errors.Is(err, errNotAnObject) || errors.Is(err, errEmpty) && f.impliedKind().Empty()
}
