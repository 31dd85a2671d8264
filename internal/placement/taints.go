package placement

import (
	"slices"
	"strings"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// transientTaints mark a node's condition and not its purpose.
var transientTaints = []string{
	"node.kubernetes.io/*",
	"node.cloudprovider.kubernetes.io/*",

	// The node is on its way out.
	"ToBeDeletedByClusterAutoscaler",
	"karpenter.sh/disrupted",
	"karpenter.sh/disruption",
	"aws-node-termination-handler/*",
	"cloud.google.com/impending-node-termination",

	// An EKS zonal shift has taken the zone out of service.
	"eks-arc-zonal-shift/*",
	// The node is starting.
	"karpenter.sh/unregistered",
	"node.cluster.x-k8s.io/uninitialized",
	"node.cilium.io/agent-not-ready",
	"cni.istio.io/not-ready",
	"ebs.csi.aws.com/agent-not-ready",
	"efs.csi.aws.com/agent-not-ready",
	"fsx.csi.aws.com/agent-not-ready",
	"s3.csi.aws.com/agent-not-ready",
	"disk.csi.azure.com/agent-not-ready",
	"readiness.k8s.io/*",
	"startup-taint.cluster-autoscaler.kubernetes.io/*",
	"status-taint.cluster-autoscaler.kubernetes.io/*",
	"ignore-taint.cluster-autoscaler.kubernetes.io/*",
}

// Transient says whether the taint marks a node's condition and not its purpose.
func (n *Nodes) Transient(taint corev1.Taint) bool {
	matches := func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return taint.Key == pattern || open && strings.HasPrefix(taint.Key, prefix)
	}
	return slices.ContainsFunc(transientTaints, matches) || slices.ContainsFunc(n.moreTransient, matches)
}

// up says whether a node is Ready, not cordoned and free of transient taints.
func (n *Nodes) up(node *model.Node) bool {
	return node.Ready && !node.Cordoned && !slices.ContainsFunc(node.Taints, n.Transient)
}

// ToleratesCordon says whether the scheduler would put such a pod on a cordoned node.
func ToleratesCordon(rules *model.Rules) bool {
	return tolerates(rules, &Cordon)
}

func tolerates(rules *model.Rules, taint *corev1.Taint) bool {
	// A cluster without the Lt and Gt operators admits no pod that uses them.
	return corev1helpers.TolerationsTolerateTaint(logr.Discard(), rules.Tolerations, taint, true)
}
