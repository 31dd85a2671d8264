package spread

import (
	"slices"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// cohort is the pods that have one template and one set of labels. Selectors
// are matched against cohorts, never against each pod.
type cohort struct {
	template *model.Template
	labels   *model.Labels
	live     []*model.Pod
	// nodes has an entry for each live pod on a node that is known, and unreadyNodes for each of those that is not Ready.
	nodes, unreadyNodes []int32
	// Each live pod is counted in one of these four.
	ready, unready, blocked, unscheduled int
	// terminatingWithState are those of the terminating pods that belong to a StatefulSet or have a claim.
	terminating, terminatingWithState int
	selections                        []*budgetSelection
	// workload is nil unless the cohort has live pods whose placement is judged.
	workload *workloadAnalysis
	// onlyTrace says that terminating pods are all that shows how many its workload wants.
	onlyTrace bool
}

// gatherCohorts is quickest when like pods are together, as in a Store's snapshot.
func (a *analysis) gatherCohorts(pods []*model.Pod) []*cohort {
	type identity struct {
		template *model.Template
		labels   *model.Labels
	}
	var cohorts, ofPod []*cohort
	known := map[identity]*cohort{}
	for len(pods) > 0 {
		// Counting a template's pods before listing them gives each list its size at once.
		ofPod = ofPod[:0]
		for _, pod := range pods {
			if pod.Template != pods[0].Template {
				break
			}
			c := placement.Remember(known, identity{pod.Template, pod.Labels}, func() *cohort {
				cohorts = append(cohorts, &cohort{template: pod.Template, labels: pod.Labels})
				return cohorts[len(cohorts)-1]
			})
			c.count(pod)
			ofPod = append(ofPod, c)
		}
		for i, c := range ofPod {
			c.add(pods[i], a.nodes)
		}
		pods = pods[len(ofPod):]
	}
	return cohorts
}

func (c *cohort) count(pod *model.Pod) {
	switch {
	case pod.Finished:
	case pod.Terminating:
		c.terminating++
		if pod.Template.Controller.Kind == "StatefulSet" || len(pod.Claims) > 0 {
			c.terminatingWithState++
		}
	case pod.Node != "" && pod.Ready:
		c.ready++
	case pod.Node != "":
		c.unready++
	case pod.Blocked:
		c.blocked++
	default:
		c.unscheduled++
	}
}

func (c *cohort) add(pod *model.Pod, nodes *placement.Nodes) {
	if !pod.Live() {
		return
	}
	unlisted := c.ready + c.unready + c.blocked + c.unscheduled - len(c.live)
	c.live = append(slices.Grow(c.live, unlisted), pod)
	if node, known := nodes.Number(pod.Node); known {
		c.nodes = append(slices.Grow(c.nodes, unlisted), int32(node))
		if !pod.Ready {
			c.unreadyNodes = append(c.unreadyNodes, int32(node))
		}
	}
}

// revision is for a cohort that has live pods.
func (c *cohort) revision() string {
	return c.live[0].Revision()
}

func livePods(cohorts []*cohort) []*model.Pod {
	if len(cohorts) == 1 {
		return slices.Clip(cohorts[0].live)
	}
	lists := make([][]*model.Pod, len(cohorts))
	for i, c := range cohorts {
		lists[i] = c.live
	}
	return slices.Clip(slices.Concat(lists...))
}

func judgedOnly(cohorts []*cohort) []*cohort {
	return slices.DeleteFunc(slices.Clone(cohorts), func(c *cohort) bool { return c.workload == nil })
}

func severalWorkloads(judged []*cohort) bool {
	return slices.ContainsFunc(judged, func(c *cohort) bool { return c.workload != judged[0].workload })
}

func (a *analysis) eligibilitiesOf(judged []*cohort) []*placement.Eligibility {
	var distinct []*placement.Eligibility
	for _, c := range judged {
		if e := a.eligibility(c.template.Rules); !slices.Contains(distinct, e) {
			distinct = append(distinct, e)
		}
	}
	return distinct
}

func countReady(pods []*model.Pod) int {
	ready := 0
	for _, pod := range pods {
		if pod.Ready && pod.Node != "" {
			ready++
		}
	}
	return ready
}
