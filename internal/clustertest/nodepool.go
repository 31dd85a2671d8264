package clustertest

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// NodePool adds one of Karpenter's, with no requirement and no limit.
func (c *Cluster) NodePool(name string) *model.NodePoolObject {
	return Add(c, "karpenter.sh/v1", "NodePool", &model.NodePoolObject{ObjectMeta: metav1.ObjectMeta{Name: name}})
}

// InNodePool makes a node one of Karpenter's.
func InNodePool(name string) func(*corev1.Node) {
	return Labelled(catalog.KarpenterPoolLabel, name)
}
