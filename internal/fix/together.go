package fix

import (
	"math/rand/v2"
	"reflect"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/model"
)

// Trial is what comes of making some changes all together.
type Trial struct {
	Results []*Result
	// After is the cluster that the rollouts leave.
	After *model.Snapshot
	// Outcomes are the loss of each zone, with every change made whose rollout passed.
	Outcomes []*forecast.Outcome
}

// Applying a folder of patches starts all its rollouts, whose surges then take each other's room. So many are played at once.
const mostAtOnce = 16

// EvaluateTogether adds a node like each of those given, and then is Evaluate for all the changes in one cluster,
// however many they are. Each luck is another way in which their rollouts can fall, at once or one after another.
func (e *Evaluator) EvaluateTogether(like []*model.Node, changes []Change, luck int) *Trial {
	results, orders := e.prepareAll(changes)
	batch := passed(results)
	rand.New(rand.NewPCG(uint64(luck), 0)).Shuffle(len(batch), reflect.Swapper(batch))
	atOnce := mostAtOnce
	if luck%3 == 0 {
		atOnce = 1
	}
	after := e.apply(like, batch, atOnce, orders, luck)
	return &Trial{results, after, e.judge(after, passed(batch), e.ZoneLosses())}
}
