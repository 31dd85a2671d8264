package forecast

import (
	"fmt"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

func (l *loss) obstacle(met hindered) Obstacle {
	obstacle := Obstacle{
		Obstacle: met.Obstacle, Pods: met.pods, Sentence: l.cluster.Explain(met.Obstacle, met.example), Remedy: l.remedy(met),
		Template: met.example.Template, RoomElsewhere: met.roomElsewhere,
	}
	if met.Budget != nil {
		obstacle.Budgets = met.example.Budgets()
	}
	lacksNode := met.Code == catalog.ObstacleNoRoom || met.Refusal.Filter == placement.VolumeReach || met.Refusal.Filter == placement.VolumeLimit
	if zones := l.cluster.Zones; lacksNode && met.home != placement.NoNode && len(met.example.ClaimNames()) > 0 && l.zonalVolumes(met.example) {
		home := l.cluster.State.Nodes.List[met.home]
		if zones.Domains(l.cluster.State.Reach(met.example)).Count() == 1 && !l.takesZone(home.Labels[zones.Key]) && home.Ready {
			obstacle.LacksNode = home
		}
	}
	return obstacle
}

func (l *loss) remedy(met hindered) string {
	closed, held := met.Cause == sim.BudgetClosed || met.Cause == sim.BudgetAwaitsHealth, l.cluster.HeldByVolume(met.example)
	switch {
	case met.Code == catalog.ObstacleWebhook && ptr.Deref(l.cluster.Services[met.Admission.Webhook.Service], sim.Service{}).Before == 0:
		return catalog.RemedyWebhookIsDown
	case closed && met.Budget.Owner.Kind != "":
		return fmt.Sprintf(catalog.RemedyOwnedBudget, met.Budget.Owner.Kind)
	case met.Cause == sim.BudgetAwaitsHealth:
		return catalog.RemedyUnhealthyPods
	case closed && held:
		return catalog.RemedyClosedBudgetAndVolume
	case closed:
		return catalog.RemedyClosedBudget
	case met.Cause == sim.SeveralBudgets:
		return catalog.RemedySeveralBudgets
	case met.Cause == sim.BudgetBroken:
		return strings.TrimSpace(catalog.RemedyBrokenBudget + " " + met.Budget.Message)
	case met.Cause == sim.AwaitsEarlierPod:
		return catalog.RemedyEarlierPod
	case met.Cause == sim.EveryZoneFailed:
		return catalog.RemedyOneZone
	case met.Cause == sim.AttachedToSilentNode, met.Refusal.Filter == placement.VolumeInUse && l.Mode == catalog.ModeUnreachable:
		return catalog.ObstacleStuckTerminating.Remedy()
	case met.Refusal.Filter == placement.ClaimGone:
		return catalog.RemedyClaimGone
	case met.Cause == sim.AttachedElsewhere:
		return catalog.RemedySharedDisk
	case met.Refusal.Filter == placement.VolumeLimit:
		return catalog.ObstacleNoRoom.Remedy()
	case met.Code == catalog.ObstacleStuckTerminating && held:
		return catalog.ObstacleVolume.Remedy()
	}
	return met.Code.Remedy()
}
