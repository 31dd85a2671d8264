package dump

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// owners matches objects to their owners by kind and name. The model goes by UID, but
// those of a dump may have been stripped or redacted, so each is made anew from the name.
type owners struct {
	// ifClusterScoped maps a reference to the UID that its owner has if that is in no namespace.
	ifClusterScoped map[types.UID]types.UID
}

func newOwners() owners {
	return owners{ifClusterScoped: map[types.UID]types.UID{}}
}

func (o owners) identify(kind schema.GroupKind, object metav1.Object) {
	// A pod keeps its own, by which a script can tell it from a later one of its name.
	if kind.String() != "Pod" || object.GetUID() == "" {
		object.SetUID(uid(kind, object.GetNamespace(), object.GetName()))
	}
	references := object.GetOwnerReferences()
	for i, reference := range references {
		kind := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind).GroupKind()
		references[i].UID = uid(kind, object.GetNamespace(), reference.Name)
		if isCustom(kind) {
			o.ifClusterScoped[references[i].UID] = uid(kind, "", reference.Name)
		}
	}
}

// addClusterScoped files each owner that has no namespace under those of the objects that refer to it.
func (o owners) addClusterScoped(store *model.Store) {
	if len(o.ifClusterScoped) == 0 {
		return
	}
	known := store.Snapshot().Owners
	for reference, clusterScoped := range o.ifClusterScoped {
		if owner := known[clusterScoped]; owner != nil && known[reference] == nil {
			referred := *owner
			referred.UID = reference
			store.Replace(nil, &referred)
		}
	}
}

// uid leaves out a built-in group, as old references name extensions where the owner now says apps.
func uid(kind schema.GroupKind, namespace, name string) types.UID {
	if !isCustom(kind) {
		kind.Group = ""
	}
	return types.UID(kind.String() + "/" + namespace + "/" + name)
}

// isCustom goes by the dot that the group of every custom resource must have.
func isCustom(kind schema.GroupKind) bool {
	return strings.Contains(kind.Group, ".")
}
