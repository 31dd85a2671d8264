package fix

import (
	"encoding/json"
	"maps"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// ObjectPatch is the part of a change that falls to one object.
type ObjectPatch struct {
	metav1.TypeMeta
	model.Key
	Keeper model.Keeper
	// Sentence says the same as Operations and Merge do.
	Sentence string
	// Operations are a JSON patch. Each sets a whole field, since tools differ on how to merge a list of constraints.
	Operations []Operation
	// Merge is a JSON merge patch that also names its object.
	Merge json.RawMessage
}

// Operation is one step of a JSON patch.
type Operation struct {
	Op    string          `json:"op"`
	Path  string          `json:"path"`
	Value json.RawMessage `json:"value"`
}

// ObjectPatches gives the edits of the replicas, of the surge and of the rules on placement: for the workload, and then for its autoscaler.
func (r *Result) ObjectPatches() []ObjectPatch {
	top, scaled := r.revision.Top, r.draft.scaled
	var own, autoscalers []Edit
	var replicas replicasPatch
	for _, edit := range r.Edits {
		if e, scales := edit.(SetReplicas); scales && e.Autoscaler != nil {
			autoscalers = append(autoscalers, e)
		} else {
			own = append(own, edit)
		}
	}
	if scaled != nil && scaled.Autoscaler == nil {
		replicas = scaled.fields()
	}
	if slices.ContainsFunc(own, func(edit Edit) bool { return edit == NoSurge{} }) {
		replicas.Strategy = NoSurge{}.strategy()
	}
	var patches []ObjectPatch
	if len(own) > 0 {
		patches = append(patches, ObjectPatch{
			TypeMeta: metav1.TypeMeta{APIVersion: top.Group + "/v1", Kind: top.Kind}, Key: model.Key{Namespace: r.Workload.Namespace, Name: top.Name},
			Keeper: r.draft.spec.Keeper, Sentence: Change{Edits: own}.Sentence(),
		}.setting(replicas, &r.before.Decode().Spec, &r.draft.template.Spec))
	}
	if len(autoscalers) > 0 {
		hpa := scaled.Autoscaler
		patches = append(patches, ObjectPatch{
			TypeMeta: metav1.TypeMeta{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler"}, Key: model.Key{Namespace: hpa.Namespace, Name: hpa.Name},
			Keeper: hpa.Keeper, Sentence: scaled.Sentence(),
		}.setting(scaled.fields(), &corev1.PodSpec{}, &corev1.PodSpec{}))
	}
	return patches
}

// fields is a JSON object. What is encoded here holds only strings and numbers, and so cannot fail.
type fields map[string]json.RawMessage

func encode(value any) json.RawMessage {
	encoded, _ := json.Marshal(value)
	return encoded
}

func placementRules(spec *corev1.PodSpec) fields {
	// An empty field is set as such, where null would have to be removed in another way by each tool.
	affinity, selector := corev1.Affinity{}, map[string]string{}
	if spec.Affinity != nil {
		affinity = *spec.Affinity
	}
	maps.Copy(selector, spec.NodeSelector)
	return fields{
		"nodeSelector": encode(selector), "affinity": encode(affinity),
		"tolerations": encode(spec.Tolerations), "topologySpreadConstraints": encode(spec.TopologySpreadConstraints),
	}
}

func (p ObjectPatch) setting(replicas replicasPatch, before, after *corev1.PodSpec) ObjectPatch {
	spec := fields{}
	_ = json.Unmarshal(encode(replicas), &spec)
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		p.Operations = append(p.Operations, Operation{"add", "/spec/" + name, spec[name]})
	}
	was, is := placementRules(before), placementRules(after)
	for _, name := range slices.Sorted(maps.Keys(is)) {
		if !slices.Equal(was[name], is[name]) {
			p.Operations = append(p.Operations, Operation{"add", "/spec/template/spec/" + name, is[name]})
			rules, _ := jsonpatch.CreateMergePatch(encode(was), encode(is))
			spec["template"] = encode(fields{"spec": rules})
		}
	}
	p.Merge = encode(struct {
		metav1.TypeMeta `json:",inline"`
		Metadata        metav1.ObjectMeta `json:"metadata"`
		Spec            fields            `json:"spec"`
	}{p.TypeMeta, metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name}, spec})
	return p
}
