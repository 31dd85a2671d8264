package objectfile

import (
	"errors"
	"path/filepath"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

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
	stem := extensions.ReplaceAllString(filepath.Base(name), "")
	return kindsByName[strings.ReplaceAll(stem, "-", "")]
}

// impliedKind is for the kindless lists of older support bundles, where only
// a name such as nodes.json or pods/shop.json says what the items are.
func (f *file) impliedKind() schema.GroupVersionKind {
	// Such a bundle's folders have a file for each namespace, which may itself be called jobs.
	if kind := kindNamed(filepath.Dir(f.name)); !kind.Empty() {
		return kind
	}
	return kindNamed(f.name)
}

const neededKind = `kind["']?\s*:\s*["']?(Node|Namespace|Pod|PersistentVolume|ReplicationController|ReplicaSet|Deployment|` +
	`StatefulSet|Rollout|Job|PodDisruptionBudget|HorizontalPodAutoscaler|ScaledObject)(List)?\b`

// An object's own kind starts a line, or is followed by its other parts. That in a reference is neither.
var (
	kindAtTop      = regexp.MustCompile(`\n` + neededKind)
	kindBeforeBody = regexp.MustCompile(neededKind + `["',\s]*(apiVersion["']?\s*:\s*["']?[\w./]+["',\s]*)?(metadata|items|spec)\b`)
)

// Write sees all of the file's text go by.
func (f *file) Write(text []byte) (int, error) {
	if f.bytesRead += int64(len(text)); f.Progress != nil {
		f.Progress(f.bytesRead)
	}
	if f.found && !f.needed {
		const longestSign = 256
		f.tail = append(f.tail, text...)
		f.needed = kindAtTop.Match(f.tail) || kindBeforeBody.Match(f.tail)
		f.tail = append(f.tail[:0], f.tail[max(len(f.tail)-longestSign, 0):]...)
	}
	return len(text), nil
}

// forgives says whether a fault only shows the file to be of no use. Damage to one that
// may hold pods or workloads is never forgiven, since they would go unjudged.
func (f *file) forgives(err error) bool {
	switch {
	case !f.found || !kindNamed(f.name).Empty() || errors.Is(err, errListCutOff):
		return false
	case errors.Is(err, ErrNotAnObject):
		return true
	}
	return !f.needed && f.impliedKind().Empty()
}
