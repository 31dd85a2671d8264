package model

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Keeper is what manages an object, and would put back what a patch changed. It is zero for a plain manifest.
type Keeper struct {
	// Controller is KIND/NAME of the object's own controller, such as an operator's resource.
	Controller string
	// Release is the Helm release that it belongs to.
	Release string
	// Addon says that it has the add-on manager's label.
	Addon bool
}

func keeper(meta *metav1.ObjectMeta) Keeper {
	k := Keeper{Release: meta.Annotations["meta.helm.sh/release-name"], Addon: hasKey(meta.Labels, "addonmanager.kubernetes.io/mode")}
	// What helm template renders has the labels, and not the annotation.
	if meta.Labels["app.kubernetes.io/managed-by"] == "Helm" {
		k.Release = cmp.Or(k.Release, meta.Labels["app.kubernetes.io/instance"])
	}
	if owner := controller(meta); owner.Kind != "" {
		k.Controller = owner.Kind + "/" + owner.Name
	}
	return k
}
