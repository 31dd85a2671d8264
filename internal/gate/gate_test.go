package gate_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spread-exporter/spread-exporter/internal/catalog"
	"github.com/spread-exporter/spread-exporter/internal/gate"
)

func every(*gate.Fault) bool { return true }

func TestOnlyAFaultThatIsNoWorseIsKnown(t *testing.T) {
	const down, degraded = catalog.ImpactDown, catalog.ImpactDegraded
	for name, c := range map[string]struct {
		was, now gate.Fault
		known    bool
	}{
		"the same":                  {gate.Fault{Severity: 2}, gate.Fault{Severity: 2}, true},
		"milder":                    {gate.Fault{Severity: 2}, gate.Fault{Severity: 1}, true},
		"more severe":               {gate.Fault{Severity: 2}, gate.Fault{Severity: 3}, false},
		"a worse impact":            {gate.Fault{Impact: degraded, Severity: 9}, gate.Fault{Impact: down}, false},
		"a milder impact":           {gate.Fault{Impact: down}, gate.Fault{Impact: degraded, Severity: 9}, true},
		"a doubt that came true":    {gate.Fault{Doubt: true, Severity: 1}, gate.Fault{Severity: 1}, false},
		"a failure now in doubt":    {gate.Fault{Severity: 1}, gate.Fault{Doubt: true}, true},
		"a race that is lost":       {gate.Fault{Doubt: true, Contested: true, AtWorst: 1}, gate.Fault{Contested: true, Severity: 1}, true},
		"a race that cannot be won": {gate.Fault{Doubt: true, Contested: true, AtWorst: 1}, gate.Fault{Severity: 1}, false},
		"missing evidence":          {gate.Fault{Doubt: true}, gate.Fault{Doubt: true, LacksEvidence: true}, false},
		"one more reason":           {gate.Fault{Reasons: []string{"a"}}, gate.Fault{Reasons: []string{"a", "b"}}, false},
		"one reason fewer":          {gate.Fault{Reasons: []string{"a", "b"}}, gate.Fault{Reasons: []string{"b"}}, true},
		"another zone":              {gate.Fault{Key: gate.Key{Zone: "a"}}, gate.Fault{Key: gate.Key{Zone: "b"}}, false},
	} {
		since := gate.NewBaseline("whatif", "", []*gate.Fault{&c.was}).Compare([]*gate.Fault{&c.now}, every)
		if c.now.Known != c.known || (len(since.New) == 0) != c.known || len(since.Mended) > 0 {
			t.Errorf("%s: got %+v", name, since)
		}
	}
}

func TestAKnownFaultCoversOnlyOne(t *testing.T) {
	if since := gate.NewBaseline("lint", "", []*gate.Fault{{}}).Compare([]*gate.Fault{{}, {}}, every); since.Known != 1 || len(since.New) != 1 {
		t.Errorf("got %+v", since)
	}
}

func TestAnOutageMendsNothing(t *testing.T) {
	known := gate.NewBaseline("whatif", "", []*gate.Fault{{Key: gate.Key{Name: "web", Condition: "down"}}})
	if since := known.Compare([]*gate.Fault{{Key: gate.Key{Name: "web", Condition: gate.Outage}}}, every); len(since.Mended) > 0 {
		t.Errorf("got %+v", since)
	}
}

func TestEveryKeptSampleOpensUnlessItIsCutOff(t *testing.T) {
	paths, _ := filepath.Glob("testdata/version*/*.json")
	if len(paths) < 3 {
		t.Fatalf("the samples are %v", paths)
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		text, command := bytes.TrimSpace(text), strings.TrimSuffix(filepath.Base(path), ".json")
		if b, err := gate.ReadBaseline(bytes.NewReader(text), command); err != nil || len(b.Faults) == 0 {
			t.Fatalf("%s: got %v, %v", path, b, err)
		}
		for length := len(text) - 1; length > 0; length -= 37 {
			if _, err := gate.ReadBaseline(bytes.NewReader(text[:length]), command); err == nil || !strings.Contains(err.Error(), "cut off") {
				t.Fatalf("%s, cut at %d: got %v", path, length, err)
			}
		}
	}
}

func TestAFileThatCannotServeIsRefusedWithTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"\n":                "empty",
		"[]":                "not what lint",
		`{} {}`:             "not what lint",
		`{"scenarios": []}`: "another command",
		`{"baseline": {"version": 2, "command": "lint", "faults": {}}}`:     "version 2",
		`{"baseline": {"version": 1, "command": "lint"}}`:                   "damaged",
		`{"baseline": {"version": 1, "command": "lint", "faults": [null]}}`: "damaged",
		`{"baseline": {"version": 1, "command": "lint", "faults": [1]}}`:    "damaged",
	} {
		if _, err := gate.ReadBaseline(strings.NewReader(text), "lint"); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %q", text, err, cause)
		}
	}
}
