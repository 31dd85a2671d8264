package descheduler

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"
)

const maxPolicySize = 8 << 20

// Policy is an existing descheduler policy.
type Policy struct {
	// Caps limit the evictions of one pass.
	Caps Caps

	version  string
	profiles []profile
	// strategies are the enabled ones of the old form.
	strategies []string
	// schedule is known only from Helm values, and chartProfile says that they leave the chart's own in force.
	schedule     string
	chartProfile bool
}

// document is any of the things that users keep a policy in.
type document struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	policyBody
	Strategies map[string]struct {
		Enabled bool `json:"enabled"`
	} `json:"strategies"`

	Data map[string]string `json:"data"`

	Values        *document `json:"deschedulerPolicy"`
	ValuesVersion string    `json:"deschedulerPolicyAPIVersion"`
	Schedule      string    `json:"schedule"`
}

// ReadPolicy reads a policy file, the ConfigMap that holds one, or values for the
// descheduler's Helm chart, alone or among other YAML documents.
func ReadPolicy(r io.Reader) (*Policy, error) {
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxPolicySize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxPolicySize {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", maxPolicySize>>20)
	}
	policies, err := findPolicies(content)
	switch {
	case err != nil:
		return nil, err
	case len(policies) == 0:
		return nil, errors.New("it holds no DeschedulerPolicy, no ConfigMap with one, and no Helm values with deschedulerPolicy")
	case len(policies) > 1:
		return nil, fmt.Errorf("it holds %d policies; give one at a time", len(policies))
	}
	return policies[0], nil
}

func findPolicies(content []byte) (policies []*Policy, err error) {
	documents := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(content)))
	for {
		raw, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return policies, nil
		}
		if err == nil {
			raw, err = yaml.YAMLToJSON(raw)
		}
		if err != nil {
			return nil, fmt.Errorf("it is not valid YAML: %w", err)
		}
		found, err := decodePolicies(raw)
		if err != nil {
			return nil, err
		}
		policies = append(policies, found...)
	}
}

func decodePolicies(raw json.RawMessage) (policies []*Policy, err error) {
	if !bytes.HasPrefix(raw, []byte("{")) {
		return nil, nil
	}
	var d document
	// Like the descheduler's own decoder, this one ignores a field whose case is wrong.
	if err := utiljson.Unmarshal(raw, &d); err != nil {
		return nil, fmt.Errorf("a field has the wrong type: %w", err)
	}
	switch {
	case d.Kind == policyKind:
		return []*Policy{d.policy(d.APIVersion)}, nil
	case d.Values != nil:
		policy := d.Values.policy(cmp.Or(d.ValuesVersion, policyVersion))
		policy.chartProfile = d.Values.Profiles == nil && len(d.Values.Strategies) == 0
		if d.Kind != "Deployment" {
			policy.schedule = cmp.Or(d.Schedule, chartSchedule)
		}
		return []*Policy{policy}, nil
	case d.Kind == "ConfigMap":
		for _, text := range d.Data {
			if !strings.Contains(text, policyKind) {
				continue
			}
			found, err := findPolicies([]byte(text))
			if err != nil {
				return nil, err
			}
			policies = append(policies, found...)
		}
	}
	return policies, nil
}

func (d *document) policy(version string) *Policy {
	p := &Policy{Caps: d.Caps, version: version, profiles: d.Profiles}
	for _, name := range slices.Sorted(maps.Keys(d.Strategies)) {
		if d.Strategies[name].Enabled {
			p.strategies = append(p.strategies, name)
		}
	}
	return p
}
