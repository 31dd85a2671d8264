package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

// output is the value of -o.
type output struct {
	format  string
	formats []string
	// next is the command that the text ends with, if any.
	next string
}

func addOutput(cmd *cobra.Command, formats ...string) *output {
	o := &output{formats: append(formats, "json", "yaml")}
	cmd.Flags().VarP(o, "output", "o", "Output format: "+strings.Join(o.formats, ", "))
	complete(cmd, "output", func() []string { return o.formats })
	return o
}

func (o *output) String() string { return o.format }
func (o *output) Type() string   { return "format" }

func (o *output) Set(format string) error {
	if !slices.Contains(o.formats, format) {
		return fmt.Errorf("choose from %s", strings.Join(o.formats, ", "))
	}
	o.format = format
	return nil
}

func (o *output) forScripts() bool {
	return o.format == "json" || o.format == "yaml"
}

// print writes the value for a script, or its text for a person.
func (o *output) print(value any, text func(report.Style) string) error {
	switch o.format {
	case "json":
		return writeEncoded(terminal.JSON(value))
	case "yaml":
		return writeEncoded(terminal.YAML(value))
	}
	color := term.IsTerminal(int(os.Stdout.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	err := write(text(report.Style{Color: color, Wide: o.format == "wide"}))
	// It names the source, so it stays out of the answer, which is the same from any.
	if err == nil && o.next != "" {
		fmt.Fprintln(os.Stderr)
		notef("Next: %s", o.next)
	}
	return err
}

func writeEncoded(text string, err error) error {
	if err != nil {
		return err
	}
	return write(text)
}

func write(text string) error {
	_, err := os.Stdout.WriteString(text)
	return err
}

// notef writes one line of progress or warning.
func notef(format string, args ...any) {
	fmt.Fprintln(os.Stderr, terminal.Safe(fmt.Sprintf(format, args...)))
}

// warnings is a log handler that writes as kubectl does.
type warnings struct {
	// divert, if set, takes each warning in place of standard error.
	divert func(string)
}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, record slog.Record) error {
	line := record.Message
	for attr := range record.Attrs {
		line += ": " + attr.Value.String()
	}
	if w.divert != nil {
		w.divert(line)
	} else {
		notef("Warning: %s", line)
	}
	return nil
}
