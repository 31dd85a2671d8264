package dump

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

const makeAgain = "Make the dump with the command in kubectl spread --help."

// lacks finds the objects that live pods refer to and the dump does not have.
func lacks(snapshot *model.Snapshot, hasVolumes bool) []model.Gap {
	nodes := map[string]bool{"": true}
	for _, node := range snapshot.Nodes {
		nodes[node.Name] = true
	}
	var noReplicaSet, noWorkload, noNode, noVolume int
	for _, pod := range snapshot.Pods {
		if !pod.Live() {
			continue
		}
		owner := snapshot.Owners[pod.Template.Controller.UID]
		switch workload, uid := pod.Template.Workload(owner); {
		case pod.Template.Controller.Kind == "ReplicaSet" && owner == nil:
			noReplicaSet++
		case (workload.Type == "deployment" || workload.Type == "statefulset") && snapshot.Owners[uid] == nil:
			noWorkload++
		}
		if !nodes[pod.Node] {
			noNode++
		}
		if !hasVolumes && pod.Node != "" && pod.HasClaims() {
			noVolume++
		}
	}
	var gaps []model.Gap
	if len(snapshot.Pods) == 0 {
		gaps = append(gaps, model.Gap{
			Code: "pods", Subject: "pods", Lack: "The dump has no pods in the chosen namespaces, so no workload is judged", Supply: makeAgain, StopsAll: true,
		})
	}
	note := func(code string, pods int, objects, effect string) {
		if subject := fmt.Sprintf("the %s of %d pod(s)", objects, pods); pods > 0 {
			gaps = append(gaps, model.Gap{
				Code: code, Subject: subject, Lack: "The dump lacks " + subject + ", so " + effect, Supply: makeAgain, StopsAll: true,
			})
		}
	}
	note("replicasets", noReplicaSet, "ReplicaSets", "their Deployments are not known")
	note("workloads", noWorkload, "Deployments or StatefulSets", "their rollouts and mutes are not known")
	note("nodes", noNode, "nodes", "they are in no zone")
	note("persistentvolumes", noVolume, "PersistentVolumes", "none is known to be pinned")
	return gaps
}

// unread lists the kinds that may not have been asked for, or whose command failed. A dump cannot show that a kind is empty.
// But every cluster has two PriorityClasses, and of the usual commands only Command asks for them, so they are its witness.
// Namespaces are their own, as every cluster has some.
func (l *loader) unread(witnessed bool) []model.Gap {
	var gaps []model.Gap
	for _, kind := range model.Kinds {
		absent := l.kinds[kind.GroupVersionKind().GroupKind().String()] == 0
		failed := slices.IndexFunc(l.skipped, func(file *objectfile.Error) bool { return namedFor(kind, file.File) })
		switch {
		case kind.Loss == "":
		case kind.Custom:
			if absent {
				gaps = append(gaps, kind.Unread("The dump has no "+kind.Resource, "Save them with "+NodePoolsCommand+", and give both files."))
			}
		case failed >= 0:
			gaps = append(gaps, kind.Unread(fmt.Sprintf("%s gave no %s", l.skipped[failed].File, kind.Resource), makeAgain))
		case absent && (!witnessed || kind.Name == "Namespace"):
			gaps = append(gaps, kind.Unread("The dump shows no sign of having asked for "+kind.Resource, makeAgain))
		case absent && len(l.skipped) > 0:
			// A kubectl that fails leaves an empty file, or its error, under whatever name was chosen.
			gaps = append(gaps, kind.Unread(fmt.Sprintf("The dump has no %s, and %s gave no object", kind.Resource, l.skipped[0].File), makeAgain))
		}
	}
	return gaps
}

// namedFor says whether a file, or its folder, has a name such as pdb.json or pod-disruption-budgets-errors.json.
func namedFor(kind *model.Kind, file string) bool {
	name := strings.ToLower(filepath.Base(file))
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	folder := strings.ReplaceAll(filepath.Base(filepath.Dir(file)), "-", "")
	return strings.HasPrefix(strings.Join(words, ""), kind.Resource) || folder == kind.Resource ||
		kind.Short != "" && (slices.Contains(words, kind.Short) || slices.Contains(words, kind.Short+"s") || strings.TrimSuffix(folder, "s") == strings.TrimSuffix(kind.Short, "s"))
}
