// Package tools builds the pinned programs that the tests run. A program's
// name goes in; the path of a binary comes out.
//
// Their dependencies conflict, so each is pinned by a small module in a folder
// here. Binaries are kept in the user's cache, where a second clone finds them.
package tools

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
)

// BinDirVariable names a folder whose programs are used in place of the pinned
// ones, such as another release of Kubernetes.
const BinDirVariable = "LAB_BIN"

type program struct {
	module, pkg, tags, ldflags string
}

// Without a version the control plane refuses to start.
const kubernetesVersion = "-X k8s.io/component-base/version.gitVersion=v1.37.2" +
	" -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=37"

func kubernetes(name string) program {
	return program{module: "kubernetes", pkg: "k8s.io/kubernetes/cmd/" + name, ldflags: kubernetesVersion}
}

func prometheus(name string) program {
	return program{module: "prometheus", pkg: "github.com/prometheus/prometheus/cmd/" + name, tags: "remove_all_sd"}
}

func victoriaMetrics(name string) program {
	return program{module: "victoriametrics", pkg: "github.com/VictoriaMetrics/VictoriaMetrics/app/" + name}
}

var programs = map[string]program{
	"kube-apiserver":          kubernetes("kube-apiserver"),
	"kube-scheduler":          kubernetes("kube-scheduler"),
	"kube-controller-manager": kubernetes("kube-controller-manager"),
	"kubectl":                 kubernetes("kubectl"),
	"prometheus":              prometheus("prometheus"),
	"promtool":                prometheus("promtool"),
	"victoria-metrics":        victoriaMetrics("victoria-metrics"),
	"vmalert":                 victoriaMetrics("vmalert"),
	"vmalert-tool":            victoriaMetrics("vmalert-tool"),
	"etcd":                    {module: "etcd", pkg: "go.etcd.io/etcd/server/v3"},
	"kwok":                    {module: "kwok", pkg: "sigs.k8s.io/kwok/cmd/kwok"},
	"karpenter":               {module: "karpenter", pkg: "."},
	"descheduler":             {module: "descheduler", pkg: "sigs.k8s.io/descheduler/cmd/descheduler"},
	"alertmanager":            {module: "alertmanager", pkg: "github.com/prometheus/alertmanager/cmd/alertmanager"},
	"amtool":                  {module: "alertmanager", pkg: "github.com/prometheus/alertmanager/cmd/amtool"},
	"kube-state-metrics":      {module: "kube-state-metrics", pkg: "k8s.io/kube-state-metrics/v2"},
	"helm":                    {module: "helm", pkg: "helm.sh/helm/v4/cmd/helm"},
	"golangci-lint":           {module: "golangci-lint", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint"},
}

// Names lists the programs that Path can build.
func Names() []string {
	return slices.Sorted(maps.Keys(programs))
}

// Root is the top of the checkout.
func Root() string { return root }

var root = findRoot()

func findRoot() string {
	if _, file, _, _ := runtime.Caller(0); filepath.IsAbs(file) {
		return filepath.Join(filepath.Dir(file), "..", "..")
	}
	// -trimpath hides this file's place, but tests and make start within the checkout.
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "tools", "tools.go")); err == nil {
			return dir
		}
	}
	panic("a test program that is built with -trimpath must start within the checkout")
}

// ModuleDir is the folder of the module that pins a program.
func ModuleDir(name string) string {
	return filepath.Join(Root(), "test", "tools", programs[name].module)
}

// Path returns the program's binary, building it first if the cache lacks it.
func Path(ctx context.Context, name string) (string, error) {
	p, ok := programs[name]
	if !ok {
		return "", fmt.Errorf("no pinned tool is called %q; there are %v", name, Names())
	}
	if dir := os.Getenv(BinDirVariable); dir != "" {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return filepath.Abs(path)
		}
	}
	pins, err := os.ReadFile(filepath.Join(ModuleDir(name), "go.mod"))
	if err != nil {
		return "", err
	}
	if p.pkg == "." {
		source, err := os.ReadFile(filepath.Join(ModuleDir(name), "main.go"))
		if err != nil {
			return "", err
		}
		pins = append(pins, source...)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(fmt.Append(pins, p))
	path := filepath.Join(cache, "spread-exporter", "tools", fmt.Sprintf("%s-%x", name, digest[:6]), name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, p.build(ctx, name, path)
}

func (p program) build(ctx context.Context, name, path string) error {
	fmt.Fprintf(os.Stderr, "building %s; this takes minutes, once\n", name)
	// The rename keeps an interrupted or concurrent build from leaving half a binary.
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	// With no compiler flags of its own, a tool reuses each package that it pins at the project's version.
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-tags", p.tags,
		"-ldflags", "-s -w "+p.ldflags, "-o", partial, p.pkg)
	cmd.Dir = ModuleDir(name)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building %s: %w", name, err)
	}
	return os.Rename(partial, path)
}
