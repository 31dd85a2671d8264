package dump

import (
	"fmt"
	"hash/maphash"
	"maps"
	"path/filepath"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

const oneCluster = "give one cluster at one time, or compare several with kubectl spread report --dump NAME=FILE"

// origins notices a dump of two clusters, or of one at two times. Merged, each would seem to have the other's replicas.
type origins struct {
	seed maphash.Seed
	// uids are those of the lasting objects, by kind and name.
	uids map[types.UID]types.UID
	// names has, for each file, a sum over the names of its pods in each namespace, and of its nodes under no namespace.
	names map[string]map[string]uint64
}

func newOrigins() origins {
	return origins{seed: maphash.MakeSeed(), uids: map[types.UID]types.UID{}, names: map[string]map[string]uint64{}}
}

// A shorter UID has been redacted.
const uidLength = 36

// These are not made again under one name in the minutes that a dump takes, as a pod or a Job may be.
var lastingKinds = []string{"Namespace", "Node", "PriorityClass", "Deployment", "StatefulSet"}

func (o origins) note(saved objectfile.Object, object metav1.Object) error {
	kind := saved.Kind.GroupKind()
	if kind.String() == "Node" || kind.String() == "Pod" {
		if o.names[saved.File] == nil {
			o.names[saved.File] = map[string]uint64{}
		}
		o.names[saved.File][object.GetNamespace()] += maphash.String(o.seed, object.GetName())
	}
	if !slices.Contains(lastingKinds, kind.Kind) || len(object.GetUID()) < uidLength {
		return nil
	}
	name := uid(kind, object.GetNamespace(), object.GetName())
	if earlier, seen := o.uids[name]; seen && earlier != object.GetUID() {
		return fmt.Errorf("the %s %q is there twice with different UIDs, as in two clusters; %s", kind.Kind, object.GetName(), oneCluster)
	}
	o.uids[name] = object.GetUID()
	return nil
}

// check needs no UIDs. It compares the files that each have both nodes and pods, and the files of nodes that share a name.
func (o origins) check() error {
	type part struct{ group, namespace string }
	first := map[part]string{}
	for _, file := range slices.Sorted(maps.Keys(o.names)) {
		sums, group := o.names[file], ""
		if _, hasNodes := sums[""]; !hasNodes {
			continue
		}
		if len(sums) == 1 {
			group = filepath.Base(file)
		}
		for namespace, sum := range sums {
			if other, seen := first[part{group, namespace}]; !seen {
				first[part{group, namespace}] = file
			} else if o.names[other][namespace] != sum {
				return fmt.Errorf("%s and %s list different nodes or pods, as two clusters would; %s", other, file, oneCluster)
			}
		}
	}
	return nil
}
