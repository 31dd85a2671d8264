package whatif

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/sim"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// This file has an upgrade's values, and the wording that its text and its Markdown share.

// Upgrade is forecast.Upgrade for a script. It takes in every workload, chosen or not.
type Upgrade struct {
	Surge          int    `json:"surge"`
	MaxUnavailable int    `json:"maxUnavailable"`
	SurgeZone      string `json:"surgeZone"`
	// Finishes says that no order stalls. Certainty is that of this answer.
	Finishes  bool              `json:"finishes"`
	Certainty catalog.Certainty `json:"certainty"`
	// It stalls in StalledOrders of Orders. The first blocker is where the first of those ends.
	Orders        int       `json:"orders"`
	StalledOrders int       `json:"stalledOrders"`
	Blockers      []Blocker `json:"blockers"`
	// FinishesWithSurge says that it would surely finish with one surge node at a time, each in the old node's zone.
	FinishesWithSurge bool `json:"finishesWithSurge,omitempty"`

	doubted []string
}

// Blocker is forecast.Blocker for a script.
type Blocker struct {
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Type      string   `json:"type"`
	Node      string   `json:"node"`
	Budgets   []string `json:"budgets"`
	Orders    int      `json:"orders"`
}

// The values of surgeZone.
const (
	SameZone = "same"
	AnyZone  = "any"
)

func newUpgrade(outcome *forecast.Outcome) *Upgrade {
	from, strategy := outcome.Upgrade, outcome.Strategy
	if from == nil {
		return nil
	}
	u := &Upgrade{
		Surge: strategy.Surge, MaxUnavailable: strategy.MaxUnavailable, SurgeZone: SameZone,
		Finishes: from.Stalls == 0, Certainty: from.Certainty, Orders: outcome.Plays, StalledOrders: from.Stalls, Blockers: []Blocker{},
	}
	if strategy.AnyZone {
		u.SurgeZone = AnyZone
	}
	for _, b := range from.Blockers {
		blocker := Blocker{b.Namespace, b.Name, b.Type, b.Node, []string{}, b.Orders}
		for _, budget := range b.Budgets {
			blocker.Budgets = append(blocker.Budgets, budget.Name)
		}
		u.Blockers = append(u.Blockers, blocker)
	}
	for _, w := range from.Doubted {
		u.doubted = append(u.doubted, w.Namespace+"/"+w.Name)
	}
	return u
}

func (u *Upgrade) pace() string {
	var parts []string
	if u.Surge > 0 {
		parts = append(parts, terminal.Count(u.Surge, "surge node"))
	}
	if u.MaxUnavailable > 0 {
		parts = append(parts, fmt.Sprint(u.MaxUnavailable, " unavailable"))
	}
	if u.SurgeZone == AnyZone {
		parts[0] += " in any zone"
	}
	return strings.Join(parts, " and ") + " at a time"
}

func (u *Upgrade) verdict() (string, terminal.Tone) {
	orders := terminal.Count(u.Orders, "order") + " that were played"
	switch {
	case u.Finishes && u.Certainty == catalog.Certain:
		return "It finishes, in all " + orders + ".", terminal.Good
	case u.Finishes && len(u.doubted) == 0:
		return "Whether it finishes cannot be told: nothing that was read stalls it, but see what was not checked.", terminal.Warn
	case u.Finishes:
		return "Whether it finishes cannot be told: the budgets of " + terminal.Some(u.doubted) + " wait for pods that may not run.", terminal.Warn
	}
	first := u.Blockers[0]
	lead := "the budget "
	if len(first.Budgets) > 1 {
		lead = "the budgets "
	}
	where := fmt.Sprintf("at node %s, on %s", first.Node, first.subject(lead))
	if u.Certainty == catalog.Certain {
		return "It stalls " + where + ", if the nodes go by name. No other order finishes either.", terminal.Bad
	}
	return fmt.Sprintf("It may stall: %d of the %s do, the first %s.", u.StalledOrders, orders, where), terminal.Warn
}

const finishesWithSurge = "It finishes with one surge node at a time, each in the zone of the node that it replaces."

// subject names the budgets, and the workload if its name is another.
func (b Blocker) subject(lead string) string {
	name := cmp.Or(b.Name, b.Type+"s")
	switch {
	case len(b.Budgets) == 0:
		return "the pods of " + b.Namespace + "/" + name
	case slices.Equal(b.Budgets, []string{name}):
		return lead + b.Namespace + "/" + name
	}
	return fmt.Sprintf("%s%s/%s over %s", lead, b.Namespace, strings.Join(b.Budgets, " and "), name)
}

func (u *Upgrade) member(b Blocker) string {
	if b.Orders < u.Orders {
		return fmt.Sprintf("%s (at %s, in %d of %d orders)", b.subject(""), b.Node, b.Orders, u.Orders)
	}
	return fmt.Sprintf("%s (at %s)", b.subject(""), b.Node)
}

// upgradeObstacles groups the chosen workloads that stall it, and the others whose pods do not come back.
// It also names the blockers that were not chosen.
func (s *Scenario) upgradeObstacles() (blocking, lost groups, others []string) {
	rest := map[[3]string]*Workload{}
	for _, w := range s.Workloads {
		rest[[3]string{w.Namespace, w.Name, w.Type}] = w
	}
	for _, b := range s.Upgrade.Blockers {
		key := [3]string{b.Namespace, b.Name, b.Type}
		w := rest[key]
		if w == nil {
			others = append(others, s.Upgrade.member(b))
			continue
		}
		delete(rest, key)
		for _, obstacle := range w.causes() {
			blocking.add(w, s.Upgrade.member(b), obstacle)
		}
	}
	for _, w := range s.where(func(w *Workload) bool { return rest[[3]string{w.Namespace, w.Name, w.Type}] != nil }) {
		for _, obstacle := range w.Obstacles {
			lost.add(w, fmt.Sprintf("%s (%d of %d lost)", w.label(), obstacle.Count, w.Ready), obstacle)
		}
	}
	return blocking, lost, others
}

// causes leaves out a budget that was only spent, where it is known what kept the replacement from running.
func (w *Workload) causes() (causes []Obstacle) {
	spent := func(o forecast.Obstacle) bool { return o.Code == catalog.ObstacleBudget && o.Cause == sim.Cause(0) }
	isSpent := slices.ContainsFunc(w.forecast.Obstacles, spent)
	for i, obstacle := range w.Obstacles {
		switch {
		case isSpent && obstacle.Code != catalog.ObstacleBudget:
			obstacle.Sentence = "A replacement does not run, and so spends the budget. " + obstacle.Sentence
		case spent(w.forecast.Obstacles[i]) && len(w.Obstacles) > 1:
			continue
		}
		causes = append(causes, obstacle)
	}
	return causes
}

func (all *groups) add(w *Workload, member string, obstacle Obstacle) {
	g := all.of(string(obstacle.Code), obstacle.Sentence, obstacle.Remedy)
	g.members = append(g.members, member)
	if obstacle.fix == nil {
		return
	}
	g.played = append(g.played, upgradedWith(w, obstacle.fix))
	if obstacle.fix.Warning != "" {
		g.stopped = append(g.stopped, w.label())
	}
}

var onTheWay = map[catalog.Impact]string{
	catalog.ImpactDown: "down", catalog.ImpactBelowMinimum: "below its minimum", catalog.ImpactLosesMajority: "without its majority",
}

func upgradedWith(w *Workload, fix *Fix) string {
	if w.forecast.HeldAtWorst == 0 || fix.Held > 0 || fix.ReadyAfter < w.Ready || fix.Certainty == catalog.Unknown {
		return playedWith(w, fix)
	}
	if state := onTheWay[fix.Impact]; state != "" {
		return fmt.Sprintf("%s moves (%s for a while)", w.label(), state)
	}
	return w.label() + " moves and stays up"
}

const onePod = "Down, as one pod"

// worstMoments lists who stops working on the way, under a label for each kind.
func (s *Scenario) worstMoments() (all groups) {
	for _, w := range s.where(func(w *Workload) bool { return w.Impact.Severe() }) {
		var notes []string
		label := map[catalog.Impact]string{catalog.ImpactBelowMinimum: "Below minimum", catalog.ImpactLosesMajority: "Loses majority"}[w.Impact]
		if label != "" {
			notes = append(notes, fmt.Sprintf("%d left, needs %d", w.forecast.Shortfall.Left, w.forecast.Shortfall.Needed))
		}
		sometimes := w.forecast.SevereOrders < s.Upgrade.Orders
		if sometimes {
			notes = append(notes, fmt.Sprintf("in %d of %d orders", w.forecast.SevereOrders, s.Upgrade.Orders))
		}
		switch {
		case label != "":
		case w.ReadyAfter == 0 && w.Certainty != catalog.Unknown:
			label = "Stays down"
		case w.ReadyAfter == 0:
			label = "May stay down"
		case w.Ready == 1 && !sometimes:
			label = onePod
		case sometimes:
			label = "May go down"
		default:
			label = "Down for a while"
		}
		member := w.label()
		if len(notes) > 0 {
			member += " (" + strings.Join(notes, "; ") + ")"
		}
		g := all.of(label, "", "")
		g.members = append(g.members, member)
	}
	if cutOff := s.where((*Workload).cutOff); len(cutOff) > 0 {
		all.of("Cut off", "", "").members = labels(cutOff)
	}
	if names := s.overloaded(); len(names) > 0 {
		all.of("Overloaded", "", "").members = names
	}
	// A workload of one pod is expected to go down, so those come last.
	last := func(g *group) int { return slices.Index([]string{onePod}, g.heading) }
	slices.SortStableFunc(all, func(a, b *group) int { return last(a) - last(b) })
	return all
}

// endingDoubts leaves out the workloads of which only the worst moment or the held pods vary, as those are told with their orders.
func (s *Scenario) endingDoubts() groups {
	doubted := *s
	doubted.Workloads = s.where(func(w *Workload) bool {
		return w.Certainty == catalog.Unknown || w.ReadyAtWorst < w.Ready && w.forecast.HeldAtWorst == 0
	})
	return doubted.doubts()
}

func (s *Scenario) moves() string {
	moves, most := 0, 0
	for _, w := range s.Workloads {
		moves, most = moves+w.Moves, max(most, w.MostMoves)
	}
	switch most {
	case 0:
		return "None of these workloads' pods is started anew"
	case 1:
		return fmt.Sprintf("About %d in all; no pod moves twice", moves)
	}
	often := s.where(func(w *Workload) bool { return w.MostMoves == most })
	return fmt.Sprintf("About %d in all; a pod of %s may move %d times", moves, often[0].label(), most)
}

// upgradeTable has a heading, and a row for each of the workloads.
func upgradeTable(listed []*Workload) [][]string {
	rows := table(listed)
	rows[0] = slices.Replace(rows[0], 4, 7, "Fewest", "After", "Moves", "Most of a pod")
	for i, w := range listed {
		rows[i+1] = slices.Replace(rows[i+1], 6, 7, fmt.Sprint(w.Moves), fmt.Sprint(w.MostMoves))
	}
	return rows
}

func (s *Scenario) upgradeHint() string {
	return fmt.Sprintf("This drains all of pool %s at once, and adds no node. To see an upgrade, which replaces them in turn, give --upgrade in place of --drain.", s.WholePool)
}
