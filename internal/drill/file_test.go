package drill_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spread-exporter/spread-exporter/internal/drill"
)

// The example is from a real drill. Never edit it: users have files like it.
const example = "testdata/record-v1.json"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, path string) (*drill.Record, string) {
	t.Helper()
	content, err := os.ReadFile(path)
	must(t, err)
	record, err := drill.Read(bytes.NewReader(content))
	must(t, err)
	return record, string(content)
}

// holds says whether got has every field of want, with the same value.
func holds(got, want any) bool {
	switch want := want.(type) {
	case map[string]any:
		fields, _ := got.(map[string]any)
		for name, value := range want {
			if field, ok := fields[name]; !ok || !holds(field, value) {
				return false
			}
		}
		return true
	case []any:
		items, _ := got.([]any)
		for i := range want {
			if len(items) != len(want) || !holds(items[i], want[i]) {
				return false
			}
		}
		return true
	}
	return got == want
}

func TestVersion1IsReadWithoutLoss(t *testing.T) {
	record, stored := load(t, example)
	again, err := json.Marshal(record)
	must(t, err)
	var got, want any
	must(t, json.Unmarshal(again, &got))
	must(t, json.Unmarshal([]byte(stored), &want))
	if !holds(got, want) {
		t.Errorf("the record lost or changed a field:\n%s", again)
	}
}

func TestWhatIsNoUsableRecordIsRefused(t *testing.T) {
	_, stored := load(t, example)
	for content, want := range map[string]string{
		`{"kind": "SpreadDrill", "formatVersion": 2, "passes": "changed"}`: "format version 2, and this kubectl-spread reads up to version 1",
		`{"kind": "SpreadDrill"}`:                                             "not a drill's record",
		`{"kind": "List", "formatVersion": 1}`:                                "not a drill's record",
		`{"kind": "SpreadDrill", "formatVersion": 1}`:                         "damaged",
		`{"kind": "SpreadDrill", "formatVersion": 1, "outcome": "converged"}`: "damaged",
		stored[:len(stored)/2]:                                                "cut off",
		"":                                                                    "cut off",
	} {
		if _, err := drill.Read(strings.NewReader(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", content, err, want)
		}
	}
}

func TestSavingNeverReplacesAnotherFile(t *testing.T) {
	record, _ := load(t, example)
	folder := t.TempDir()
	path := filepath.Join(folder, "drill.json")
	file, err := drill.Create(path, record)
	must(t, err)
	record.PeakPending = 1234
	must(t, file.Save(record))
	saved, _ := load(t, path)
	equal(t, "the saved record", saved, record)
	entries, err := os.ReadDir(folder)
	must(t, err)
	equal(t, "files", len(entries), 1)

	must(t, os.WriteFile(path, []byte("mine"), 0o600))
	_, err = drill.Create(path, record)
	equal(t, "Create and Save fail", []bool{err != nil, file.Save(record) != nil}, []bool{true, true})
	content, err := os.ReadFile(path)
	must(t, err)
	equal(t, "the other file", string(content), "mine")
}

func TestCompare(t *testing.T) {
	converged := func(seconds float64) *drill.Record {
		return &drill.Record{Outcome: drill.Converged, SecondsToConverge: &seconds}
	}
	gaveUp := func(seconds int) *drill.Record {
		restored := time.Unix(1e9, 0)
		return &drill.Record{Outcome: drill.TimedOut, RestoredAt: restored, EndedAt: restored.Add(time.Duration(seconds) * time.Second)}
	}
	for i, c := range []struct {
		old, now *drill.Record
		want     string
	}{
		{converged(600), converged(700), "slower"},
		{converged(600), converged(650), "same"},
		{converged(10), converged(14), "same"},
		{converged(600), converged(500), "faster"},
		{converged(600), gaveUp(900), "slower"},
		{converged(600), gaveUp(100), "unknown"},
		{gaveUp(900), converged(600), "faster"},
		{gaveUp(100), converged(600), "unknown"},
		{converged(600), &drill.Record{Outcome: drill.Interrupted}, "unknown"},
	} {
		if got := c.now.Compare(c.old).Convergence; got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}
