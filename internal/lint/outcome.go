package lint

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// ZoneLoss is what an outage of one zone would do to a workload, once the manifests are applied.
type ZoneLoss struct {
	Zone        string         `json:"zone"`
	Impact      catalog.Impact `json:"impact"`
	ReadyAtOnce int            `json:"readyAtOnce"`
	ReadyAfter  int            `json:"readyAfter"`
	// Obstacles say why pods do not come back.
	Obstacles []Obstacle        `json:"obstacles"`
	Certainty catalog.Certainty `json:"certainty"`
	Reason    string            `json:"reason,omitempty"`
}

// Obstacle is one reason why some pods do not come back.
type Obstacle struct {
	Code    catalog.Obstacle `json:"code"`
	Count   int              `json:"count"`
	Message string           `json:"message"`
}

func (t *trial) forecastZoneLoss(after *model.Snapshot, analysis *spread.Result) {
	placements := map[model.Workload]*Placement{}
	for w, p := range t.placements {
		placements[w.name()] = p
	}
	forecaster := forecast.New(after, analysis, forecast.Options{})
	for _, zone := range forecaster.Zones() {
		for _, w := range forecaster.Play(forecast.Scenario{Zone: zone}).Workloads {
			p := placements[w.Workload]
			if p == nil || p.Placed == 0 {
				continue
			}
			loss := ZoneLoss{
				Zone: zone, Impact: w.Impact, ReadyAtOnce: w.ReadyAtOnce, ReadyAfter: w.ReadyAfter,
				Obstacles: []Obstacle{}, Certainty: w.Certainty, Reason: w.Reason,
			}
			for _, obstacle := range w.Obstacles {
				loss.Obstacles = append(loss.Obstacles, Obstacle{obstacle.Code, obstacle.Pods, obstacle.Sentence})
			}
			p.ZoneLoss = append(p.ZoneLoss, loss)
		}
	}
}

// outcome is the cluster once every workload has landed.
func (t *trial) outcome() *model.Snapshot {
	pods := map[*workload][]*model.Pod{}
	var volumes []*model.Volume
	for w, landed := range t.landed {
		pods[w] = []*model.Pod{}
		for _, pod := range landed {
			pods[w] = append(pods[w], pod.Pod)
			if pod.At() == placement.NoNode {
				continue
			}
			node := t.Nodes.List[pod.At()]
			pod.Node, pod.Ready = node.Name, true
			if zone := node.Labels[t.Analysis.ZoneLabel]; zone != "" {
				t.placements[w].Zones[zone]++
				volumes = append(volumes, t.newVolumes(w, pod, zone)...)
			}
		}
	}
	after := t.applied(t.base, pods)
	after.Volumes = slices.Concat(after.Volumes, volumes)
	for i, pod := range after.Pods {
		if found := t.Find(pod); found != nil && found.At() == placement.NoNode && pod.Node != "" && pod.Live() {
			if _, known := t.Nodes.Number(pod.Node); known {
				preempted := *pod
				preempted.Node, preempted.Ready = "", false
				after.Pods[i] = &preempted
			}
		}
	}
	return after
}

// newVolumes takes each claim that a StatefulSet has yet to make for a zonal disk, as most are.
func (t *trial) newVolumes(w *workload, pod *placement.Pod, zone string) []*model.Volume {
	var volumes []*model.Volume
	for _, template := range w.spec.VolumeClaimTemplates {
		claim := model.Key{Namespace: pod.Namespace(), Name: template.Name + "-" + pod.Name}
		if t.Volume(claim.Namespace, claim.Name) == nil {
			inZone := corev1.NodeSelectorRequirement{
				Key:      t.Analysis.ZoneLabel,
				Operator: corev1.NodeSelectorOpIn,
				Values:   []string{zone},
			}
			volumes = append(volumes, &model.Volume{Name: string(w.uid(claim.Name)), Claim: claim, Reach: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}})
		}
	}
	return volumes
}
