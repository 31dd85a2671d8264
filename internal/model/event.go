package model

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Event is an Event about a pod. It is news and not state, so a Store drops it.
type Event struct {
	Pod                  types.UID
	Normal               bool
	Reason, Action       string
	Controller, Instance string
	Time                 time.Time
}

func event(o *corev1.Event) *Event {
	e := &Event{
		Pod: o.InvolvedObject.UID, Normal: o.Type == corev1.EventTypeNormal, Reason: o.Reason, Action: o.Action,
		Controller: cmp.Or(o.ReportingController, o.Source.Component), Instance: o.ReportingInstance,
		// The two Event APIs fill different fields.
		Time: cmp.Or(o.LastTimestamp.Time, o.EventTime.Time, o.CreationTimestamp.Time),
	}
	if o.Series != nil {
		e.Time = o.Series.LastObservedTime.Time
	}
	return e
}

func (*Event) put(*Store)    {}
func (*Event) remove(*Store) {}
