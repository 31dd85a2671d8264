package spread

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/admission"
	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Alert is an alert of the rule pack whose condition a workload's present state meets.
type Alert struct {
	Name string
	// Constraint is set for the alerts about skew, and Finding for SpreadConstraintIneffective.
	Constraint *Standing
	Finding    *catalog.Finding
	// Dormant says that the default rules would not raise it, though other settings or an eviction could.
	Dormant bool
	// Withheld is empty unless the exporter keeps the workload from raising it.
	Withheld catalog.Withheld
	// Carrier raises it in place of this workload. The carrier's own has the Others that it stands for.
	Carrier model.Workload
	Others  []model.Workload

	// shared are the constraints and sets of peers that the alert is about.
	shared []any
}

// Raised says whether the default rules would raise the alert, for this workload or for its carrier.
func (a *Alert) Raised() bool {
	return !a.Dormant && (a.Withheld == "" || a.Withheld == catalog.WithheldForPeer)
}

// skewIdentity is equal for workloads whose skew is one and the same. It has the figures, so
// that whatever minExcessPercent is, the carrier raises a warning if any of them would.
type skewIdentity struct {
	constraintIdentity
	maxSkew, skew, pods int
	cause               catalog.SkewCause
}

type constraintIdentity struct {
	namespace, topologyKey, selector string
	hard                             bool
}

func (w *workloadAnalysis) identityOf(c *model.Constraint) constraintIdentity {
	return constraintIdentity{w.Namespace, c.TopologyKey, c.Selector.Text, c.Hard}
}

func (w *workloadAnalysis) addAlert(alert Alert) {
	if w.Muted {
		alert.Withheld = catalog.WithheldMuted
	}
	w.Alerts = append(w.Alerts, &alert)
}

func mutedIf(muted bool) catalog.Withheld {
	if muted {
		return catalog.WithheldMuted
	}
	return ""
}

func (w *workloadAnalysis) findAlerts() {
	w.findSkewAlerts()
	if w.Blocked > 0 {
		w.addAlert(Alert{Name: catalog.AlertPodsBlocked, shared: w.sharedConstraints()})
	}
	for _, finding := range w.Findings {
		w.findAlertOf(finding)
	}
	if w.Has(catalog.PDBMissing) && slices.Contains(w.mutedFindings, catalog.PDBMissing) {
		w.addAlert(Alert{Name: catalog.AlertEvictionsWithoutPDB, Dormant: true, Withheld: catalog.WithheldMuted})
	}
}

func (w *workloadAnalysis) findSkewAlerts() {
	rebalance := Alert{Name: catalog.AlertRebalanceBlockedByPDB, Dormant: true}
	for _, s := range w.Drifted() {
		shared := []any{skewIdentity{w.identityOf(s.Constraint), s.MaxSkew, s.Skew, s.Pods, s.Cause}}
		withheld := mutedIf(w.mutesSkew(s))
		// A new, empty node puts every hostname constraint above its maxSkew, which is no cause for a warning.
		beyondHostname := s.TopologyKey != corev1.LabelHostname
		warns := beyondHostname && 100*s.Excess() >= catalog.DefaultMinExcessPercent*s.Pods
		if beyondHostname {
			w.addAlert(Alert{Name: s.Cause.Alert(), Constraint: s, Dormant: !warns, Withheld: withheld, shared: shared})
		}
		w.addAlert(Alert{Name: catalog.AlertSkewMinor, Constraint: s, Dormant: warns, Withheld: withheld, shared: shared})
		if beyondHostname && s.Cause == catalog.SkewMovable {
			rebalance.Dormant, rebalance.shared = rebalance.Dormant && !warns, append(rebalance.shared, shared...)
		}
	}
	faults := slices.DeleteFunc(catalog.BlockingBudgetFindings(), func(f *catalog.Finding) bool { return !w.Has(f) })
	spent := slices.ContainsFunc(w.TightestBudgets, func(b *model.Budget) bool { return b.Allowed == 0 })
	if len(rebalance.shared) > 0 && (spent || len(faults) > 0) {
		rebalance.Withheld = mutedIf(len(faults) > 0 && w.mutesAll(faults))
		w.addAlert(rebalance)
	}
}

func (w *workloadAnalysis) mutesSkew(s *Standing) bool {
	return w.Muted || s.Cause == catalog.SkewVolumePinned && w.Mutes(catalog.VolumePinned)
}

func (w *workloadAnalysis) mutesAll(findings []*catalog.Finding) bool {
	return !slices.ContainsFunc(findings, func(f *catalog.Finding) bool { return !w.Mutes(f) })
}

func (w *workloadAnalysis) findAlertOf(finding *catalog.Finding) {
	if finding.Alert == "" {
		return
	}
	alert := Alert{Name: finding.Alert, Withheld: w.withholds(finding), shared: w.sharedConstraints()}
	if finding.Ineffective {
		alert.Finding = finding
		w.addAlert(alert)
		return
	}
	if cause := w.rootCause(finding); cause != nil {
		alert.shared = cause
		w.addAlert(alert)
		return
	}
	for _, set := range w.Peers {
		// Peers in different zones, each all in its own, have two faults and not one.
		if len(set.Members) > 1 && (!finding.OfPeers || slices.Contains(set.Findings, finding)) {
			alert.shared = append(alert.shared, set)
		}
	}
	// Two findings can raise one alert, and either is enough.
	if i := slices.IndexFunc(w.Alerts, func(a *Alert) bool { return a.Name == alert.Name }); i < 0 {
		w.addAlert(alert)
	} else if alert.Withheld == "" {
		w.Alerts[i].Withheld = ""
	}
}

// rootCause gives the object that a finding is about, if that is not the workload. All that share it raise one alert.
func (w *workloadAnalysis) rootCause(finding *catalog.Finding) []any {
	switch {
	case finding == catalog.WebhookInOneZone:
		return []any{w.ServiceFault(finding).Service}
	case finding != catalog.CannotBeReplaced:
		return nil
	case w.Unreplaceable.Refusal == nil:
		return []any{}
	case w.Unreplaceable.Refusal.Webhook != nil:
		return []any{w.Unreplaceable.Refusal.Webhook.Service}
	}
	return []any{admission.Refusal{Kind: w.Unreplaceable.Refusal.Kind, Key: w.Unreplaceable.Refusal.Key}}
}

// toldBetter says whether another finding has the cause of cannot_be_replaced.
func (w *workloadAnalysis) toldBetter() bool {
	if refusal := w.Unreplaceable.Refusal; refusal != nil {
		return refusal.Webhook != nil && w.Has(catalog.WebhookInOneZone) && w.ServiceFault(catalog.WebhookInOneZone).Service == refusal.Webhook.Service
	}
	return slices.ContainsFunc([]*catalog.Finding{catalog.NoMatchingNode, catalog.NothingCounted, catalog.KeyMissing, catalog.VolumeUnreachable}, w.Has)
}

func (w *workloadAnalysis) withholds(finding *catalog.Finding) catalog.Withheld {
	concentrated := w.Has(catalog.SingleZone) || w.Has(catalog.NodeConcentration)
	switch {
	case w.Mutes(finding):
		return catalog.WithheldMuted
	case (finding == catalog.SingleNode || finding == catalog.ZoneImbalance) && concentrated,
		finding == catalog.SingleZone && w.Has(catalog.WebhookInOneZone),
		finding == catalog.CannotBeReplaced && w.toldBetter(),
		finding == catalog.PodsUncounted && (w.Has(catalog.NothingCounted) || w.Has(catalog.NoMatchingNode)):
		return catalog.WithheldYielding
	case finding == catalog.ZoneImbalance && !w.imbalanceMatters():
		return catalog.WithheldExempt
	}
	return ""
}

func (w *workloadAnalysis) imbalanceMatters() bool {
	fullest, total := 0, 0
	for _, zone := range w.Zones {
		if zone.State == catalog.DomainDown {
			return false
		}
		fullest, total = max(fullest, zone.Pods), total+zone.Pods
	}
	return !w.together && 100*fullest*len(w.Zones) >= catalog.ZoneImbalancePercent*total
}

// sharedConstraints are those that select the workload's own pods, and so may be another's too.
func (w *workloadAnalysis) sharedConstraints() []any {
	var shared []any
	for _, g := range w.groups {
		if g.selected > 0 {
			shared = append(shared, w.identityOf(g.Constraint))
		}
	}
	return shared
}

// carrier is the workload that raises an alert for others too.
type carrier struct {
	workload model.Workload
	alert    *Alert
}

// chooseCarriers leaves one alert for workloads that share its subject. A dead webhook's goes to the workload that
// should serve it. Otherwise they are sorted, so the first by name that would raise it does.
func chooseCarriers(all []*workloadAnalysis) {
	type subject struct {
		alert   string
		finding *catalog.Finding
		shared  any
	}
	carriers, servers := map[subject]*carrier{}, map[*Workload]*carrier{}
	for _, w := range all {
		for _, alert := range w.Alerts {
			if alert.Withheld != "" || len(alert.Others) > 0 {
				continue
			}
			var first *carrier
			for _, shared := range alert.shared {
				if c := carriers[subject{alert.Name, alert.Finding, shared}]; c != nil && (first == nil || c.workload.Compare(first.workload) < 0) {
					first = c
				}
			}
			if first == nil && alert.Name == catalog.AlertCannotBeReplaced {
				first = w.serverAsCarrier(servers)
			}
			if first == nil {
				first = &carrier{w.Workload.Workload, alert}
			} else {
				alert.Withheld, alert.Carrier = catalog.WithheldForPeer, first.workload
				first.alert.Others = append(first.alert.Others, w.Workload.Workload)
			}
			for _, shared := range alert.shared {
				if key := (subject{alert.Name, alert.Finding, shared}); carriers[key] == nil {
					carriers[key] = first
				}
			}
			alert.shared = nil
		}
	}
}

// serverAsCarrier gives the alert to the workload behind the webhook that refuses this one's pods. It is nil
// if there is none that wants pods, or if that is muted or has a refusal of its own to tell of.
func (w *workloadAnalysis) serverAsCarrier(known map[*Workload]*carrier) *carrier {
	refusal := w.Unreplaceable.Refusal
	if refusal == nil || refusal.Webhook == nil {
		return nil
	}
	for _, server := range w.serversOf(refusal.Webhook.Service) {
		if !server.Mutes(catalog.CannotBeReplaced) && server.Unreplaceable == nil {
			return placement.Remember(known, server, func() *carrier {
				alert := &Alert{Name: catalog.AlertCannotBeReplaced}
				server.Alerts = append(server.Alerts, alert)
				return &carrier{server.Workload, alert}
			})
		}
	}
	return nil
}
