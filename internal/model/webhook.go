package model

import (
	"cmp"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// WebhookConfiguration is a Mutating- or ValidatingWebhookConfiguration.
type WebhookConfiguration struct {
	Kind, Name string
	// Webhooks has only those that fail closed. The API server goes on without any other.
	Webhooks []*Webhook
}

// Webhook is an admission webhook whose failurePolicy is Fail.
type Webhook struct {
	// Kind and Configuration name the object that declares it.
	Kind, Configuration, Name string
	// Service is the zero Key for one that is called at a URL.
	Service Key
	Rules   []admissionv1.RuleWithOperations
	// NamespaceSelector and ObjectSelector are empty, and not nil, where they match everything.
	NamespaceSelector, ObjectSelector *Selector
	// Conditional says that it has matchConditions, which are not evaluated.
	Conditional bool
}

// The kinds of WebhookConfiguration.
const (
	MutatingWebhooks   = "MutatingWebhookConfiguration"
	ValidatingWebhooks = "ValidatingWebhookConfiguration"
)

func validatingWebhooks(kind, name string, webhooks []admissionv1.ValidatingWebhook) *WebhookConfiguration {
	configuration := &WebhookConfiguration{Kind: kind, Name: name}
	for _, o := range webhooks {
		if ptr.Deref(o.FailurePolicy, admissionv1.Fail) != admissionv1.Fail {
			continue
		}
		webhook := &Webhook{
			Kind: kind, Configuration: name, Name: o.Name, Rules: o.Rules, Conditional: len(o.MatchConditions) > 0,
			NamespaceSelector: NewSelector(cmp.Or(o.NamespaceSelector, &metav1.LabelSelector{})),
			ObjectSelector:    NewSelector(cmp.Or(o.ObjectSelector, &metav1.LabelSelector{})),
		}
		if service := o.ClientConfig.Service; service != nil {
			webhook.Service = Key{service.Namespace, service.Name}
		}
		configuration.Webhooks = append(configuration.Webhooks, webhook)
	}
	return configuration
}

// A mutating webhook is matched and called as a validating one is.
func mutatingWebhooks(o *admissionv1.MutatingWebhookConfiguration) *WebhookConfiguration {
	webhooks := make([]admissionv1.ValidatingWebhook, len(o.Webhooks))
	for i, w := range o.Webhooks {
		webhooks[i] = admissionv1.ValidatingWebhook{
			Name: w.Name, ClientConfig: w.ClientConfig, Rules: w.Rules, FailurePolicy: w.FailurePolicy,
			NamespaceSelector: w.NamespaceSelector, ObjectSelector: w.ObjectSelector, MatchConditions: w.MatchConditions,
		}
	}
	return validatingWebhooks(MutatingWebhooks, o.Name, webhooks)
}

// Key tells apart a mutating and a validating configuration of one name.
func (c *WebhookConfiguration) Key() string {
	return c.Kind + "/" + c.Name
}

func (c *WebhookConfiguration) put(s *Store)    { s.webhookConfigurations[c.Key()] = c }
func (c *WebhookConfiguration) remove(s *Store) { delete(s.webhookConfigurations, c.Key()) }
