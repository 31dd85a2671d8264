package main

import (
	"bytes"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/collector"
	"github.com/spread-exporter/spread-exporter/internal/eviction"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/test/lab"
)

type healthyStore struct {
	*model.Store
}

func (healthyStore) Watches() []model.Watch { return []model.Watch{{Resource: "pods", Healthy: true}} }

// exposition is what the exporter would serve for the fleet, made with no API server.
func (f fleet) exposition(t lab.T) []byte {
	var converter model.Converter
	store := healthyStore{model.NewStore()}
	for _, stored := range f.encoded(t, encodeStored) {
		decoded, err := runtime.Decode(storage, []byte(stored))
		lab.Must(t, err)
		if replicaSet, ok := decoded.(*appsv1.ReplicaSet); ok {
			decoded = &metav1.PartialObjectMetadata{ObjectMeta: replicaSet.ObjectMeta}
		}
		store.Replace(nil, converter.Convert(decoded))
	}
	metrics, err := collector.New(store, eviction.NewTracker(eviction.Options{}), collector.Options{ForecastInterval: forecastInterval})
	lab.Must(t, err)
	metrics.Forecast()
	var text bytes.Buffer
	lab.Must(t, metrics.WriteText(&text))
	return text.Bytes()
}
