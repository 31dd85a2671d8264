package workloads

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Tolerance is how far above maxSkew a skew may be. It is the value of a flag.
type Tolerance struct {
	Amount int
	// Percent makes Amount a share of the pods that the constraint counts, rounded down.
	Percent bool
}

// Of gives the tolerance in pods.
func (t Tolerance) Of(counted int) int {
	if t.Percent {
		return counted * t.Amount / 100
	}
	return t.Amount
}

func (t Tolerance) String() string {
	if t.Percent {
		return fmt.Sprintf("%d%%", t.Amount)
	}
	return fmt.Sprint(t.Amount)
}

// Type names the value in a command's help.
func (Tolerance) Type() string { return "n|n%" }

// Set reads a number of pods or a percentage.
func (t *Tolerance) Set(text string) (err error) {
	text, t.Percent = strings.CutSuffix(text, "%")
	if t.Amount, err = strconv.Atoi(text); err != nil || t.Amount < 0 || t.Percent && t.Amount > 100 {
		return errors.New("give a whole number of pods such as 3, or a percentage such as 2%")
	}
	return nil
}
