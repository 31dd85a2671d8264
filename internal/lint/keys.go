package lint

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// zoneKeys are the zone label, and the other names that platforms give to a zone.
var zoneKeys = []string{
	corev1.LabelTopologyZone, corev1.LabelFailureDomainBetaZone, "topology.k8s.aws/zone-id", "topology.gke.io/zone",
	"topology.ebs.csi.aws.com/zone", "topology.disk.csi.azure.com/zone",
}

// wellKnownKeys leaves out those of storage drivers, which differ from each other by only a few letters.
var wellKnownKeys = []string{
	corev1.LabelTopologyZone, corev1.LabelHostname, corev1.LabelTopologyRegion,
	corev1.LabelFailureDomainBetaZone, corev1.LabelFailureDomainBetaRegion, corev1.LabelInstanceTypeStable,
	"topology.k8s.aws/zone-id", "karpenter.sh/capacity-type", "karpenter.sh/nodepool",
}

var (
	kubernetesPrefix = regexp.MustCompile(`^([a-z.-]+\.)?(kubernetes|k8s)(\.io)?$`)
	keysByName       = map[string]string{
		"zone": corev1.LabelTopologyZone, "region": corev1.LabelTopologyRegion,
		"host": corev1.LabelHostname, "hostname": corev1.LabelHostname,
	}
)

// meantKey returns the well-known key that was probably meant, or an empty one.
func meantKey(key string, known []string) string {
	key = strings.ToLower(strings.TrimSpace(key))
	cut := strings.LastIndexAny(key, "./")
	// A short label of the user's own is two slips away from too much.
	if cut < 0 {
		return ""
	}
	if meant := nearest(key, known); meant != "" {
		return meant
	}
	prefix, name := key[:cut], key[cut+1:]
	if kubernetesPrefix.MatchString(prefix) || levenshtein.ComputeDistance(prefix, "topology.kubernetes.io") <= 4 {
		return keysByName[name]
	}
	return ""
}

// nearest returns the word that the text is, or is two slips away from. It is empty if there is none.
func nearest(text string, words []string) string {
	if slices.Contains(words, text) {
		return text
	}
	found, least := "", 3
	for _, word := range words {
		if len(text) >= len(word)+least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(text), strings.ToLower(word)); distance < least {
			found, least = word, distance
		}
	}
	return found
}

func (l *linter) judgeKeys(w *workload) {
	w.affinityTerms(func(term *corev1.PodAffinityTerm, _ *int32, at field) {
		l.judgeKey(term.TopologyKey, at.at("topologyKey"))
	})
	for i, c := range w.podSpec().TopologySpreadConstraints {
		l.judgeKey(c.TopologyKey, w.constraints().item(i).at("topologyKey"))
	}
}

// judgeKey lets any key pass that a node of the cluster carries.
func (l *linter) judgeKey(key string, at field) {
	known := append([]string{l.Analysis.ZoneLabel}, wellKnownKeys...)
	if slices.Contains(known, key) || slices.Contains(zoneKeys, key) || !l.zones.Nodes().WithKey(key).Empty() {
		return
	}
	meant := meantKey(key, known)
	f := fault{rule: UnknownTopologyKey, at: at, message: fmt.Sprintf("%q is not a label that nodes are known to carry.", key)}
	if meant == "" && l.Cluster == nil {
		// Some clusters do label their nodes so.
		meant, f.severity = keysByName[strings.ToLower(key)], Advice
		f.message = fmt.Sprintf("%q works only if you label your nodes with it yourself.", key)
	}
	if meant != "" {
		f.fix = "Write " + meant + "."
		l.note(f)
	}
}

// The keys of an affinity's two lists.
const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

// affinityTerms visits each term of pod affinity and anti-affinity. A required one has no weight.
func (w *workload) affinityTerms(visit func(term *corev1.PodAffinityTerm, weight *int32, at field)) {
	affinity, at := ptr.Deref(w.podSpec().Affinity, corev1.Affinity{}), w.template.at("spec", "affinity")
	each := func(at field, required []corev1.PodAffinityTerm, preferred []corev1.WeightedPodAffinityTerm) {
		for i := range required {
			visit(&required[i], nil, at.at(requiredTerms).item(i))
		}
		for i := range preferred {
			visit(&preferred[i].PodAffinityTerm, &preferred[i].Weight, at.at(preferredTerms).item(i).at("podAffinityTerm"))
		}
	}
	if a := affinity.PodAffinity; a != nil {
		each(at.at("podAffinity"), a.RequiredDuringSchedulingIgnoredDuringExecution, a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
	if a := affinity.PodAntiAffinity; a != nil {
		each(at.at("podAntiAffinity"), a.RequiredDuringSchedulingIgnoredDuringExecution,
			a.PreferredDuringSchedulingIgnoredDuringExecution)
	}
}
