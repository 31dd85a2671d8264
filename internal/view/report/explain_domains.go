package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/fix/remedy"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/spread"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Domain is one value of a topology key. Its state is off_limits whenever no node
// of it suits the pods, whether or not the scheduler counts it.
type Domain struct {
	Name  string `json:"name"`
	Pods  int    `json:"pods"`
	State string `json:"state"`
	// Reasons account for each of its nodes.
	Reasons []string `json:"reasons"`
}

// domains explains every domain of the constraint's key. The analysis has the last
// word on those that it listed, since it also knows of expected zones.
func (e explainer) domains(rules *model.Rules, c *model.Constraint, counted []*model.Pod, known []spread.DomainPods) []Domain {
	t, eligibility, fits := e.Nodes.Topology(c.TopologyKey), e.Nodes.Eligibility(rules), e.Nodes.Fits(rules)
	pods := map[int]int{}
	for _, pod := range counted {
		if node, ok := e.Nodes.Number(pod.Node); ok && eligibility.CountedNodes(c).Has(node) {
			pods[t.DomainOf(node)]++
		}
	}
	byName, states, affinity := map[string]Domain{}, eligibility.DomainStates(t), remedy.AffinityText(rules.Affinity)
	for domain := range t.Domains(e.Nodes.All).All() {
		var members []placement.Fit
		for _, node := range t.Members(domain) {
			members = append(members, fits[node])
		}
		byName[t.Name(domain)] = Domain{t.Name(domain), pods[domain], states.Of(domain), reasons(members, affinity)}
	}
	for _, listed := range known {
		d, hasNodes := byName[listed.Domain]
		if !hasNodes {
			d.Reasons = []string{"it is expected, but has no node"}
		} else if listed.State == catalog.DomainDown && d.State == catalog.DomainOffLimits {
			d.Reasons = append(d.Reasons, "it is expected, so it counts as down")
		}
		byName[listed.Domain] = Domain{listed.Domain, listed.Pods, listed.State, d.Reasons}
	}
	list := slices.AppendSeq([]Domain{}, maps.Values(byName))
	slices.SortFunc(list, func(a, b Domain) int { return cmp.Compare(a.Name, b.Name) })
	return list
}

func reasons(fits []placement.Fit, affinity string) []string {
	nodes := map[string]int{}
	for _, fit := range fits {
		nodes[reason(fit, affinity)]++
	}
	order := slices.SortedFunc(maps.Keys(nodes), func(a, b string) int { return cmp.Or(nodes[b]-nodes[a], cmp.Compare(a, b)) })
	for i, why := range order {
		order[i] = terminal.Count(nodes[why], "node") + " " + why
	}
	return order
}

func reason(fit placement.Fit, affinity string) string {
	var causes []string
	for _, entry := range fit.UnmetSelector {
		causes = append(causes, "not matching nodeSelector "+entry)
	}
	if fit.UnmetAffinity {
		causes = append(causes, "not matching node affinity "+affinity)
	}
	for _, key := range fit.MissingKeys {
		causes = append(causes, "without the label "+key)
	}
	for _, taint := range fit.Untolerated {
		causes = append(causes, "with the untolerated taint "+taint.ToString())
	}
	switch {
	case len(causes) > 0:
		return strings.Join(causes, " and ")
	case fit.Up:
		return "up and suitable"
	case fit.Node.Cordoned:
		causes = append(causes, "cordoned")
	}
	if !fit.Node.Ready {
		causes = append(causes, "not ready")
	}
	for _, taint := range fit.Passing {
		if taint.Key != corev1.TaintNodeUnschedulable || !fit.Node.Cordoned {
			causes = append(causes, fmt.Sprintf("tainted %s", taint.ToString()))
		}
	}
	return strings.Join(causes, " and ")
}
