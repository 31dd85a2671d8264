package drill

import (
	"fmt"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

// Progress gives the stage, which changes rarely, and the figures, which change often.
func (r *Recorder) Progress() (stage, figures string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	zones := strings.Join(r.record.Zones, ", ")
	switch {
	case r.blind:
		stage = "A watch is broken, so the record will have a gap"
	case r.record.LostAt.IsZero():
		stage = "Waiting for a zone to go down"
	case len(r.down) > 0:
		stage = "Down: " + strings.Join(r.down, ", ") + ". Restore it when the drain is done"
	case len(r.waiting) > 0:
		stage = "Back: " + zones + ". Waiting for " + terminal.Some(r.waiting)
	default:
		stage = fmt.Sprintf("Converged. Ending if that lasts %s", r.options.Settle)
	}
	worst := 0
	for _, t := range r.workloads {
		if t.SkewAfter != nil {
			worst = max(worst, *t.SkewAfter)
		}
	}
	return stage, fmt.Sprintf("worst skew %d, %d evicted, %d Pending", worst, len(r.evictions), r.watched.pending)
}
