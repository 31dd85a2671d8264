package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// mostBackoff is the longest that a controller waits before it asks again. Until then it waits about as long as it has failed.
const mostBackoff = 1000 * time.Second

// admitter is the API server's admission. It also stands for the callers, who ask again while they are refused.
type admitter struct {
	*Run
	// held are the refused requests, by the *Service or *ledger that they wait for.
	held map[any][]*heldRequests
	// freed are those of them that have since gained a ready pod, or room.
	freed []any
	// revived has the replica that brought each webhook's Service back.
	revived map[*Service]*Replica
}

// heldRequests are for pods of one template, so once one is refused again, so are the rest.
type heldRequests struct {
	template *model.Template
	requests []heldRequest
}

type heldRequest struct {
	replica  *Replica
	obstacle *Obstacle
	again    func()
}

// webhook is a fail-closed webhook on one operation.
type webhook struct {
	*model.Webhook
	service *Service
	refusal *admission.Refusal
}

func (c *Cluster) readWebhooks() {
	for op := range admission.Operation(admission.Operations) {
		for _, spec := range c.Admission.Webhooks(op) {
			// A Service that does not exist has no ready pod either.
			service := cmp.Or(c.Services[spec.Service], &Service{})
			c.webhooks[op] = append(c.webhooks[op], webhook{spec, service, admission.Unreachable(spec, op)})
		}
	}
}

// create asks the API server for a replica's new pod: the one that was made, or else a copy of its last.
func (run *Run) create(r *Replica, made *model.Pod) {
	run.submit(r, run.State.Successor(r.Pod, made))
}

// submit gives a replica a pod, as soon as admission takes that.
func (run *Run) submit(r *Replica, pod *placement.Pod) {
	a := run.admitter
	review := run.review(r.Controller, pod)
	if review.Refusal != nil {
		r.obstacle = &Obstacle{Code: catalog.ObstacleRefused, Admission: review.Refusal}
		return
	}
	if blocking := a.blocking(r, pod, admission.Create); blocking != nil {
		a.holdFor(blocking, r, func() { run.submit(r, pod) })
		return
	}
	if full, refusal := run.spend(r, review.Template); refusal != nil {
		a.hold(full, r, &Obstacle{Code: catalog.ObstacleRefused, Admission: refusal}, func() { run.submit(r, pod) })
		return
	}
	if r.Pod = pod; review.Template != pod.Template {
		mutated := *pod.Pod
		mutated.Template = review.Template
		r.Pod = run.State.Successor(pod, &mutated)
	}
	run.set(r, Pending)
}

func (c *Cluster) review(controller *Controller, pod *placement.Pod) admission.Review {
	if controller.reviewed != pod.Template {
		controller.reviewed, controller.review = pod.Template, c.Admission.Review(pod.Pod, controller.Workload.spec())
	}
	return controller.review
}

// blocking gives a webhook that keeps an operation on a replica's pod from going through, or nil.
func (a *admitter) blocking(r *Replica, pod *placement.Pod, operations ...admission.Operation) *webhook {
	if r.Unknown == doubtWebhookMatch {
		r.Unknown = ""
	}
	var perhaps *webhook
	for _, op := range operations {
		for i := range a.webhooks[op] {
			hook := &a.webhooks[op][i]
			if hook.service.Lowest > 0 {
				continue
			}
			var node *model.Node
			if op >= admission.MarkNode {
				node = a.State.Nodes.List[r.Home]
			}
			switch match := a.Admission.Calls(hook.Webhook, op, pod.Pod, node); {
			case match == admission.NotCalled:
			case hook.service.Ready > 0:
				a.follow(r, a.revived[hook.service])
			case match == admission.Called:
				return hook
			default:
				perhaps = hook
			}
		}
	}
	if perhaps != nil {
		r.Unknown = doubtWebhookMatch
	}
	return perhaps
}

// follow notes that a replica could not go on before a webhook's pod was back.
func (a *admitter) follow(r, server *Replica) {
	if server == nil || server == r {
		return
	}
	if waited := server.By - r.From; waited > 0 {
		r.From, r.By = max(r.From, server.From), max(r.By, server.By+min(waited, mostBackoff))
	}
	if a.Unknown(server, Obstacle{}) != "" {
		r.Unknown = doubtWebhookReturn
	}
}

func (a *admitter) holdFor(hook *webhook, r *Replica, again func()) {
	a.hold(hook.service, r, &Obstacle{Code: catalog.ObstacleWebhook, Admission: hook.refusal}, again)
}

func (a *admitter) hold(awaited any, r *Replica, obstacle *Obstacle, again func()) {
	if a.held == nil {
		a.held = map[any][]*heldRequests{}
	}
	r.obstacle = obstacle
	lines := a.held[awaited]
	if last := len(lines) - 1; last < 0 || lines[last].template != r.Pod.Template {
		lines = append(lines, &heldRequests{template: r.Pod.Template})
	}
	last := lines[len(lines)-1]
	a.held[awaited], last.requests = lines, append(last.requests, heldRequest{r, obstacle, again})
}

func (a *admitter) free(awaited any) {
	if len(a.held[awaited]) > 0 && !slices.Contains(a.freed, awaited) {
		a.freed = append(a.freed, awaited)
	}
}

func (a *admitter) watch(r *Replica, was State) {
	if !was.deleted() && r.State.deleted() && r.Kind != DaemonSet {
		a.refund(r)
	}
	if r.State != Ready {
		return
	}
	for _, service := range a.servicesOf(r.Controller, r.Pod) {
		if service.Ready == 1 && service.Lowest == 0 {
			if a.revived == nil {
				a.revived = map[*Service]*Replica{}
			}
			a.revived[service] = r
			a.free(service)
		}
	}
}

func (a *admitter) sync() bool {
	freed := a.freed
	a.freed = nil
	for _, awaited := range freed {
		lines := a.held[awaited]
		delete(a.held, awaited)
		for _, line := range lines {
			a.askAgain(awaited, line.requests)
		}
	}
	return len(freed) > 0
}

func (a *admitter) askAgain(awaited any, requests []heldRequest) {
	for i, request := range requests {
		// Its replica may have moved on.
		if request.replica.obstacle != request.obstacle {
			continue
		}
		request.replica.obstacle = nil
		request.again()
		if met := request.replica.obstacle; met != nil && *met == *request.obstacle {
			last := a.held[awaited][len(a.held[awaited])-1]
			last.requests = append(last.requests, requests[i+1:]...)
			return
		}
	}
}

// refusedBeside finds a request that a rollout makes besides those for new pods. The run has taken it for granted.
func (run *Run) refusedBeside(u *update) (Obstacle, *Replica) {
	claims := admission.Usage{}
	for _, r := range run.Touched {
		op := admission.CreateReplicaSet
		switch {
		case r.Disruption == Updated || r.Disruption == ScaledDown:
			op = admission.Delete
		case r.Controller != u.controller || r.Was != Missing || u.scalesOnly:
			continue
		case r.Kind == StatefulSet:
			for _, template := range u.spec.ClaimTemplates {
				claim := model.Key{Namespace: r.Workload.Namespace, Name: template.For(r.Pod.Name)}
				if run.snapshot.Claims[claim] == nil && run.State.Volume(claim.Namespace, claim.Name) == nil {
					claims.AddClaim(template)
				}
			}
			if refusal := run.Admission.Exceeds(r.Workload.Namespace, claims); refusal != nil {
				return Obstacle{Code: catalog.ObstacleRefused, Admission: refusal}, r
			}
			continue
		default:
			if refusal := run.Admission.Exceeds(r.Workload.Namespace, admission.Usage{"count/replicasets.apps": 1}); refusal != nil {
				return Obstacle{Code: catalog.ObstacleRefused, Admission: refusal}, r
			}
		}
		if hook := run.admitter.blocking(r, r.Original, op); hook != nil {
			return Obstacle{Code: catalog.ObstacleWebhook, Admission: hook.refusal}, r
		}
	}
	return Obstacle{}, nil
}
