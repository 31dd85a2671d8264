package report

import "github.com/spread-exporter/spread-exporter/internal/terminal"

// Style says how to write for a person.
type Style struct {
	Color bool
	// Wide adds the columns that kubectl's -o wide would.
	Wide bool
}

// Safe spells out the characters that a terminal would act on, line breaks included.
func Safe(text string) string {
	return terminal.Safe(text)
}

// JSON encodes a value so that it reads back whole and is safe to show in a terminal.
func JSON(value any) (string, error) {
	return terminal.JSON(value)
}

// YAML is as JSON, with the same field names.
func YAML(value any) (string, error) {
	return terminal.YAML(value)
}
