package lab

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Samples is a scrape, or a part of one.
type Samples []*model.Sample

// ParseSamples reads the text exposition format.
func ParseSamples(t T, exposition string) Samples {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(exposition))
	Must(t, err)
	samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, slices.Collect(maps.Values(families))...)
	Must(t, err)
	return Samples(samples)
}

// Select keeps the samples of one metric that have the labels, given as name, value, name, value.
func (s Samples) Select(metric string, labels ...string) Samples {
	return s.Where(model.MetricNameLabel, metric).Where(labels...)
}

// Where keeps the samples that have the labels, given as name, value, name, value.
func (s Samples) Where(labels ...string) Samples {
	return slices.DeleteFunc(slices.Clone(s), func(sample *model.Sample) bool {
		for pair := range slices.Chunk(labels, 2) {
			if string(sample.Metric[model.LabelName(pair[0])]) != pair[1] {
				return true
			}
		}
		return false
	})
}

// Sum adds the samples up. It is 0 for none, so use Is to tell absent from zero.
func (s Samples) Sum() float64 {
	var sum float64
	for _, sample := range s {
		sum += float64(sample.Value)
	}
	return sum
}

// By sums whole-numbered samples by a label. Explicit zeros are kept.
func (s Samples) By(label string) map[string]int {
	sums := map[string]int{}
	for _, sample := range s {
		sums[string(sample.Metric[model.LabelName(label)])] += int(sample.Value)
	}
	return sums
}

// NonZero drops the samples that read 0.
func (s Samples) NonZero() Samples {
	return slices.DeleteFunc(slices.Clone(s), func(sample *model.Sample) bool { return sample.Value == 0 })
}

// Is returns an error unless there is exactly one sample and it has the value.
func (s Samples) Is(want float64) error {
	if len(s) != 1 || float64(s[0].Value) != want {
		return fmt.Errorf("want one sample of %v, got %d:\n%s", want, len(s), s)
	}
	return nil
}

// String gives one sorted line to each sample, so that two scrapes can be compared.
func (s Samples) String() string {
	lines := make([]string, len(s))
	for i, sample := range s {
		lines[i] = fmt.Sprintf("%s %s", sample.Metric, sample.Value)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}
