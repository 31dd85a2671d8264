package collector

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// WriteText writes the metrics in Prometheus's text format. A registry
// builds, hashes and sorts a message for each series, which at 100,000 series costs
// more than the analysis.
func (c *Collector) WriteText(w io.Writer) error {
	e := cmp.Or(c.spare.Swap(nil), &exposition{})
	defer c.spare.Store(e)
	e.reset(len(c.families))
	c.write(c.State(0), e.add)
	// The buffer keeps the first error until Flush.
	out := bufio.NewWriterSize(w, 64<<10)
	for _, f := range c.families {
		e.write(out, f)
	}
	return out.Flush()
}

// exposition holds samples back, as the format wants each family in one piece. They share the text
// of their labels, so they take far less room than their lines.
type exposition struct {
	// columns are in the order of the families.
	columns []column
	text    []byte
	// workload is the last that a sample was about.
	workload labelText
}

func (e *exposition) reset(families int) {
	*e = exposition{columns: slices.Grow(e.columns[:0], families)[:families], text: e.text[:0]}
	for i, c := range e.columns {
		e.columns[i] = column{samples: c.samples[:0]}
	}
}

// piece is where the text of some labels is, with a comma before each.
type piece struct {
	start, end int32
}

// labelText is a piece with its label values.
type labelText struct {
	values []string
	piece
}

type column struct {
	samples []sample
	// Most families repeat a few zones or states for every workload.
	recent [8]labelText
	next   int
}

type sample struct {
	workload, others piece
	value            float64
}

func (e *exposition) add(f *family, value float64, values []string) {
	c, s := &e.columns[f.number], sample{value: value}
	workload, others := values[:f.workloadLabels], values[f.workloadLabels:]
	if len(workload) > 0 {
		if !slices.Equal(e.workload.values, workload) {
			e.format(&e.workload, f.labels, workload)
		}
		s.workload = e.workload.piece
	}
	known := slices.IndexFunc(c.recent[:], func(recent labelText) bool { return slices.Equal(recent.values, others) })
	if known < 0 {
		known, c.next = c.next, (c.next+1)%len(c.recent)
		e.format(&c.recent[known], f.labels[f.workloadLabels:], others)
	}
	s.others = c.recent[known].piece
	c.samples = append(c.samples, s)
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (e *exposition) format(into *labelText, names, values []string) {
	start := len(e.text)
	for i, value := range values {
		e.text = append(append(append(e.text, ','), names[i]...), '=', '"')
		e.text = append(append(e.text, labelEscapes.Replace(value)...), '"')
	}
	*into = labelText{append(into.values[:0], values...), piece{int32(start), int32(len(e.text))}}
}

func (e *exposition) write(out *bufio.Writer, f *family) {
	samples := e.columns[f.number].samples
	if len(samples) > 0 {
		_, _ = fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", f.Name, f.Help, f.Type)
	}
	line := []byte(f.Name)
	for _, s := range samples {
		line = append(append(line[:len(f.Name)], e.text[s.workload.start:s.workload.end]...), e.text[s.others.start:s.others.end]...)
		if len(f.labels) > 0 {
			line[len(f.Name)] = '{'
			line = append(line, '}')
		}
		line = append(appendValue(append(line, ' '), s.value), '\n')
		_, _ = out.Write(line)
	}
}

// appendValue takes the quick way for whole numbers, which nearly all are.
func appendValue(line []byte, value float64) []byte {
	if whole := int64(value); float64(whole) == value {
		return strconv.AppendInt(line, whole, 10)
	}
	return strconv.AppendFloat(line, value, 'f', -1, 64)
}
