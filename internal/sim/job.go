package sim

// jobController replaces a pod when its deletion starts or, under podReplacementPolicy: Failed, when that has ended.
type jobController struct {
	*Run
	lacking queue
}

func (c *jobController) watch(r *Replica, _ State) {
	if r.Kind == Job && c.replaces(r) {
		c.lacking.add(r)
	}
}

func (c *jobController) sync() bool {
	return c.lacking.drain(func(r *Replica) {
		if c.replaces(r) {
			c.create(r, nil)
		}
	})
}

func (c *jobController) replaces(r *Replica) bool {
	return r.State == Missing || r.State == Terminating && !r.awaitsDeletion()
}

// awaitsDeletion says whether the controller replaces a pod only once it is gone.
func (c *Controller) awaitsDeletion() bool {
	return c.Kind == StatefulSet || c.Kind == Job && c.owner != nil && c.owner.AwaitsFailure
}
