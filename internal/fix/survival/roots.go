package survival

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// findRoots makes a subject of each workload whose loss harms a chosen one, whatever its namespace.
func (s *search) findRoots() {
	// A root may have roots of its own, so the list grows.
	for i := 0; i < len(s.subjects); i++ {
		w := s.subjects[i]
		for _, fate := range w.fates {
			for _, name := range s.causes(fate) {
				if judged := s.Today.Cluster().Workload(name).Subject; judged != nil && judged != w.Workload {
					if root := s.subject(judged); !slices.Contains(w.roots, root) {
						w.roots = append(w.roots, root)
					}
				}
			}
		}
	}
}

// causes are the workloads behind the needs that one loses, and behind the webhooks that refuse its new pods.
func (s *search) causes(fate *forecast.Workload) (causes []model.Workload) {
	for _, need := range fate.CutOffBy {
		causes = append(causes, need.Workloads...)
	}
	for _, met := range fate.Obstacles {
		if met.Admission == nil || met.Admission.Webhook == nil {
			continue
		}
		if service := s.Today.Cluster().Services[met.Admission.Webhook.Service]; service != nil {
			for _, server := range service.Workloads {
				causes = append(causes, server.Workload)
			}
		}
	}
	return causes
}
