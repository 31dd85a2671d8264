package admission

import (
	"fmt"
	"sync"

	"k8s.io/pod-security-admission/api"
	"k8s.io/pod-security-admission/policy"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

var standards = sync.OnceValue(func() policy.Evaluator {
	// It fails only on checks that are not upstream's own.
	evaluator, _ := policy.NewEvaluator(policy.DefaultChecks(), nil)
	return evaluator
})

// podSecurity enforces the level in the namespace's labels. The API server's own defaults and exemptions cannot be read.
func (c *Chain) podSecurity(r *request) *Refusal {
	set, _ := c.namespaceLabels(r.Namespace())
	// A label that is not valid gives the strictest level, as it does in the API server.
	levels, _ := api.PolicyToEvaluate(set, api.Policy{Enforce: api.LevelVersion{Level: api.LevelPrivileged, Version: api.LatestVersion()}})
	if levels.Enforce.Level == api.LevelPrivileged {
		return nil
	}
	spec := r.spec()
	result := policy.AggregateCheckResults(standards().EvaluatePod(levels.Enforce, &r.decoded.ObjectMeta, spec))
	if result.Allowed {
		return nil
	}
	return &Refusal{
		Kind: KindNamespace, Key: model.Key{Name: r.Namespace()},
		Sentence: fmt.Sprintf("The Namespace %s enforces the Pod Security level %s, which refuses new pods for: %s.",
			r.Namespace(), levels.Enforce.Level, result.ForbiddenReason()),
	}
}
