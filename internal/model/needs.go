package model

import (
	"cmp"
	"hash/maphash"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Need names a workload or a Service, with its Type in lower case.
type Need Workload

// ServiceType is the Type of a Need that names a Service.
const ServiceType = "service"

// AsNeed is how a needs annotation would name the workload.
func (w Workload) AsNeed() Need {
	return Need{w.Namespace, w.Name, strings.ToLower(w.Type)}
}

// AsNeed is how a needs annotation would name the Service.
func (v *Service) AsNeed() Need {
	return Need{v.Namespace, v.Name, ServiceType}
}

// String is NAMESPACE/TYPE/NAME.
func (n Need) String() string {
	return n.Namespace + "/" + n.Type + "/" + n.Name
}

// typeAliases are the other spellings that kubectl takes.
var typeAliases = map[string]string{
	"svc": ServiceType, "services": ServiceType, "deploy": "deployment", "deployments": "deployment",
	"sts": "statefulset", "statefulsets": "statefulset", "ds": "daemonset", "daemonsets": "daemonset",
	"rs": "replicaset", "replicasets": "replicaset", "ro": "rollout", "rollouts": "rollout",
}

// ParseNeeds reads a list of [NAMESPACE/]TYPE/NAME. It returns apart the entries that are not of that form.
func ParseNeeds(namespace, annotation string) (needs []Need, malformed []string) {
	for _, entry := range strings.Fields(strings.ReplaceAll(annotation, ",", " ")) {
		parts := strings.Split(entry, "/")
		if len(parts) == 2 {
			parts = slices.Insert(parts, 0, namespace)
		}
		if len(parts) != 3 || slices.Contains(parts[1:], "") {
			malformed = append(malformed, entry)
			continue
		}
		kind, _, _ := strings.Cut(strings.ToLower(parts[1]), ".")
		needs = append(needs, Need{Namespace: parts[0], Type: cmp.Or(typeAliases[kind], kind), Name: parts[2]})
	}
	return needs, malformed
}

// Needable lists all that a need can name: the Services, and the workloads that have a pod or were read whole.
func (s *Snapshot) Needable() map[Need]bool {
	exists := map[Need]bool{}
	for _, service := range s.Services {
		exists[service.AsNeed()] = true
	}
	for _, owner := range s.Owners {
		if owner.Detail != nil {
			exists[Need{owner.Namespace, owner.Name, strings.ToLower(owner.Detail.Type)}] = true
		}
	}
	for i, pod := range s.Pods {
		if i == 0 || pod.Template != s.Pods[i-1].Template {
			workload, _ := s.WorkloadOf(pod.Template)
			exists[workload.AsNeed()] = true
		}
	}
	return exists
}

// HostHash stands for a Service that a template may name. Values of env and args can hold secrets, so only this is kept
// of them: a hash under a key that never leaves the process.
type HostHash uint64

var hostSeed = maphash.MakeSeed()

// HostHash is what a template that names the Service has among its Hosts.
func (k Key) HostHash() HostHash {
	return HostHash(maphash.Comparable(hostSeed, k))
}

var (
	userInfo = regexp.MustCompile(`://[^/\s]*@`)
	// hostName takes what comes before and after a name, as that tells a host from any other word.
	hostName      = regexp.MustCompile(`(://|@tcp\(|@|=)?([a-z0-9][a-z0-9.-]*)(:[0-9])?`)
	hostParameter = regexp.MustCompile(`(host|hostname|addr|address|url|uri|server|service|endpoint|broker|upstream|backend)e?s?$`)
)

// hostsOf finds the Services that a template's literal env, command and args could name.
func hostsOf(namespace string, spec *corev1.PodSpec) []HostHash {
	var hosts []HostHash
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		texts := []string{strings.Join(slices.Concat(container.Command, container.Args), "=")}
		for _, variable := range container.Env {
			texts = append(texts, variable.Name+"="+variable.Value)
		}
		for _, text := range texts {
			for _, key := range namedServices(namespace, strings.ToLower(text)) {
				hosts = append(hosts, key.HostHash())
			}
		}
	}
	slices.Sort(hosts)
	return slices.Clone(slices.Compact(hosts))
}

func namedServices(namespace, text string) (keys []Key) {
	previous := ""
	for _, match := range hostName.FindAllStringSubmatch(userInfo.ReplaceAllString(text, "://"), -1) {
		before, parts, port := match[1], strings.Split(strings.TrimSuffix(match[2], "."), "."), match[3]
		switch svc := slices.Index(parts, "svc"); {
		case svc >= 2:
			keys = append(keys, Key{parts[svc-1], parts[svc-2]})
		case len(parts) == 2:
			// This is a Service and its namespace, or a StatefulSet's pod and its Service.
			keys = append(keys, Key{parts[1], parts[0]}, Key{namespace, parts[1]})
		case len(parts) == 3:
			keys = append(keys, Key{parts[2], parts[1]})
		case len(parts) == 1 && (port != "" || before != "" && (before != "=" || hostParameter.MatchString(previous))):
			keys = append(keys, Key{namespace, parts[0]})
		}
		previous = match[2]
	}
	return keys
}
