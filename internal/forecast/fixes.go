package forecast

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/placement"
)

// Fix is a change to a workload's pod template that was played, and helped.
type Fix struct {
	Kind catalog.Fix
	// Obstacle is the one that it removes, and Key the topology key or taint that it concerns.
	Obstacle catalog.Obstacle
	Key      string
	// Played is the workload's forecast with the change.
	Played *Workload

	revise func(*model.Draft)
}

// Sentence says what to change.
func (f *Fix) Sentence() string {
	return fmt.Sprintf(string(f.Kind), f.Key)
}

// podsToTry bounds the work of one round of FindFixes.
const podsToTry = 400_000

// FindFixes sets the Fix of each of the outcome's given workloads to the mildest change that brings it back
// whole or, failing that, to the one that helps most. Each is played alone while that is quick.
// Beyond that several are played at once, and compete for room.
func (f *Forecaster) FindFixes(outcome *Outcome, workloads []*Workload) {
	untried := map[*Workload][]*Fix{}
	for _, w := range workloads {
		untried[w] = f.fixesToTry(w)
	}
	trials := max(podsToTry/(outcome.Plays*outcome.LostPods+f.cluster.State.Len()+1), 1)
	for {
		workloads = slices.DeleteFunc(slices.Clone(workloads), func(w *Workload) bool {
			return len(untried[w]) == 0 || w.Fix != nil && w.Fix.Played.moved() >= w.Ready
		})
		if len(workloads) == 0 {
			return
		}
		for batch := range slices.Chunk(workloads, (len(workloads)+trials-1)/trials) {
			f.tryFixes(outcome, batch, untried)
		}
	}
}

// moved counts the pods that end ready, and not on a node that was to be drained.
func (w *Workload) moved() int {
	return w.ReadyAfter - w.Held
}

func (f *Forecaster) tryFixes(outcome *Outcome, workloads []*Workload, untried map[*Workload][]*Fix) {
	var changes, keptHard []Change
	for _, w := range workloads {
		changes = append(changes, Change{w.Workload, untried[w][0].revise})
		if f.keepsZonesHard(untried[w][0]) && OnKarpenter(f.cluster.State.Nodes, w.Subject.Pods) {
			keptHard = append(keptHard, changes[len(changes)-1])
		}
	}
	played, withheld := f.Play(outcome.Scenario, changes...).Workloads, f.WithheldOnKarpenter(keptHard...)
	for _, w := range workloads {
		fix, toBeat := untried[w][0], w
		untried[w] = untried[w][1:]
		if w.Fix != nil {
			toBeat = w.Fix.Played
		}
		i := f.cluster.Workload(w.Workload).Number
		if fix.Played = played[i]; fix.Played.beats(toBeat) && withheld[w.Workload] == "" {
			w.Fix = fix
		}
		for i, obstacle := range w.Obstacles {
			if withheld[w.Workload] != "" && obstacle.Code == fix.Obstacle && !strings.HasSuffix(obstacle.Sentence, staysHardWithheld) {
				w.Obstacles[i].Sentence += staysHardWithheld
			}
			if w.Fix == nil && len(untried[w]) == 0 && obstacle.Refusal.Filter == placement.TopologySpread {
				w.Obstacles[i].Remedy = catalog.RemedyNotTheConstraint
			}
		}
	}
}

// beats asks for more pods in the worst order too, so that the luck of a race is not taken for a fix.
func (w *Workload) beats(other *Workload) bool {
	return w.Certainty != catalog.Unknown && w.moved() > other.moved() &&
		w.ReadyAtWorst-w.HeldAtWorst > other.ReadyAtWorst-other.HeldAtWorst
}

// fixesToTry lists the changes that bear on the workload's obstacles, the mildest first.
func (f *Forecaster) fixesToTry(w *Workload) []*Fix {
	if w.Subject == nil || w.Certainty == catalog.Unknown {
		return nil
	}
	var fixes []*Fix
	for _, obstacle := range w.Obstacles {
		key := obstacle.Refusal.Subject
		add := func(kind catalog.Fix, key string, revise func(*model.Draft)) {
			fixes = append(fixes, &Fix{Kind: kind, Obstacle: obstacle.Code, Key: key, revise: revise})
		}
		switch template := obstacle.Template; {
		case obstacle.Refusal.Filter == placement.TopologySpread:
			// With one constraint out of the way, the next may refuse the pods for the same reason.
			keys := template.Scheduling.Rules.HardKeys
			several := strings.Join(keys, " and ")
			for _, kind := range constraintFixes(template.HardConstraint(key)) {
				add(kind, key, loosenConstraint(kind, key))
			}
			if len(keys) > 1 {
				add(catalog.FixHonorOnEach, several, loosenConstraint(catalog.FixHonorTaints, keys...))
			}
			add(catalog.FixSoftConstraint, key, loosenConstraint(catalog.FixSoftConstraint, key))
			if len(keys) > 1 {
				add(catalog.FixSoftenEach, several, loosenConstraint(catalog.FixSoftConstraint, keys...))
			}
		case obstacle.Refusal.Filter == placement.Room:
			// The room may be there, in a domain that a constraint rules out.
			for _, key := range template.Scheduling.Rules.HardKeys {
				add(catalog.FixSoftConstraint, key, loosenConstraint(catalog.FixSoftConstraint, key))
			}
		case obstacle.Refusal.Filter == placement.PodAntiAffinity:
			add(catalog.FixPreferApart, key, func(d *model.Draft) { prefer(d.AntiAffinity, key) })
		case obstacle.Refusal.Filter == placement.PodAffinity:
			add(catalog.FixPreferTogether, key, func(d *model.Draft) { prefer(d.Affinity, key) })
		case obstacle.Refusal.Filter == placement.NodeRules && !f.allowsEveryZone(template):
			add(catalog.FixAnyZone, f.cluster.Zones.Key, f.allowEveryZone)
		case obstacle.Code == catalog.ObstacleNeverEvicted && template.Scheduling.UnreachableSeconds == model.Forever:
			add(catalog.FixTolerationSeconds, corev1.TaintNodeUnreachable, func(d *model.Draft) { d.UnreachableSeconds = 300 })
		}
	}
	return fixes
}

// constraintFixes are those that leave the constraint hard.
func constraintFixes(c model.Constraint) []catalog.Fix {
	var fixes []catalog.Fix
	if !c.HonorTaints {
		fixes = append(fixes, catalog.FixHonorTaints)
	}
	if c.MinDomains > 1 {
		fixes = append(fixes, catalog.FixMinDomains)
	}
	if len(fixes) == 2 {
		fixes = append(fixes, catalog.FixHonorAndMinDomains)
	}
	return fixes
}

func loosenConstraint(kind catalog.Fix, keys ...string) func(*model.Draft) {
	return func(d *model.Draft) {
		for i := range d.Constraints {
			c := &d.Constraints[i]
			if !c.Hard || !slices.Contains(keys, c.TopologyKey) {
				continue
			}
			c.Hard = kind != catalog.FixSoftConstraint
			c.HonorTaints = c.HonorTaints || kind == catalog.FixHonorTaints || kind == catalog.FixHonorAndMinDomains
			if kind != catalog.FixHonorTaints {
				c.MinDomains = 0
			}
		}
	}
}

func prefer(terms []model.AffinityTerm, key string) {
	for i := range terms {
		if terms[i].Required() && terms[i].TopologyKey == key {
			terms[i].Weight = 100
		}
	}
}

func (f *Forecaster) allowsEveryZone(template *model.Template) bool {
	return !slices.ContainsFunc(f.zoneNames, func(zone string) bool { return !f.cluster.Zones.Allows(template.Scheduling.Rules, zone) })
}

func (f *Forecaster) allowEveryZone(d *model.Draft) {
	maps.DeleteFunc(d.NodeSelector, func(key, _ string) bool { return key == f.cluster.Zones.Key })
	if d.NodeAffinity == nil {
		return
	}
	for i := range d.NodeAffinity.NodeSelectorTerms {
		term := &d.NodeAffinity.NodeSelectorTerms[i]
		term.MatchExpressions = slices.DeleteFunc(term.MatchExpressions, func(r corev1.NodeSelectorRequirement) bool {
			return r.Key == f.cluster.Zones.Key
		})
		// An empty term would match no node, where one that asked only for a zone should now match all.
		if len(term.MatchExpressions)+len(term.MatchFields) == 0 {
			d.NodeAffinity = nil
			return
		}
	}
}
