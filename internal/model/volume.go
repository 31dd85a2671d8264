package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Volume is a PersistentVolume.
type Volume struct {
	Name string
	// Claim is the zero Key unless the volume is bound.
	Claim Key
	// Reach selects the nodes that can mount it, and is nil when all can.
	Reach *corev1.NodeSelector
	// Exclusive says that it is a disk which one node at a time can attach, or that one pod at a time can use it.
	Exclusive bool
}

func volume(o *corev1.PersistentVolume) *Volume {
	v := &Volume{Name: o.Name, Exclusive: exclusive(&o.Spec)}
	// A released volume keeps the name of a claim that may since have been made again.
	if ref := o.Spec.ClaimRef; ref != nil && o.Status.Phase != corev1.VolumeReleased && o.Status.Phase != corev1.VolumeFailed {
		v.Claim = Key{ref.Namespace, ref.Name}
	}
	if o.Spec.NodeAffinity != nil {
		v.Reach = o.Spec.NodeAffinity.Required
	}
	// Volumes older than node affinity name their zones in a label, which the scheduler still honours.
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		if zones := o.Labels[key]; zones != "" && v.Reach == nil {
			v.Reach = &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
				MatchExpressions: []corev1.NodeSelectorRequirement{{
					Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: strings.Split(zones, "__"),
				}},
			}}}
		}
	}
	return v
}

func exclusive(spec *corev1.PersistentVolumeSpec) bool {
	has := func(mode corev1.PersistentVolumeAccessMode) bool { return slices.Contains(spec.AccessModes, mode) }
	attached := spec.NFS == nil && spec.HostPath == nil && spec.Local == nil
	shared := has(corev1.ReadWriteMany) || has(corev1.ReadOnlyMany)
	return has(corev1.ReadWriteOncePod) || attached && has(corev1.ReadWriteOnce) && !shared
}
