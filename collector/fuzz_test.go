package collector_test

import (
	"bytes"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/spread-exporter/spread-exporter/collector"
	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
	"github.com/spread-exporter/spread-exporter/internal/source/dump"
)

// Whatever the reader accepts must also be analysed and exported without fault.
func FuzzDump(f *testing.F) {
	c := ct.New()
	c.Zones("ab", 1, ct.Tainted("gpu"))
	c.Pin(c.Deployment("web", ct.At{"a": 2}, ct.Spread(ct.Hard, ct.ByRevision, ct.MinDomains(2)), ct.Tolerates("gpu"))[0], ct.Zone, "a")
	c.Budget("web", "10%", 2)
	asYAML, err := yaml.JSONToYAML(c.JSON())
	if err != nil {
		f.Fatal(err)
	}
	f.Add(bytes.Join(bytes.Fields(c.JSON()), nil))
	f.Add(asYAML)
	f.Add(bytes.Replace(asYAML, []byte("maxSkew: 1"), []byte("maxSkew: -1"), 1))
	f.Add([]byte("---\nkind: Node\napiVersion: v1\nstatus: &s {}\nspec: *s\n---\n[]"))

	f.Fuzz(func(t *testing.T, text []byte) {
		saved, err := dump.Open("-", bytes.NewReader(text), dump.Options{Detail: true})
		if err != nil {
			if !strings.Contains(err.Error(), dump.Command) {
				t.Errorf("the error lacks the command: %v", err)
			}
			return
		}
		e := newExporter(t, collector.Options{})
		e.Store = saved.Store
		e.scrape().want("exporter_build_info", 1)
	})
}
