// Package dump reads a cluster that was saved by kubectl or a support tool. Files,
// folders or archives of JSON or YAML go in; a model.Snapshot comes out.
package dump

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/model"
	"github.com/spread-exporter/spread-exporter/internal/source/objectfile"
)

// Command makes a whole dump.
const Command = "kubectl get nodes,namespaces,pods,replicasets,replicationcontrollers,deployments,statefulsets,jobs,pdb,pv,hpa," +
	"services,pvc,csinodes,controllerrevisions,priorityclasses,runtimeclasses,resourcequotas,limitranges," +
	"mutatingwebhookconfigurations,validatingwebhookconfigurations -A -o yaml"

// NodePoolsCommand adds Karpenter's pools, in a second file.
const NodePoolsCommand = "kubectl get nodepools.karpenter.sh -o yaml"

// Options choose what to keep.
type Options struct {
	Scope model.Scope
	// Detail keeps what explanations and plans need; see model.Converter.
	Detail bool
	// Progress, if set, is told now and then how many bytes have been read, after unpacking.
	Progress func(bytes int64)
}

// Dump is a saved cluster.
type Dump struct {
	*model.Store
	// Warnings name what the dump seems to lack, and the figures that suffer.
	Warnings []string

	scope model.Scope
	gaps  []model.Gap
}

// Snapshot copies the cluster, with what the dump lacks.
func (d *Dump) Snapshot() *model.Snapshot {
	snapshot := d.Store.Snapshot()
	snapshot.Scope, snapshot.Gaps = d.scope, d.gaps
	return snapshot
}

// Watches is empty, as a dump is not live.
func (*Dump) Watches() []model.Watch {
	return nil
}

// Open reads the file, folder or archive at path, or stdin if the path is "-". Its errors end with Command.
func Open(path string, stdin io.Reader, options Options) (*Dump, error) {
	return OpenAll([]string{path}, stdin, options)
}

// OpenAll merges several paths into one cluster. Of an object that is given twice, the last counts.
func OpenAll(paths []string, stdin io.Reader, options Options) (*Dump, error) {
	l := newLoader(options)
	skip := func(file *objectfile.Error) { l.skipped = append(l.skipped, file) }
	err := objectfile.Read(paths, objectfile.Options{Stdin: stdin, Progress: options.Progress, Skipped: skip}, l.add)
	var inFile *objectfile.Error
	if errors.As(err, &inFile) {
		paths, err = []string{inFile.File}, inFile.Err
	}
	if err == nil {
		err = l.checkWhole()
	}
	if err == nil {
		return l.finish(), nil
	}
	var names []string
	for _, path := range paths {
		names = append(names, objectfile.DisplayName(path))
	}
	return nil, fmt.Errorf("cannot read a cluster from %s: %w\nMake a dump with: %s > cluster.yaml",
		strings.Join(names, ", "), err, Command)
}
