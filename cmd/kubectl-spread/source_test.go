package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

func TestMoreThan200ZonesAreRefused(t *testing.T) {
	for nodes, want := range map[int]string{200: "<nil>", 201: "there are 201 zones"} {
		c, path := ct.New(), filepath.Join(t.TempDir(), "cluster.json")
		c.Zones("a", nodes, func(node *corev1.Node) { node.Labels["rack"] = node.Name })
		if err := os.WriteFile(path, c.JSON(), 0o600); err != nil {
			t.Fatal(err)
		}
		s := newSource().readingFrom([]string{path})
		s.analysis.ZoneLabel = "rack"
		if _, err := s.open(t.Context(), nil, reading{quiet: true}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%d zones: want %s, got %v", nodes, want, err)
		}
	}
}
