package spread

import (
	"slices"
	"sync"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Surroundings is what a workload is judged by, and that the pods of other namespaces decide.
type Surroundings struct {
	// WebhookPods counts the ready pods of each Service behind a fail-closed webhook, up to two.
	WebhookPods map[model.Key]int
	// Unmatched are the needs that name nothing.
	Unmatched map[model.Need]bool
}

// Survey takes a whole snapshot.
func Survey(snapshot *model.Snapshot) *Surroundings {
	s := &Surroundings{WebhookPods: map[model.Key]int{}, Unmatched: map[model.Need]bool{}}
	servers := map[string][]*model.Service{}
	for _, configuration := range snapshot.WebhookConfigurations {
		for _, webhook := range configuration.Webhooks {
			if service := snapshot.Services[webhook.Service]; service != nil && !slices.Contains(servers[service.Namespace], service) {
				servers[service.Namespace] = append(servers[service.Namespace], service)
			}
		}
	}
	if len(servers) > 0 {
		s.countWebhookPods(snapshot.Pods, servers)
	}
	exists := sync.OnceValue(snapshot.Needable)
	for _, owner := range snapshot.Owners {
		needs, _ := model.ParseNeeds(owner.Namespace, owner.Needs)
		for _, need := range needs {
			shown := snapshot.Scope.Includes(need.Namespace) && (need.Type != model.ServiceType || snapshot.Read("services"))
			if shown && !exists()[need] && (need.Namespace == owner.Namespace || snapshot.Shows(need.Namespace)) {
				s.Unmatched[need] = true
			}
		}
	}
	return s
}

func (s *Surroundings) countWebhookPods(pods []*model.Pod, servers map[string][]*model.Service) {
	var template *model.Template
	var candidates []*model.Service
	for _, pod := range pods {
		if pod.Template != template {
			template, candidates = pod.Template, servers[pod.Namespace()]
		}
		for _, service := range candidates {
			if pod.Ready && pod.Live() && service.Selector.Matches(pod.Labels.Set) {
				s.WebhookPods[service.Key] = min(s.WebhookPods[service.Key]+1, 2)
			}
		}
	}
}

func (w *workloadAnalysis) readNeeds() {
	if w.Owner == nil || w.Owner.Needs == "" {
		return
	}
	needs, malformed := model.ParseNeeds(w.Namespace, w.Owner.Needs)
	for _, entry := range malformed {
		w.NeedsInvalid = true
		w.invalidf("%s on the workload has %q. Write [NAMESPACE/]TYPE/NAME, as in data/service/redis.", catalog.NeedsAnnotation, entry)
	}
	for _, need := range needs {
		if w.surroundings.Unmatched[need] {
			w.invalidf("%s on the workload names %s, which does not exist.", catalog.NeedsAnnotation, need)
		}
	}
	w.Needs = needs
}
