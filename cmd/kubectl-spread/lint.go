package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spread-exporter/spread-exporter/internal/forecast"
	"github.com/spread-exporter/spread-exporter/internal/lint"
	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
	"github.com/spread-exporter/spread-exporter/internal/view/lintreport"
	"github.com/spread-exporter/spread-exporter/internal/view/report"
)

type lintRun struct {
	*source
	out             *output
	against, failOn []string
	againstCluster  bool
	stdinName       string
	baseline        *baselineFlag
	pools           forecast.Options
	scaleUp         bool
}

func newLint(source *source) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lint -f FILE...",
		Short: "Judge manifests before they are deployed",
		Long: `Judges Deployments, StatefulSets and Argo Rollouts, with their PDBs and HPAs, before they have pods.
Here -f names manifests, and no cluster is needed. Against a cluster it also says where the pods would
land, whether the rollout can finish, and what the loss of a zone would then do, to them and their neighbours.
Exits 1 for an error or what --fail-on names, and 2 if it cannot tell or finds no workload.`,
		Example: `  helm template shop ./chart | kubectl spread lint -f -
  kubectl spread lint -f deploy/ -o sarif
  kubectl spread lint -f web.yaml --against cluster.yaml --fail-on down`,
	}
	run, flags := &lintRun{source: source, out: addOutput(cmd, "text", "sarif"), baseline: addBaseline(cmd)}, cmd.Flags()
	flags.StringArrayVar(&run.against, "against", nil, "Place the pods on the nodes of this dump; may be repeated")
	flags.BoolVar(&run.againstCluster, "against-cluster", false, "Place the pods on the nodes of the current cluster")
	flags.StringSliceVar(&run.failOn, "fail-on", nil, "Rules whose advice fails too, whatif's conditions against a cluster, or all")
	flags.StringVar(&run.stdinName, "stdin-name", objectfile.Stdin, "The file to name in problems of standard input")
	addPoolFlags(cmd, &run.pools)
	addScaleUp(cmd, &run.scaleUp)
	complete(cmd, "fail-on", lint.FailOnWords)
	// After -f *.yaml, a shell leaves all but the first file as arguments.
	cmd.RunE = func(cmd *cobra.Command, more []string) error {
		files := slices.Concat(source.files, more)
		run.out.next = run.next(files)
		return run.lint(cmd.Context(), files)
	}
	return cmd
}

// next tries the manifests on a cluster and, once they have been, checks where their pods landed.
func (r *lintRun) next(files []string) string {
	if len(r.against) > 0 || r.againstCluster {
		return "kubectl spread check --wait  # in their namespace, after the deploy"
	}
	command := "kubectl spread lint"
	for _, file := range files {
		command += " -f " + terminal.Word(file)
	}
	return command + " --against-cluster"
}

func (r *lintRun) lint(ctx context.Context, files []string) (err error) {
	switch {
	case len(files) == 0:
		return errors.New("name the manifests, as in: kubectl spread lint -f web.yaml; - is standard input")
	case len(r.against) > 0 && r.againstCluster:
		return errors.New("choose one of --against and --against-cluster")
	case slices.Contains(files, objectfile.Stdin) && slices.Contains(r.against, objectfile.Stdin):
		return errors.New("standard input can hold the manifests or the dump, but not both")
	case r.selector != "":
		return errors.New("lint judges every workload that it is given, and takes no -l")
	}
	options := lint.Options{Baseline: r.baseline.known, Record: r.out.forScripts(), Pools: r.pools, ScaleUp: r.scaleUp}
	if options.FailOn, err = lint.FailOn(tidy(r.failOn), len(r.against) > 0 || r.againstCluster); err != nil {
		return fmt.Errorf("--fail-on: %w", err)
	}
	if options.Analysis, err = checked(r.analysis, r.poolZones); err != nil {
		return err
	}
	manifests, err := lint.Read(files, os.Stdin, r.namespace())
	if err != nil {
		return err
	}
	manifests.NameStdin(r.stdinName)
	if options.Cluster, err = r.cluster(ctx); err != nil {
		return err
	}
	if options.Cluster != nil {
		if err := checkPools(options.Cluster.Nodes, r.pools); err != nil {
			return err
		}
	}
	// The rules that need no cluster mean the same with one.
	if err := r.baseline.known.Suits(options.Flags()); err != nil && options.Flags() != "" && r.baseline.known.Flags != "" {
		return r.baseline.refuse(err)
	}
	result, err := lint.Judge(manifests, options)
	if err != nil {
		return err
	}

	if r.out.format == "sarif" {
		err = writeEncoded(terminal.JSON(lintreport.NewSARIF(result)))
	} else {
		err = r.out.print(result, func(style report.Style) string { return lintreport.Text(result, style.Color) })
	}
	if err == nil && result.Failed {
		return exitFailed
	}
	if err == nil && len(result.Doubts) > 0 {
		if r.out.format == "sarif" {
			notef("Could not tell. %s", strings.Join(result.Doubts, " "))
		}
		return exitUnknown
	}
	return err
}

// namespace is where kubectl apply would put an object that names none, if that is known.
func (r *lintRun) namespace() string {
	if r.againstCluster {
		// Reading the cluster reports a kubeconfig that cannot be loaded.
		namespace, _, _ := r.kube.ToRawKubeConfigLoader().Namespace()
		return namespace
	}
	return *r.kube.Namespace
}

// cluster is nil when there is none to try the manifests on. The pods of every namespace take room.
func (r *lintRun) cluster(ctx context.Context) (*model.Snapshot, error) {
	if len(r.against) == 0 && !r.againstCluster {
		return nil, nil
	}
	whole := r.readingFrom(r.against)
	whole.allNamespaces = true
	v, err := whole.open(ctx, nil, reading{})
	if err != nil {
		return nil, err
	}
	if err := v.checkWatches(); err != nil {
		return nil, err
	}
	return v.data.Snapshot(), nil
}
