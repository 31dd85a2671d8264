package forecast

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// fate is an obstacle as one replica meets it.
type fate struct {
	code    catalog.Obstacle
	cause   cause
	refusal placement.Refusal
	budget  *model.Budget
}

// cause tells apart the ways to meet one obstacle. It is zero for the usual way.
type cause uint8

const (
	toleratesForever cause = iota + 1
	everyZoneFailed
	zonePartlyFailed
	boundToSilentNode
	namesItsNode
	volumeStillAttached
	awaitsEarlierPod
	severalBudgets
	budgetBroken
	budgetClosed
)

var obstacleOf = map[placement.Filter]catalog.Obstacle{
	placement.NodeRules:          catalog.ObstacleNoSuitableNode,
	placement.VolumeReach:        catalog.ObstacleVolume,
	placement.TopologySpread:     catalog.ObstacleSpreadConstraint,
	placement.PodAffinity:        catalog.ObstaclePodAffinity,
	placement.PodAntiAffinity:    catalog.ObstaclePodAffinity,
	placement.OthersAntiAffinity: catalog.ObstaclePodAffinity,
	placement.HostPorts:          catalog.ObstacleHostPort,
	placement.Room:               catalog.ObstacleNoRoom,
}

var causeSentences = map[cause]string{
	toleratesForever:    "The pods tolerate an unreachable node for ever, so they are never replaced.",
	everyZoneFailed:     "No zone is left, and then Kubernetes evicts nothing.",
	zonePartlyFailed:    "Kubernetes evicts nothing from a zone of up to 50 nodes when 55% or more of them fail, but not all.",
	boundToSilentNode:   "The pods tolerate the taints of an unreachable node, so the scheduler puts their replacements on one.",
	namesItsNode:        "The pod template names a lost node in nodeName.",
	volumeStillAttached: "The volume stays with the old pod, whose deletion cannot finish on a silent node.",
	awaitsEarlierPod:    "The StatefulSet makes no pod while an earlier one is not ready.",
	severalBudgets:      "The Eviction API refuses a pod that is under two budgets, whatever they allow.",
	budgetBroken:        "The disruption controller cannot compute the budget, so it allows nothing.",
	budgetClosed:        "The budget allows no disruption even now.",
}

var codeSentences = map[catalog.Obstacle]string{
	catalog.ObstacleNoRoom:       "No node that the pods may go to has enough left for their requests.",
	catalog.ObstacleNoController: "No controller owns the pods, so nothing replaces them.",
	catalog.ObstaclePreempted:    "Pods of higher priority take their room, and no other node takes them.",
	catalog.ObstacleBudget:       "A replacement that never becomes ready spends the budget for good.",
}

func (s *stage) obstacle(met setback) Obstacle {
	obstacle := Obstacle{
		Code: met.code, Pods: met.pods, Refusal: met.refusal, Sentence: s.sentence(met), template: met.example.Template,
	}
	if met.budget != nil {
		obstacle.Budgets = met.example.Budgets()
	}
	obstacle.Remedy = s.remedy(met)
	return obstacle
}

func (s *stage) remedy(met setback) string {
	switch {
	case met.cause == budgetClosed && met.budget.Owner.Kind != "":
		return fmt.Sprintf(catalog.RemedyOwnedBudget, met.budget.Owner.Kind)
	case met.cause == budgetClosed && s.heldByVolume(met.example):
		return catalog.RemedyClosedBudgetAndVolume
	case met.cause == budgetClosed:
		return catalog.RemedyClosedBudget
	case met.cause == severalBudgets:
		return catalog.RemedySeveralBudgets
	case met.cause == budgetBroken:
		return strings.TrimSpace(catalog.RemedyBrokenBudget + " " + met.budget.Message)
	case met.cause == awaitsEarlierPod:
		return catalog.RemedyEarlierPod
	case met.cause == everyZoneFailed:
		return catalog.RemedyOneZone
	case met.cause == volumeStillAttached:
		return catalog.ObstacleStuckTerminating.Remedy()
	case met.code == catalog.ObstacleStuckTerminating && s.heldByVolume(met.example):
		return catalog.ObstacleVolume.Remedy()
	}
	return met.code.Remedy()
}

func (s *stage) sentence(met setback) string {
	key := met.refusal.Subject
	switch {
	case met.cause != 0:
		return causeSentences[met.cause]
	case met.code == catalog.ObstacleStuckTerminating && s.heldByVolume(met.example):
		return "A StatefulSet's pod stays Terminating on a silent node, and no node that is left can mount its volume."
	case met.code == catalog.ObstacleStuckTerminating:
		return "A StatefulSet's pod stays Terminating on a silent node, and is not replaced until it is gone."
	}
	switch met.refusal.Filter {
	case placement.NodeRules:
		return "No node that is left passes the pods' node selector, node affinity and tolerations."
	case placement.VolumeReach:
		return "No node that is left, and suits the pods, can mount their volumes" + s.volumeZones(met.example) + "."
	case placement.TopologySpread:
		return s.spreadSentence(met.example.Template, key)
	case placement.PodAffinity:
		return fmt.Sprintf("Required pod affinity on %s leads to no node that is left.", key)
	case placement.PodAntiAffinity:
		return fmt.Sprintf("Required pod anti-affinity on %s rules out every node that is left.", key)
	case placement.OthersAntiAffinity:
		return fmt.Sprintf("The required anti-affinity of other pods, on %s, rules out every node that is left.", key)
	case placement.HostPorts:
		return fmt.Sprintf("Host port %s is taken on every node that the pods may go to.", key)
	}
	return codeSentences[met.code]
}

// heldByVolume says whether one of the pod's volumes can be mounted only on lost or silent nodes.
func (s *stage) heldByVolume(pod *placement.Pod) bool {
	return slices.ContainsFunc(pod.ClaimNames(), func(claim string) bool {
		volume := s.state.Volume(pod.Namespace(), claim)
		return volume != nil && s.state.Reach(volume).Without(s.lost).Without(s.silent).Empty()
	})
}

// volumeZones names the zone that the pod's volumes are in, if that is one.
func (s *stage) volumeZones(pod *placement.Pod) string {
	reach := s.state.Nodes.All
	for _, claim := range pod.ClaimNames() {
		if volume := s.state.Volume(pod.Namespace(), claim); volume != nil {
			reach = reach.And(s.state.Reach(volume))
		}
	}
	if zones := s.zones.Names(s.zones.Domains(reach)); len(zones) == 1 {
		return " in " + zones[0]
	}
	return ""
}

func (s *stage) spreadSentence(template *model.Template, key string) string {
	c := hardConstraint(template, key)
	terms := []string{fmt.Sprint("maxSkew ", c.MaxSkew)}
	if c.MinDomains > 1 {
		terms = append(terms, fmt.Sprint("minDomains ", c.MinDomains))
	}
	sentence := fmt.Sprintf("The %s constraint on %s (%s) refuses every node that is left",
		corev1.DoNotSchedule, key, strings.Join(terms, ", "))
	if !c.HonorTaints && s.Mode != catalog.ModeDeleted {
		return sentence + ", and still counts the lost ones."
	}
	return sentence + "."
}
