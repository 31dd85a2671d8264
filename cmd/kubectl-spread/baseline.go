package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/gate"
)

// baselineFlag is the value of --baseline.
type baselineFlag struct {
	command, path string
	// known is nil if the flag was not given.
	known *gate.Baseline
}

func addBaseline(cmd *cobra.Command) *baselineFlag {
	b := &baselineFlag{command: cmd.Name()}
	cmd.Flags().StringVar(&b.path, "baseline", "", "An earlier -o json of this command; only what is new or worse since then fails")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("baseline") {
			return nil
		}
		file, err := os.Open(b.path)
		if err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
		defer file.Close()
		b.known, err = gate.ReadBaseline(file, b.command)
		return b.refuse(err)
	}
	return b
}

func (b *baselineFlag) refuse(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("--baseline: cannot use %s, because %w\nMake it again with this command, and -o json in place of --baseline", b.path, cause)
}
