package forecast

import (
	"cmp"
	"slices"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/placement"
	"github.com/spread-exporter/spread-exporter/internal/sim"
)

// ending is how one play ended.
type ending struct {
	// workloads has those that the play touched.
	workloads map[*sim.Workload]*standing
	// wants counts the pods that more nodes would make room for.
	wants map[want]int
	// emptied has the Services that lost every ready pod, with how many they have at the end.
	emptied map[*sim.Service]int
}

// standing is how one workload ended.
type standing struct {
	atOnce, after, held, lowest int
	impact                      catalog.Impact
	shortfall                   Shortfall
	breaksMinimum               bool
	perhapsHeld                 int
	hindered                    []hindered
	returned                    int
	from, by                    time.Duration
	unknown                     string
	// raced is the judgement of rivals, and exposed how many more ready pods another order could cost it.
	raced   bool
	exposed int
}

// hindered is some replicas of a workload that have met one obstacle.
type hindered struct {
	sim.Obstacle
	pods    int
	example *placement.Pod
	// home is the node that the example began on, or NoNode.
	home int
	// roomElsewhere is as in Obstacle.
	roomElsewhere bool
}

func untouched(w *sim.Workload) *standing {
	return &standing{atOnce: w.Before, after: w.Before, lowest: w.Before, impact: catalog.ImpactNone}
}

func (end *ending) of(w *sim.Workload) *standing {
	return placement.Remember(end.workloads, w, func() *standing { return untouched(w) })
}

// impacts starts an ending from the lowest counts of ready pods in the run that is under way.
func (l *loss) impacts() *ending {
	end := &ending{workloads: map[*sim.Workload]*standing{}, wants: map[want]int{}, emptied: map[*sim.Service]int{}}
	for _, service := range l.cluster.Services {
		if service.Lowest == 0 && service.Before > 0 {
			end.emptied[service] = service.Ready
		}
	}
	for _, w := range l.cluster.Workloads {
		impact, broken := w.Impact()
		if !w.Moved() && broken == nil {
			continue
		}
		as := end.of(w)
		as.atOnce, as.after, as.lowest, as.impact = w.AtOnce, w.Ready, w.Lowest, impact
		if broken != nil {
			as.shortfall = Shortfall{broken.Lowest, broken.Needed}
		}
		as.breaksMinimum = slices.ContainsFunc(w.Thresholds, func(t *sim.Threshold) bool {
			return t.Broken() && t.Impact == catalog.ImpactBelowMinimum
		})
	}
	return end
}

// end reads a run that has settled.
func (l *loss) end(run *sim.Run) *ending {
	end := l.impacts()
	demand, rivals := l.newDemand(end), &rivals{Run: run, end: end}
	// A Pending pod that gets a node makes up for a replacement that does not.
	gained := map[*sim.Workload]int{}
	for _, r := range run.Touched {
		if r.State == sim.Ready && r.Was != sim.Ready {
			gained[r.Workload]++
		}
	}
	for _, r := range run.Touched {
		if r.Kind == sim.DaemonSet {
			continue
		}
		w, met := end.of(r.Workload), run.Obstacle(r)
		unknown := run.Unknown(r, met)
		if l.headless && r.Displaced() {
			unknown = sim.DoubtControlPlane
		}
		w.unknown = cmp.Or(w.unknown, unknown)
		demand.add(r, met)
		rivals.add(r, met)

		switch ready := r.State == sim.Ready; {
		case met.Cause == sim.EvictionRefused && unknown != "":
			w.perhapsHeld++
		case met.HoldsEviction():
			w.held++
			l.hinder(w, r, met)
		case ready && unknown != "":
			w.after--
		case r.Was != sim.Ready:
			// It had no ready pod to lose.
		case ready:
			w.noteReturn(r)
		case foreign(r) && met.Refusal.Filter != placement.Passed:
			// The default scheduler's refusal says nothing of another's.
		case gained[r.Workload] > 0:
			gained[r.Workload]--
		case r.Disruption == sim.Preempted && met.Code != catalog.ObstacleNoController && met.Admission == nil:
			l.hinder(w, r, sim.Obstacle{Code: catalog.ObstaclePreempted})
		default:
			l.hinder(w, r, met)
		}
	}
	demand.addFollowers()
	// Who could lose a race depends on where the others went, but in a large loss one look is all that there is time for.
	if !l.raceJudged || l.outage.Moves <= podsToPlay/mostPlays {
		l.raceJudged = rivals.mark() || l.raceJudged
	}
	return end
}

func foreign(r *sim.Replica) bool {
	return r.Pod.Template.Scheduler != ""
}

func (w *standing) noteReturn(r *sim.Replica) {
	if !r.Replaced() {
		return
	}
	if w.from == 0 || r.From != 0 && r.From < w.from {
		w.from = r.From
	}
	w.by = max(w.by, r.By)
	w.returned++
}

func (l *loss) hinder(w *standing, r *sim.Replica, met sim.Obstacle) {
	if met.Refusal.Filter == placement.VolumeReach {
		// Each pod has a claim of its own.
		met.Refusal.Subject = ""
	}
	i := slices.IndexFunc(w.hindered, func(h hindered) bool { return h.Obstacle == met })
	if i < 0 {
		i = len(w.hindered)
		constrained := met.Code == catalog.ObstacleNoRoom && len(r.Pod.Template.Scheduling.Rules.HardKeys) > 0
		w.hindered = append(w.hindered, hindered{met, 0, r.Pod, r.Home, constrained && l.cluster.State.RoomAnywhere(r.Pod)})
	}
	w.hindered[i].pods++
}
