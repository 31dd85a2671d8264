package main

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"testing/fstest"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	imagetar "github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
)

// writeImage writes an OCI layout, as a tar file, with one image for each Linux platform.
func (r *release) writeImage() error {
	var images []mutate.IndexAddendum
	for _, platform := range r.platforms {
		if platform.OS != "linux" {
			continue
		}
		image, err := r.image(platform)
		if err != nil {
			return err
		}
		images = append(images, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	if len(images) == 0 {
		return errors.New("an image needs a linux platform")
	}
	dir := filepath.Join(r.scratch, "layout")
	folder, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	tag := layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": r.version})
	if err := folder.AppendIndex(mutate.AppendManifests(empty.Index, images...), tag); err != nil {
		return err
	}
	files := fstest.MapFS{}
	if err := r.add(files, dir, 0o644, "oci-layout", "index.json", "blobs/*/*"); err != nil {
		return err
	}
	return writeArchive(r.path("image.oci.tar"), files)
}

// image holds the exporter and nothing else, as deploy/Dockerfile does. In a pod, the
// API server's certificate comes with the ServiceAccount, so no others are needed.
func (r *release) image(platform v1.Platform) (v1.Image, error) {
	binaries, err := r.build(platform, "spread-exporter")
	if err != nil {
		return nil, err
	}
	files := fstest.MapFS{}
	if err := r.add(files, binaries, 0o755, "spread-exporter"); err != nil {
		return nil, err
	}
	content, err := tarball(files)
	if err != nil {
		return nil, err
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	layer, err := imagetar.LayerFromOpener(open, imagetar.WithMediaType(types.OCILayer))
	if err != nil {
		return nil, err
	}
	base := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
	base, err = mutate.ConfigFile(base, &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, Created: v1.Time{Time: r.date},
		RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint:   []string{"/spread-exporter"},
			User:         "65532:65532",
			ExposedPorts: map[string]struct{}{"19737/tcp": {}},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "spread-exporter",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.revision": r.revision,
			},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(base, layer)
}
