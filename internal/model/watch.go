package model

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// Watch says how current the objects of one resource are.
type Watch struct {
	Resource string
	Optional bool
	// Denied says that an optional resource has never been read, for want of permission.
	Denied  bool
	Healthy bool
}

// Stale lists the resources whose broken watch leaves the figures old.
func Stale(watches []Watch) []string {
	var resources []string
	for _, watch := range watches {
		if !watch.Healthy && watch.Resource != catalog.EventsResource {
			resources = append(resources, watch.Resource)
		}
	}
	return resources
}

// Denied lists the optional resources that may not be read.
func Denied(watches []Watch) []string {
	var resources []string
	for _, watch := range watches {
		if watch.Denied {
			resources = append(resources, watch.Resource)
		}
	}
	return resources
}

// Observer is told of each change to the cluster.
type Observer interface {
	// Observe takes one change, in the form that Store.Replace does. For a
	// deletion, before is the object's last known state.
	Observe(before, after Object)
	// Gap says that changes to pods may have been missed.
	Gap()
}
