package gate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spread-exporter/spread-exporter/internal/model"
)

// version rises only when a reader of the last one would misjudge a file.
const version = 1

// Baseline is every fault that a command found, whatever it was asked to fail on.
type Baseline struct {
	Version int    `json:"version"`
	Command string `json:"command"`
	// Flags are those of its flags that change what a fault means.
	Flags  string   `json:"flags,omitempty"`
	Faults []*Fault `json:"faults"`
}

// NewBaseline sorts the faults, so that a file changes only where they do.
func NewBaseline(command, flags string, faults []*Fault) *Baseline {
	b := &Baseline{Version: version, Command: command, Flags: flags, Faults: make([]*Fault, len(faults))}
	for i, f := range faults {
		b.Faults[i] = new(*f)
		b.Faults[i].Worse = false
	}
	slices.SortStableFunc(b.Faults, func(a, b *Fault) int { return a.compare(b.Key) })
	return b
}

// ReadBaseline takes what the command printed under -o json.
func ReadBaseline(printed io.Reader, command string) (*Baseline, error) {
	// PowerShell's > writes UTF-16.
	text, err := io.ReadAll(transform.NewReader(printed, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	if err != nil {
		return nil, err
	}
	// A later format may have any shape, so the version is read first.
	var head struct {
		Baseline *struct {
			Version int    `json:"version"`
			Command string `json:"command"`
		} `json:"baseline"`
	}
	err = json.Unmarshal(text, &head)
	switch made := head.Baseline; {
	case len(bytes.TrimSpace(text)) == 0:
		return nil, errors.New("it is empty; a shell empties the file after > before the command starts")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errors.New("it is cut off: the JSON ends too soon")
	case err != nil:
		return nil, fmt.Errorf("it is not what %s -o json prints: %w", command, err)
	case made == nil || made.Version < 1:
		return nil, fmt.Errorf("it is from another command than %s, or from a release that had no baselines", command)
	case made.Command != command:
		return nil, fmt.Errorf("it is from the command %q, and not from %s", made.Command, command)
	case made.Version > version:
		return nil, fmt.Errorf("its format is version %d, and this release reads up to %d", made.Version, version)
	}
	var whole Report
	if err := json.Unmarshal(text, &whole); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	if faults := whole.Baseline.Faults; faults == nil || slices.ContainsFunc(faults, func(f *Fault) bool { return f == nil || f.Condition == "" }) {
		return nil, errors.New("it is damaged: baseline.faults must list faults, each with a condition")
	}
	return whole.Baseline, nil
}

// Suits refuses a run whose faults mean something else, which the baseline's would cover by chance.
func (b *Baseline) Suits(flags string) error {
	if b == nil || b.Flags == flags {
		return nil
	}
	return fmt.Errorf("it is from %q, and this run is %q", strings.TrimSpace(b.Command+" "+b.Flags), strings.TrimSpace(b.Command+" "+flags))
}

// Report is the part of a command's JSON that all gates share.
type Report struct {
	// Baseline is for a later run to read.
	Baseline *Baseline `json:"baseline,omitempty"`
	// Since is there when this run was given one.
	Since *Comparison `json:"sinceBaseline,omitempty"`
}

// Comparison sets the faults that a gate was asked about beside those of a baseline.
type Comparison struct {
	// New has those that are worse too.
	New    []*Fault `json:"new"`
	Known  int      `json:"known"`
	Mended []*Fault `json:"mended"`
}

// Compare marks each fault that is asked about as Known or Worse, where it is. Only one that
// is asked about can be mended. With no baseline nothing is known, and the result is nil.
func (b *Baseline) Compare(faults []*Fault, asked func(*Fault) bool) *Comparison {
	if b == nil {
		return nil
	}
	// Each earlier fault covers only one.
	unused := map[Key][]*Fault{}
	for _, f := range b.Faults {
		unused[f.Key] = append(unused[f.Key], f)
	}
	c := &Comparison{New: []*Fault{}, Mended: []*Fault{}}
	// A new outage, or missing evidence, hides the faults that a workload had, and mends none.
	// Nor is a fault mended that has only moved, as to another zone.
	hidden, present, moved := map[model.Workload]bool{}, map[Key]bool{}, map[Key]bool{}
	for _, f := range faults {
		if present[f.Key] = true; !asked(f) {
			continue
		}
		earlier := unused[f.Key]
		if i := slices.IndexFunc(earlier, func(was *Fault) bool { return was.covers(f) }); i >= 0 {
			earlier[i] = earlier[0]
			f.Known, unused[f.Key] = true, earlier[1:]
			c.Known++
			continue
		}
		f.Worse, c.New = len(earlier) > 0 && !f.LacksEvidence, append(c.New, f)
		hidden[f.Workload()] = hidden[f.Workload()] || f.Condition == Outage || f.LacksEvidence
		moved[KeyOf(f.Workload(), f.Condition)] = true
	}
	for _, f := range b.Faults {
		if asked(f) && !present[f.Key] && !hidden[f.Workload()] && !moved[KeyOf(f.Workload(), f.Condition)] {
			c.Mended = append(c.Mended, f)
		}
	}
	return c
}

// LacksEvidence takes back what seemed mended, as it may only have gone unseen.
func (c *Comparison) LacksEvidence() {
	if c != nil {
		c.Mended = []*Fault{}
	}
}
