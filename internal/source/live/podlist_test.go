package live

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"reflect"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

func podList(pods ...*corev1.Pod) *corev1.PodList {
	list := &corev1.PodList{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{ResourceVersion: "7", Continue: "more"},
	}
	for _, pod := range pods {
		list.Items = append(list.Items, *pod)
	}
	return list
}

func readPodList(data []byte) (pods []model.Object, position metav1.ListInterface, err error) {
	var converter model.Converter
	position, err = decodePodList(bufio.NewReader(bytes.NewReader(data)), func(pod runtime.Object) { pods = append(pods, converter.Convert(pod)) })
	return pods, position, err
}

func TestAPodListReadAsItArrivesIsTheSame(t *testing.T) {
	for count := range int64(6) {
		var pods []*corev1.Pod
		for seed := range count {
			pods = append(pods, randomPod(seed))
		}
		data := encode(t, podList(pods...))
		var want []model.Object
		for _, pod := range decode(t, plain, data).(*corev1.PodList).Items {
			want = append(want, new(model.Converter).Convert(&pod))
		}
		got, position, err := readPodList(data)
		if err != nil || !reflect.DeepEqual(got, want) || position.GetResourceVersion() != "7" || position.GetContinue() != "more" {
			t.Errorf("%d pods: got %d at %v, and %v", count, len(got), position, err)
		}
	}
}

func TestAPodListInJSONIsRead(t *testing.T) {
	data, err := json.Marshal(podList(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-0"}}))
	if err != nil {
		t.Fatal(err)
	}
	got, position, err := readPodList(data)
	if err != nil || len(got) != 1 || got[0].(*model.Pod).Name != "web-0" || position.GetResourceVersion() != "7" {
		t.Errorf("got %v at %v, and %v", got, position, err)
	}
}

func TestAPodListThatIsCutNeverPassesForAShorterOne(t *testing.T) {
	pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-0"}}
	data := encode(t, podList(pod, pod, pod))
	for length := range data {
		if got, _, err := readPodList(data[:length]); err == nil && len(got) != 3 {
			t.Errorf("%d of %d bytes passed for a list of %d pods", length, len(data), len(got))
		}
	}
}

func TestPodsComeFromTheCacheUnlessThatJustFailed(t *testing.T) {
	var asked []metav1.ListOptions
	answers := []*metav1.ListMeta{nil, {Continue: "more"}, {}, {}, {Continue: "no cache"}, {}}
	c := &Cluster{options: Options{Logger: slog.New(slog.DiscardHandler)}}
	s := c.newSource(resource{each: func(_ context.Context, _ string, options metav1.ListOptions, _ func(runtime.Object)) (metav1.ListInterface, error) {
		answer := answers[len(asked)]
		if asked = append(asked, options); answer == nil {
			return nil, errors.New("timed out")
		}
		return answer, nil
	}}, "")
	first, again := metav1.ListOptions{ResourceVersion: "0", Limit: 500}, metav1.ListOptions{ResourceVersion: "7"}
	for i, options := range []metav1.ListOptions{first, first, again, first} {
		if _, err := s.list(t.Context(), options); (err != nil) != (i == 0) {
			t.Errorf("list %d: %v", i, err)
		}
	}
	want := []metav1.ListOptions{first, {Limit: 500}, {Limit: 500, Continue: "more"}, again, first, {Limit: 500, Continue: "no cache"}}
	if !slices.Equal(asked, want) {
		t.Errorf("asked for %v, want %v", asked, want)
	}
}
