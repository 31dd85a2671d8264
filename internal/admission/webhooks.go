package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Operation is a request that a pod's life depends on.
type Operation uint8

// The operations.
const (
	Create Operation = iota
	Bind
	// UpdateStatus marks a pod as ready, or as about to be deleted.
	UpdateStatus
	Evict
	Delete
	// CreateReplicaSet begins the rollout of a Deployment.
	CreateReplicaSet
	// MarkNode and Taint are how a silent node is given up.
	MarkNode
	Taint
)

var operations = []struct {
	verb                  admissionv1.OperationType
	resource, subresource string
	// blocked says what does not happen without it.
	blocked string
}{
	Create:           {admissionv1.Create, "pods", "", "no new pod is admitted"},
	Bind:             {admissionv1.Create, "pods", "binding", "no pod is bound to a node"},
	UpdateStatus:     {admissionv1.Update, "pods", "status", "no pod's status changes"},
	Evict:            {admissionv1.Create, "pods", "eviction", "no pod is evicted"},
	Delete:           {admissionv1.Delete, "pods", "", "no pod is deleted"},
	CreateReplicaSet: {admissionv1.Create, "replicasets.apps", "", "no rollout begins"},
	MarkNode:         {admissionv1.Update, "nodes", "status", "no node is marked as unreachable"},
	Taint:            {admissionv1.Update, "nodes", "", "no node is cordoned, or tainted as unreachable"},
}

// Operations is how many there are.
const Operations = int(Taint) + 1

func (op Operation) matches(rule admissionv1.RuleWithOperations) bool {
	request, scope := operations[op], admissionv1.NamespacedScope
	if request.resource == "nodes" {
		scope = admissionv1.ClusterScope
	}
	asked := schema.ParseGroupResource(request.resource)
	ofResource := func(pattern string) bool {
		resource, subresource, _ := strings.Cut(pattern, "/")
		return (resource == "*" || resource == asked.Resource) && (subresource == "*" || subresource == request.subresource)
	}
	return namesOrAll(rule.Operations, request.verb) && namesOrAll(rule.APIGroups, asked.Group) && namesOrAll(rule.APIVersions, "v1") &&
		slices.ContainsFunc(rule.Resources, ofResource) && (rule.Scope == nil || *rule.Scope == admissionv1.AllScopes || *rule.Scope == scope)
}

func namesOrAll[T ~string](list []T, value T) bool {
	return slices.Contains(list, value) || slices.Contains(list, "*")
}

func (c *Chain) readWebhooks() {
	c.webhooks = map[Operation][]*model.Webhook{}
	for _, name := range slices.Sorted(maps.Keys(c.snapshot.WebhookConfigurations)) {
		for _, webhook := range c.snapshot.WebhookConfigurations[name].Webhooks {
			for op := range Operation(Operations) {
				if slices.ContainsFunc(webhook.Rules, op.matches) {
					c.webhooks[op] = append(c.webhooks[op], webhook)
				}
			}
		}
	}
}

// Webhooks lists the fail-closed webhooks that have a rule for an operation, and whose pods would be in the snapshot.
func (c *Chain) Webhooks(op Operation) []*model.Webhook {
	return slices.DeleteFunc(slices.Clone(c.webhooks[op]), func(webhook *model.Webhook) bool { return c.whyUnseen(webhook) != "" })
}

func (c *Chain) whyUnseen(webhook *model.Webhook) string {
	switch service := c.snapshot.Services[webhook.Service]; {
	case webhook.Service == model.Key{} || service != nil && service.Selector == nil:
		return CodeExternalWebhook
	case service == nil && !c.snapshot.Shows(webhook.Service.Namespace):
		return CodeWebhookService
	}
	return ""
}

// Match says whether a webhook is called.
type Match uint8

// The matches.
const (
	NotCalled Match = iota
	// PerhapsCalled means that it depends on matchConditions, or on the labels of a namespace that was not read.
	PerhapsCalled
	Called
)

// Calls says whether a request about a pod goes to one of the operation's webhooks. MarkNode and Taint are about its node.
func (c *Chain) Calls(webhook *model.Webhook, op Operation, pod *model.Pod, node *model.Node) Match {
	match, object := Called, pod.Labels.Set
	if webhook.Conditional {
		match = PerhapsCalled
	}
	switch op {
	case Bind, Evict:
		// What is sent is a Binding or an Eviction, which has no labels.
		object = nil
	case MarkNode, Taint:
		object = node.Labels
	}
	namespace, read := c.namespaceLabels(pod.Namespace())
	switch {
	case !webhook.ObjectSelector.Matches(object) || webhook.NamespaceSelector == nil:
		return NotCalled
	case op == MarkNode || op == Taint:
		return match
	}
	for _, requirement := range webhook.NamespaceSelector.Requirements {
		if !read && requirement.Key() != corev1.LabelMetadataName {
			match = PerhapsCalled
		} else if !requirement.Matches(namespace) {
			return NotCalled
		}
	}
	return match
}

// Unreachable is the refusal of an operation while a webhook has no ready pod.
func Unreachable(webhook *model.Webhook, op Operation) *Refusal {
	return &Refusal{
		Kind: webhook.Kind, Key: model.Key{Name: webhook.Configuration}, Webhook: webhook,
		Sentence: fmt.Sprintf("The webhook %s fails closed, and its Service %s has no ready pod, so %s.", webhook.Name, webhook.Service, operations[op].blocked),
	}
}

// The codes of the gaps that webhooks leave.
const (
	CodeExternalWebhook = "external_webhook"
	CodeWebhookService  = "webhook_service"
)

// NotChecked names the webhooks that some pod depends on, and whose own pods are not in the snapshot.
func (c *Chain) NotChecked() (gaps []model.Gap) {
	unseen := map[string][]string{}
	for op := range Operation(Operations) {
		for _, webhook := range c.webhooks[op] {
			code := c.whyUnseen(webhook)
			called := func(pod *model.Pod) bool { return op >= MarkNode || c.Calls(webhook, op, pod, nil) != NotCalled }
			if code != "" && !slices.Contains(unseen[code], webhook.Name) && slices.ContainsFunc(c.snapshot.Pods, called) {
				unseen[code] = append(unseen[code], webhook.Name)
			}
		}
	}
	if names := terminal.Some(unseen[CodeExternalWebhook]); len(unseen[CodeExternalWebhook]) > 0 {
		gaps = append(gaps, model.Gap{
			Code: CodeExternalWebhook, Subject: "webhooks outside the cluster (" + names + ")",
			Lack: "No pod of the cluster serves the fail-closed webhooks " + names + ", so they are taken to stay up", Supply: "Ask their owners where they run.",
		})
	}
	if names := terminal.Some(unseen[CodeWebhookService]); len(unseen[CodeWebhookService]) > 0 {
		gaps = append(gaps, model.Gap{
			Code: CodeWebhookService, Subject: "the pods of the webhooks " + names,
			Stops: []string{catalog.NotRecovered, catalog.DrainBlocked, catalog.CannotBeReplaced.Name},
			Lack:  "The Services of the fail-closed webhooks " + names + " were not read", Supply: "Read every namespace.",
		})
	}
	return gaps
}
