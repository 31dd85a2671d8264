package remedy

import (
	"slices"
	"sync"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
)

// NewEvaluator is fix's, and can also mend a webhook: it knows how to spread the workload that serves one.
func NewEvaluator(snapshot *model.Snapshot, options spread.Options, today *forecast.Forecaster) *fix.Evaluator {
	advisor := sync.OnceValue(func() *Advisor {
		return NewAdvisor(snapshot, options, &spread.Result{ZoneLabel: today.Cluster().Zones.Key})
	})
	e := fix.NewEvaluator(snapshot, options, today)
	e.OutOfOneZone = func(w *spread.Workload) [][]fix.Edit { return advisor().For(w).outOfOneZone() }
	return e
}

// outOfOneZone lists the ways to give the workload a ready pod in a second zone.
func (c Case) outOfOneZone() (ways [][]fix.Edit) {
	if len(c.Pods) == 0 || c.VolumesHoldIt() || c.Replicas == 1 && c.SharesNoVolume() {
		return nil
	}
	var first []fix.Edit
	if c.HeldByOwnRule() && len(c.Zones) == 1 {
		first = append(first, fix.DropNodeRule{Key: c.zones.Key})
	}
	if c.Replicas == 1 {
		first = append(first, fix.SetReplicas{Replicas: 2, Autoscaler: c.Autoscalers.Of(c.Workload.Workload)})
	}
	for _, spreading := range c.ZoneSpreads() {
		if way := slices.Concat(first, spreading); len(way) > 0 {
			ways = append(ways, way)
		}
	}
	return ways
}

func (c Case) spreadWebhook() Remedy {
	r := Remedy{Advice: sentences(c.ServiceFault(catalog.WebhookInOneZone).Sentence, catalog.WebhookInOneZone.Fix)}
	if c.Replicas == 1 {
		r.Advice = sentences(r.Advice, fix.CheckTwoPods)
	}
	for _, way := range c.outOfOneZone() {
		r.attempts = append(r.attempts, attempt{edits: way})
	}
	return r
}

func (c Case) makeReplaceable() Remedy {
	r, refusal := Remedy{Advice: sentences(c.Unreplaceable.Sentence, catalog.CannotBeReplaced.Fix)}, c.Unreplaceable.Refusal
	switch {
	case refusal == nil:
	case refusal.Webhook != nil:
		r.Advice = sentences(c.Unreplaceable.Sentence, "Keep two or more of the webhook's pods ready. Until then, evict nothing.")
	default:
		for _, edit := range fix.Admitting(c.snapshot, refusal, c.Pods) {
			r.attempts = append(r.attempts, attempt{edits: []fix.Edit{edit}})
		}
	}
	return r
}
