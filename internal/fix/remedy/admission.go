package remedy

import "github.com/spread-exporter/spread-exporter/internal/catalog"

// makeReplaceable names the object in the way, and tries what whatif would.
func (c Case) makeReplaceable() Remedy {
	return Remedy{Advice: sentences(c.Unreplaceable.Sentence, catalog.CannotBeReplaced.Fix)}
}
