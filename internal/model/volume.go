package model

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/utils/ptr"
)

// Volume is a PersistentVolume.
type Volume struct {
	Name string
	// Claim is the zero Key unless the volume is bound.
	Claim Key
	// Reach selects the nodes that can mount it, and is nil when all can.
	Reach  *corev1.NodeSelector
	Access Access
	// Driver is its CSI driver, or the one that has taken over its in-tree plugin.
	Driver string
}

// Access says who can use a volume at one time.
type Access int

// The kinds of access.
const (
	ManyNodes Access = iota
	// OneNode is ReadWriteOnce, on storage that is attached.
	OneNode
	// OnePod is ReadWriteOncePod, which the scheduler enforces.
	OnePod
)

// Claim is a PersistentVolumeClaim. It says what can be known of a volume that was not read, or is not made yet.
type Claim struct {
	Key
	Access Access
	// Gone says that no new pod can have it: it is being deleted, has lost its volume, or does not exist.
	Gone bool
	// Pod names the one whose ephemeral volume it is.
	Pod string
}

// ClaimTemplate is what a StatefulSet asks for each member.
type ClaimTemplate struct {
	Name, StorageClass string
	Bytes              int64
}

// For names the claim of one member.
func (t ClaimTemplate) For(pod string) string {
	return t.Name + "-" + pod
}

func claimTemplate(o *corev1.PersistentVolumeClaim) ClaimTemplate {
	return ClaimTemplate{o.Name, ptr.Deref(o.Spec.StorageClassName, ""), o.Spec.Resources.Requests.Storage().Value()}
}

// CSINode gives the most volumes of each driver that a node can attach.
type CSINode struct {
	Name   string
	Limits map[string]int
}

// The drivers that the in-tree plugins of the clouds have moved to.
const (
	awsDriver       = "ebs.csi.aws.com"
	googleDriver    = "pd.csi.storage.gke.io"
	azureDriver     = "disk.csi.azure.com"
	openStackDriver = "cinder.csi.openstack.org"
)

// blockDrivers attach a ReadWriteOnce volume to one node. Other drivers may not enforce the mode.
var blockDrivers = []string{
	awsDriver, googleDriver, azureDriver, openStackDriver, "ebs.csi.eks.amazonaws.com", "csi.vsphere.vmware.com",
	"dobs.csi.digitalocean.com", "csi.hetzner.cloud", "driver.longhorn.io", "rbd.csi.ceph.com",
}

// Block says whether the volume is known to be a disk that only one node can attach.
func (v *Volume) Block() bool {
	return slices.ContainsFunc(blockDrivers, func(driver string) bool { return strings.HasSuffix(v.Driver, driver) })
}

func volume(o *corev1.PersistentVolume) *Volume {
	source := &o.Spec.PersistentVolumeSource
	v := &Volume{Name: o.Name, Access: access(o.Spec.AccessModes), Driver: driverOf(source)}
	if attached := source.NFS == nil && source.HostPath == nil && source.Local == nil; v.Access == OneNode && !attached {
		v.Access = ManyNodes
	}
	// A released volume keeps the name of a claim that may since have been made again.
	if ref := o.Spec.ClaimRef; ref != nil && o.Status.Phase != corev1.VolumeReleased && o.Status.Phase != corev1.VolumeFailed {
		v.Claim = Key{ref.Namespace, ref.Name}
	}
	if o.Spec.NodeAffinity != nil {
		v.Reach = o.Spec.NodeAffinity.Required
	}
	// Volumes older than node affinity name their zones in a label, which the scheduler honours beside it.
	for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone} {
		if zones := o.Labels[key]; zones != "" {
			v.Reach = Narrowed(v.Reach, corev1.LabelTopologyZone, strings.Split(zones, "__")...)
			break
		}
	}
	return v
}

// Narrowed returns a node selector that also asks for one of a label's values. A nil one selects every node.
func Narrowed(selector *corev1.NodeSelector, key string, values ...string) *corev1.NodeSelector {
	narrowed := selector.DeepCopy()
	if narrowed == nil {
		narrowed = &corev1.NodeSelector{NodeSelectorTerms: make([]corev1.NodeSelectorTerm, 1)}
	}
	// Terms are alternatives, so each must gain the requirement.
	for i := range narrowed.NodeSelectorTerms {
		term := &narrowed.NodeSelectorTerms[i]
		term.MatchExpressions = append(term.MatchExpressions,
			corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: values})
	}
	return narrowed
}

func access(modes []corev1.PersistentVolumeAccessMode) Access {
	switch {
	case slices.Contains(modes, corev1.ReadWriteOncePod):
		return OnePod
	case slices.Equal(modes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}):
		return OneNode
	}
	return ManyNodes
}

func driverOf(source *corev1.PersistentVolumeSource) string {
	switch {
	case source.CSI != nil:
		return source.CSI.Driver
	case source.AWSElasticBlockStore != nil:
		return awsDriver
	case source.GCEPersistentDisk != nil:
		return googleDriver
	case source.AzureDisk != nil:
		return azureDriver
	case source.Cinder != nil:
		return openStackDriver
	}
	return ""
}

func claim(o *corev1.PersistentVolumeClaim) *Claim {
	c := &Claim{Key: Key{o.Namespace, o.Name}, Access: access(o.Spec.AccessModes), Gone: o.DeletionTimestamp != nil || o.Status.Phase == corev1.ClaimLost}
	if owner := controller(&o.ObjectMeta); owner.is("", "Pod") {
		c.Pod = owner.Name
	}
	return c
}

func csiNode(o *storagev1.CSINode) *CSINode {
	node := &CSINode{Name: o.Name, Limits: map[string]int{}}
	for _, driver := range o.Spec.Drivers {
		if driver.Allocatable != nil && driver.Allocatable.Count != nil {
			node.Limits[driver.Name] = int(*driver.Allocatable.Count)
		}
	}
	return node
}

// claimName is empty for a volume that does not outlive its pod. An inline disk is DRIVER/ID, which no claim can be called.
func claimName(volume *corev1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.AWSElasticBlockStore != nil:
		return awsDriver + "/" + volume.AWSElasticBlockStore.VolumeID
	case volume.GCEPersistentDisk != nil && !volume.GCEPersistentDisk.ReadOnly:
		return googleDriver + "/" + volume.GCEPersistentDisk.PDName
	case volume.AzureDisk != nil:
		return azureDriver + "/" + volume.AzureDisk.DiskName
	case volume.Cinder != nil:
		return openStackDriver + "/" + volume.Cinder.VolumeID
	}
	return ""
}

func claimNames(volumes []corev1.Volume) (names []string) {
	for i := range volumes {
		if name := claimName(&volumes[i]); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// IsInlineDisk tells the two kinds of name among a pod's Claims apart.
func IsInlineDisk(claim string) bool {
	return strings.Contains(claim, "/")
}

// HasClaims says whether the pod mounts a PersistentVolumeClaim.
func (p *Pod) HasClaims() bool {
	return slices.ContainsFunc(p.Claims, func(claim string) bool { return !IsInlineDisk(claim) })
}

// InlineDisk gives the volume behind one of a pod's Claims that is a cloud disk named in the pod itself, or else nil.
// No object says where such a disk is, so it is taken to be in the zone of the node that has it.
func InlineDisk(claim Key, node *Node) *Volume {
	driver, _, inline := strings.Cut(claim.Name, "/")
	if !inline {
		return nil
	}
	disk := &Volume{Name: claim.Name, Claim: claim, Access: OneNode, Driver: driver}
	if driver == awsDriver || driver == googleDriver {
		// The scheduler keeps a second pod with one of these off the node that has it.
		disk.Access = OnePod
	}
	if zone := node.Labels[corev1.LabelTopologyZone]; zone != "" {
		disk.Reach = Narrowed(nil, corev1.LabelTopologyZone, zone)
	}
	return disk
}
