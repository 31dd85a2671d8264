package live

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// findOwners also watches the kinds that own the pods, such as Argo's Rollout. It goes
// round again, because a ReplicationController may turn out to have an owner of its own.
func (c *Cluster) findOwners(ctx context.Context) error {
	tried := map[schema.GroupKind]bool{}
	for {
		var found []resource
		for _, kind := range c.unreadOwnerKinds(tried) {
			mapping, err := c.options.OwnerKinds.RESTMapping(kind)
			if err != nil {
				c.options.Logger.Warn("Going on without the labels and annotations of each "+kind.String(), "err", err)
				continue
			}
			r := c.clients.optionalOwners(mapping.Resource)
			r.clusterWide = mapping.Scope.Name() == meta.RESTScopeNameRoot
			if !slices.ContainsFunc(c.sources, func(s *source) bool { return s.resource.name == r.name }) {
				found = append(found, r)
			}
		}
		if len(found) == 0 {
			return nil
		}
		c.addSources(found)
		if err := c.sync(ctx); err != nil {
			return err
		}
	}
}

// unreadOwnerKinds lists the kinds of judged pods' workloads that are not yet tried, and marks them tried.
func (c *Cluster) unreadOwnerKinds(tried map[schema.GroupKind]bool) []schema.GroupKind {
	var kinds []schema.GroupKind
	snapshot := c.Snapshot()
	for _, pod := range snapshot.Pods {
		top := pod.Template.TopController(snapshot.Owners[pod.Template.Controller.UID])
		kind := schema.GroupKind{Group: top.Group, Kind: top.Kind}
		if pod.Template.Rules != nil && top.Group != "apps" && !tried[kind] {
			kinds, tried[kind] = append(kinds, kind), true
		}
	}
	return kinds
}
