package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

func (r *release) writeArchives() error {
	for _, platform := range r.platforms {
		binaries, err := r.build(platform, "spread-exporter", "kubectl-spread")
		if err != nil {
			return err
		}
		files := fstest.MapFS{}
		// The manual's commands read the examples.
		err = errors.Join(r.add(files, binaries, 0o755, "*"), r.add(files, ".", 0o644, "README.md", "CHANGELOG.md", "docs/*.md", "docs/*.png", "examples/*"))
		if err != nil {
			return err
		}
		if err := writeArchive(r.archivePath(platform), files); err != nil {
			return err
		}
	}
	return errors.Join(r.writeKrewManifest(), r.writeMonitoring(), r.writeChart())
}

func (r *release) archivePath(platform v1.Platform) string {
	extension := ".tar.gz"
	if platform.OS == "windows" {
		extension = ".zip"
	}
	return r.path(platform.OS + "_" + platform.Architecture + extension)
}

// writeMonitoring packs the rules and dashboards for those who do not use Helm.
func (r *release) writeMonitoring() error {
	files := fstest.MapFS{}
	err := r.add(files, ".", 0o644, "rules/*.yaml", "dashboards/*.json", "docs/alerts.md", "deploy/prometheus/*", "deploy/alertmanager/*")
	if err != nil {
		return err
	}
	return writeArchive(r.path("monitoring.tar.gz"), files)
}

func (r *release) writeChart() error {
	helm, err := tools.Path(context.Background(), "helm")
	if err != nil {
		return err
	}
	_, err = output(exec.Command(helm, "package", chartDir, "--version", r.version, "--app-version", r.version, "--destination", r.out))
	return err
}

// add copies the files under dir that match the patterns, without their owners and times.
func (r *release) add(files fstest.MapFS, dir string, mode fs.FileMode, patterns ...string) error {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(dir), pattern)
		if err != nil {
			return err
		}
		if len(names) == 0 {
			return fmt.Errorf("no file matches %s", filepath.Join(dir, pattern))
		}
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(dir, name))
			if err != nil {
				return err
			}
			files[name] = &fstest.MapFile{Data: content, Mode: mode, ModTime: r.date}
			for parent := filepath.Dir(name); parent != "."; parent = filepath.Dir(parent) {
				files[filepath.ToSlash(parent)] = &fstest.MapFile{Mode: fs.ModeDir | 0o755, ModTime: r.date}
			}
		}
	}
	return nil
}

func tarball(files fs.FS) ([]byte, error) {
	var out bytes.Buffer
	archive := tar.NewWriter(&out)
	err := errors.Join(archive.AddFS(files), archive.Close())
	return out.Bytes(), err
}

// writeArchive chooses the format by the path's extension.
func writeArchive(path string, files fs.FS) error {
	var out bytes.Buffer
	if strings.HasSuffix(path, ".zip") {
		archive := zip.NewWriter(&out)
		if err := errors.Join(archive.AddFS(files), archive.Close()); err != nil {
			return err
		}
		return os.WriteFile(path, out.Bytes(), 0o644)
	}
	content, err := tarball(files)
	if err != nil {
		return err
	}
	if !strings.HasSuffix(path, ".gz") {
		return os.WriteFile(path, content, 0o644)
	}
	compressor := gzip.NewWriter(&out)
	_, err = compressor.Write(content)
	if err := errors.Join(err, compressor.Close()); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}
