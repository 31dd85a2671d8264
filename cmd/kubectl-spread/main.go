// Command kubectl-spread shows, checks and plans the spread of pods over zones,
// with the exporter's own analysis. It never writes to the cluster.
package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/prometheus/common/version"
	"github.com/spf13/cobra"
	// Clusters behind an OIDC provider need it, as in kubectl.
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/spread-exporter/spread-exporter/cmd/internal/buildinfo"
)

// exitCode ends a command that has already said why.
type exitCode int

const (
	exitFailed  exitCode = 1
	exitUnknown exitCode = 2
)

func (e exitCode) Error() string { return fmt.Sprint("exit code ", int(e)) }

func main() {
	buildinfo.Fill()
	// Reading a dump makes much garbage beside a small heap. At the default of 100, collecting it is a third of the work.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
	}
	root := newRoot()
	// kubectl completes a plugin's arguments by running a program of this name.
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl_complete-") {
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, os.Args[1:]...))
	}
	err := root.Execute()
	var code exitCode
	if err != nil && !errors.As(err, &code) {
		code = exitUnknown
		for line := range strings.SplitSeq("error: "+err.Error(), "\n") {
			notef("%s", line)
		}
	}
	os.Exit(int(code))
}

func newRoot() *cobra.Command {
	source := newSource()
	root := newList(source)
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl spread"}
	root.SilenceErrors, root.SilenceUsage = true, true
	root.Version = version.Print("kubectl-spread")
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	source.addFlags(root)
	root.AddCommand(newLint(source), newReport(source), newNextEviction(source))
	root.AddCommand(newExplain(source), newCheck(source), newWhatif(source), newFix(source), newPlan(source), newDrill(source), &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return write(root.Version + "\n") },
	})
	groupByQuestion(root)
	return root
}

// questions group the commands in the help.
var questions = []struct {
	title    string
	commands []string
}{
	{"What is wrong now?", []string{"explain", "report"}},
	{"Would we survive a zone's loss, a drain or an upgrade?", []string{"whatif", "drill"}},
	{"What mends it?", []string{"fix", "plan"}},
	{"May this change ship?", []string{"lint", "check"}},
}

func groupByQuestion(root *cobra.Command) {
	for _, question := range questions {
		root.AddGroup(&cobra.Group{ID: question.title, Title: question.title})
		for _, cmd := range root.Commands() {
			if slices.Contains(question.commands, cmd.Name()) {
				cmd.GroupID = question.title
			}
		}
	}
}
