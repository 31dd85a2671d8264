package model

// Watch says how current the objects of one resource are.
type Watch struct {
	Resource string
	Optional bool
	// Denied says that an optional resource has never been read, for want of permission.
	Denied  bool
	Healthy bool
}

// Observer is told of each change to the cluster.
type Observer interface {
	// Observe takes one change, in the form that Store.Replace does. For a
	// deletion, before is the object's last known state.
	Observe(before, after Object)
	// Gap says that changes to pods may have been missed.
	Gap()
}
