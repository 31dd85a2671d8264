package spread

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// ServiceFault is a Service of the workload's for which a finding holds.
type ServiceFault struct {
	Finding *catalog.Finding
	Service model.Key
	// Sentence gives the figures.
	Sentence string
}

// overloadFactor is how many times the mean a pod must take for zone_overloaded.
const overloadFactor = 2

// JudgedServices lists those whose pods are judged together: the ones behind a fail-closed webhook, or that keep traffic in its zone.
func JudgedServices(snapshot *model.Snapshot) []*model.Service {
	judged := map[model.Key]*model.Service{}
	for key, service := range snapshot.Services {
		if service.StaysInZone {
			judged[key] = service
		}
	}
	for _, configuration := range snapshot.WebhookConfigurations {
		for _, webhook := range configuration.Webhooks {
			if service := snapshot.Services[webhook.Service]; service != nil {
				judged[service.Key] = service
			}
		}
	}
	return slices.SortedFunc(maps.Values(judged), func(a, b *model.Service) int { return a.Compare(b.Key) })
}

func (a *analysis) judgeServices() {
	zones := a.zonesOf(a.nodes.Up.Without(a.zoneless))
	for _, service := range JudgedServices(a.snapshot) {
		n := a.namespaces[service.Namespace]
		if n == nil || service.Selector == nil || len(zones) < 2 {
			continue
		}
		cohorts := n.pods.Selected(service.Selector)
		ready := a.readyByZone(cohorts)
		for _, fault := range []*ServiceFault{a.webhookInOneZone(service, ready), zoneOverloaded(service, ready, zones)} {
			for _, c := range judgedOnly(cohorts) {
				if w := c.workload; fault != nil && !slices.Contains(w.ServiceFaults, *fault) {
					w.ServiceFaults = append(w.ServiceFaults, *fault)
				}
			}
		}
	}
}

// serversOf lists the workloads whose pods a Service selects, or would if they had any. They are sorted.
func (a *analysis) serversOf(key model.Key) (servers []*Workload) {
	service, n := a.snapshot.Services[key], a.namespaces[key.Namespace]
	if service == nil || service.Selector == nil || n == nil {
		return nil
	}
	for _, c := range judgedOnly(n.pods.Selected(service.Selector)) {
		servers = append(servers, c.workload.Workload)
	}
	if n.podless != nil {
		servers = append(servers, n.podless.Selected(service.Selector)...)
	}
	slices.SortFunc(servers, func(a, b *Workload) int { return a.Compare(b.Workload) })
	return slices.Compact(servers)
}

// readyByZone counts under the empty name the pods whose zone is not known.
func (a *analysis) readyByZone(cohorts []*cohort) map[string]int {
	ready := map[string]int{}
	for _, c := range cohorts {
		for _, pod := range c.live {
			if node, known := a.nodes.Number(pod.Node); pod.Ready && known && !a.zoneless.Has(node) {
				ready[a.zones.Name(a.zones.DomainOf(node))]++
			} else if pod.Ready {
				ready[""]++
			}
		}
	}
	return ready
}

func (a *analysis) webhookInOneZone(service *model.Service, ready map[string]int) *ServiceFault {
	i := slices.IndexFunc(a.creationWebhooks, func(webhook *model.Webhook) bool { return webhook.Service == service.Key })
	if i < 0 || len(ready) != 1 || ready[""] > 0 {
		return nil
	}
	return &ServiceFault{catalog.WebhookInOneZone, service.Key, fmt.Sprintf(
		"The webhook %s fails closed on the creation of pods, and every ready pod of its Service %s is in %s.",
		a.creationWebhooks[i].Name, service.Key, terminal.Zone(slices.Collect(maps.Keys(ready))[0]))}
}

// zoneOverloaded takes each zone to send the same traffic. One with no pod spreads its share over all.
func zoneOverloaded(service *model.Service, ready map[string]int, zones []string) *ServiceFault {
	if !service.StaysInZone || ready[""] > 0 {
		return nil
	}
	total, empty, fewest := 0, 0, ""
	for _, zone := range zones {
		if total += ready[zone]; ready[zone] == 0 {
			empty++
		} else if fewest == "" || ready[zone] < ready[fewest] {
			fewest = zone
		}
	}
	// Against the mean, each of its pods takes taken/even.
	taken, even := total+empty*ready[fewest], len(zones)*ready[fewest]
	if total == 0 || taken < overloadFactor*even {
		return nil
	}
	return &ServiceFault{catalog.ZoneOverloaded, service.Key, fmt.Sprintf(
		"The Service %s keeps traffic in its zone, and %s has %d of its %d ready pods. With even clients, a pod there takes %.1f times the mean.",
		service.Key, terminal.Zone(fewest), ready[fewest], total, float64(taken)/float64(even))}
}

// ServiceFault gives the first that the finding holds for, or nil.
func (w *Workload) ServiceFault(finding *catalog.Finding) *ServiceFault {
	if i := slices.IndexFunc(w.ServiceFaults, func(fault ServiceFault) bool { return fault.Finding == finding }); i >= 0 {
		return &w.ServiceFaults[i]
	}
	return nil
}
