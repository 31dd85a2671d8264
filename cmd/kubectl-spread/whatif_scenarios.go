package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// scenarios refuses a choice that takes no node away, whose forecast would be all good news.
func (f *whatifFlags) scenarios(nodes []*model.Node, zones []string, zoneLabel string) ([]forecast.Scenario, error) {
	if err := checkPools(nodes, f.options); err != nil {
		return nil, err
	}
	if f.upgrade.asked() {
		return f.upgrade.scenarios(nodes, f.options)
	}
	if len(f.drain) > 0 {
		return nodeScenario("--drain", nodes, f.drain)
	}
	// An empty label names no zone.
	if zones = tidy(zones); len(zones) == 0 {
		return nil, fmt.Errorf("no node has the label %s; name another with --zone-label, or choose nodes with --drain", zoneLabel)
	}
	for _, zone := range f.lose {
		if !slices.Contains(zones, zone) {
			return nil, fmt.Errorf("--lose: no node is in the zone %q; the zones are %s", zone, terminal.Some(zones))
		}
	}
	switch lost := slices.Compact(slices.Sorted(slices.Values(f.lose))); len(lost) {
	case 0:
	case 1:
		zones = lost
	default:
		return nodeScenario("--lose", nodes, []string{fmt.Sprintf("%s in (%s)", zoneLabel, strings.Join(lost, ","))})
	}
	var scenarios []forecast.Scenario
	for _, zone := range zones {
		scenarios = append(scenarios, forecast.Scenario{Zone: zone})
	}
	return scenarios, nil
}

// byNodes says that nodes were chosen, and not zones.
func (f *whatifFlags) byNodes() bool {
	return len(f.drain) > 0 || f.upgrade.asked()
}

// nodeScenario takes away the nodes of all the choices together.
func nodeScenario(flag string, nodes []*model.Node, choices []string) ([]forecast.Scenario, error) {
	scenario := forecast.Scenario{Selector: strings.Join(choices, " and ")}
	for _, choice := range choices {
		names, err := chooseNodes(nodes, choice)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
		scenario.Nodes = append(scenario.Nodes, names...)
	}
	return []forecast.Scenario{scenario}, nil
}

// chooseNodes reads a list of names or, if no node has one of them, a label selector.
func chooseNodes(nodes []*model.Node, choice string) ([]string, error) {
	var chosen, unknown []string
	for _, name := range tidy(strings.Split(choice, ",")) {
		name = strings.TrimPrefix(name, "node/")
		if slices.ContainsFunc(nodes, func(node *model.Node) bool { return node.Name == name }) {
			chosen = append(chosen, name)
		} else {
			unknown = append(unknown, name)
		}
	}
	isSelector := strings.ContainsAny(choice, "=!(")
	switch {
	case len(chosen)+len(unknown) == 0:
		return nil, errors.New("give a label selector or the names of nodes")
	case len(unknown) == 0:
		return chosen, nil
	case len(chosen) > 0 && !isSelector:
		return nil, fmt.Errorf("there is no node %q", unknown[0])
	}
	selector, err := labels.Parse(choice)
	if err != nil {
		return nil, fmt.Errorf("%q is neither names of nodes nor a valid selector: %w", choice, err)
	}
	chosen = nil
	for _, node := range nodes {
		if selector.Matches(labels.Set(node.Labels)) {
			chosen = append(chosen, node.Name)
		}
	}
	if len(chosen) == 0 {
		return nil, fmt.Errorf("no node has the name or the labels %q", choice)
	}
	return chosen, nil
}
