package outage

import (
	"regexp"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/spread/workloads"
)

// whyUnmade is for pods that a workload wants, and that do not exist.
func (p *player) whyUnmade(w *Workload, subject *spread.Workload) Cause {
	if refusal, refused := p.lastRefusal(subject); refused {
		return refusal
	}
	spec := workloads.Detail(subject)
	if subject.Type == "statefulset" && len(w.Stuck) > 0 && (spec == nil || !spec.Parallel) {
		// They wait for an earlier member.
		return w.Stuck[0].Cause
	}
	if spec != nil && !spec.Template.Empty() {
		if refusal := p.admit(subject.Namespace, spec); refusal != nil {
			return p.refusal(refusal)
		}
	}
	return unknown("Their controller has not made the pods, and does not say why. A webhook or a quota may refuse them.")
}

// admit tries a pod of the template, since a StatefulSet's status never says that it was refused.
func (p *player) admit(namespace string, spec *model.WorkloadSpec) *admission.Refusal {
	pod := p.converter.NewPod(model.PodRequest{Namespace: namespace, Template: spec.Template}, p.snapshot.PriorityClasses)
	if refusal := p.Admission.Review(pod, spec).Refusal; refusal != nil {
		return refusal
	}
	for _, webhook := range p.Admission.Webhooks(admission.Create) {
		service := p.Services[webhook.Service]
		if (service == nil || service.Before == 0) && p.Admission.Calls(webhook, admission.Create, pod, nil) == admission.Called {
			return admission.Unreachable(webhook, admission.Create)
		}
	}
	return nil
}

var (
	unansweredWebhook = regexp.MustCompile(`failed calling webhook "([^"]+)"`)
	// The name of the pod would make each workload's refusal a cause of its own.
	refusedPod = regexp.MustCompile(`^pods "[^"]*" is forbidden: `)
)

// lastRefusal is what the API server answered when the workload's controller last asked for a pod, if it refused.
func (p *player) lastRefusal(subject *spread.Workload) (_ Cause, refused bool) {
	spec := workloads.Detail(subject)
	if spec == nil || spec.Refusal == "" {
		return Cause{}, false
	}
	if match := unansweredWebhook.FindStringSubmatch(spec.Refusal); match != nil {
		return p.webhookIsDown(match[1]), true
	}
	sentence := "The API server refuses the new pods: " + refusedPod.ReplaceAllString(spec.Refusal, "")
	return Cause{catalog.ObstacleRefused, sentence, catalog.ObstacleRefused.Remedy()}, true
}

func (p *player) refusal(r *admission.Refusal) Cause {
	if r.Webhook != nil {
		return p.webhookIsDown(r.Webhook.Name)
	}
	return Cause{catalog.ObstacleRefused, r.Sentence, catalog.ObstacleRefused.Remedy()}
}

// webhookIsDown is one cause, whether a controller has met it or the simulator.
func (p *player) webhookIsDown(name string) Cause {
	pods, configuration := "that webhook", "its configuration"
	for _, webhook := range p.Admission.Webhooks(admission.Create) {
		if webhook.Name == name {
			pods, configuration = "the Service "+webhook.Service.String(), "the "+webhook.Kind+" "+webhook.Configuration
		}
	}
	return Cause{catalog.ObstacleWebhook, "The webhook " + name + " fails closed and does not answer, so the API server refuses new pods.",
		"Get a pod of " + pods + " ready. If it refuses its own pods, save " + configuration + " and remove it until one is ready; " +
			"what it enforces lapses meanwhile."}
}
