package spread

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Unreplaceable is why a ready pod would not be replaced if it went now.
type Unreplaceable struct {
	// Refusal is nil if the API server would take the new pod, and no node would suit it.
	Refusal *admission.Refusal
	// Sentence names the object in the way.
	Sentence string
}

// findUnreplaceable tries one ready pod of each template, and gives the fault that sorts first, since pods come in no order.
func (w *workloadAnalysis) findUnreplaceable() {
	var spec *model.WorkloadSpec
	if w.Owner != nil {
		spec = w.Owner.Detail
	}
	made := map[[2]model.Digest]*model.Pod{}
	for _, c := range w.cohorts {
		// The members of a StatefulSet are each a cohort, by their labels.
		i := slices.IndexFunc(c.live, func(pod *model.Pod) bool { return pod.Ready && pod.Node != "" })
		if i < 0 {
			continue
		}
		pod, next := c.live[i], c.live[i]
		if request, changed := w.snapshot.Replacement(pod, spec); changed && request.Template != "" {
			next = placement.Remember(made, [2]model.Digest{pod.Template.Digest, sha256.Sum256([]byte(request.Revision))}, func() *model.Pod {
				return w.converter.NewPod(request, w.snapshot.PriorityClasses)
			})
		}
		if found := w.whyUnreplaceable(pod, next, spec); found != nil && (w.Unreplaceable == nil || found.Sentence < w.Unreplaceable.Sentence) {
			w.Unreplaceable = found
		}
	}
}

func (w *workloadAnalysis) whyUnreplaceable(pod, next *model.Pod, spec *model.WorkloadSpec) *Unreplaceable {
	review := w.admission.Review(next, spec)
	w.ResizesPods = w.ResizesPods || review.Template != pod.Template
	if refusal := cmp.Or(review.Refusal, w.deadWebhook(pod, next), w.fullQuota(pod.Template, review.Template)); refusal != nil {
		return &Unreplaceable{refusal, refusal.Sentence}
	}
	template := review.Template
	if template.Rules == nil || template.Scheduler != "" || spec != nil && spec.NodeName != "" {
		return nil
	}
	switch suited, mountable := w.nodes.Eligibility(template.Rules).Suited, w.mountable(pod); {
	case !suited.Empty() && (mountable == nil || mountable.Meets(suited)):
	case placement.CouldAdd(w.snapshot.NodePools, template.Rules, w.reaches(pod)...):
	case suited.Empty():
		return &Unreplaceable{Sentence: "No node passes the node selector, node affinity and tolerations that its next pod would have."}
	default:
		return &Unreplaceable{Sentence: "No node that would suit its next pod can mount that pod's volumes."}
	}
	return nil
}

// reaches lists where each of the pod's known volumes can be mounted.
func (a *analysis) reaches(pod *model.Pod) (reaches []*corev1.NodeSelector) {
	for _, claim := range pod.Claims {
		if volume := a.volumes[model.Key{Namespace: pod.Namespace(), Name: claim}]; volume != nil {
			reaches = append(reaches, volume.Reach)
		}
	}
	return reaches
}

// deadWebhook finds one that would have no ready pod once this one had gone.
func (w *workloadAnalysis) deadWebhook(pod, next *model.Pod) *admission.Refusal {
	for _, webhook := range w.creationWebhooks {
		ready := w.surroundings.WebhookPods[webhook.Service]
		if ready == 1 && webhook.Service.Namespace == w.Namespace && w.snapshot.Services[webhook.Service].Selector.Matches(pod.Labels.Set) {
			if w.admission.Calls(webhook, admission.Create, next, nil) == admission.Called {
				refusal := admission.Unreachable(webhook, admission.Create)
				refusal.Sentence = fmt.Sprintf("The webhook %s fails closed, and would have to admit the replacement of its only ready pod.", webhook.Name)
				return refusal
			}
		} else if ready == 0 && w.admission.Calls(webhook, admission.Create, next, nil) == admission.Called {
			return admission.Unreachable(webhook, admission.Create)
		}
	}
	return nil
}

// fullQuota gives back what the old pod uses before it charges the new.
func (w *workloadAnalysis) fullQuota(old, next *model.Template) *admission.Refusal {
	for _, charge := range w.admission.Charges(next) {
		spent := slices.Clone(charge.Spent)
		for _, refund := range w.admission.Charges(old) {
			for i, amount := range refund.Amounts {
				if refund.Quota == charge.Quota {
					spent[i] -= amount
				}
			}
		}
		if refusal := charge.Exceeds(spent); refusal != nil {
			return refusal
		}
	}
	return nil
}
