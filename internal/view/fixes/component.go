package fixes

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spread-exporter/spread-exporter/internal/fix"
	"github.com/spread-exporter/spread-exporter/internal/terminal"
)

const kustomization = "kustomization.yaml"

// stamp begins each file. Its checksum, of the rest, tells a file that was written here from one that someone has edited.
func stamp(content string) string {
	return fmt.Sprintf("# Written by kubectl spread fix, which replaces it unless it was edited. %.8x\n", sha256.Sum256([]byte(content)))
}

type component struct {
	APIVersion string  `json:"apiVersion"`
	Kind       string  `json:"kind"`
	Patches    []patch `json:"patches"`
}

type patch struct {
	Path   string `json:"path"`
	Target target `json:"target"`
}

// target's fields are regular expressions.
type target struct {
	Group     string `json:"group"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// patched leaves out what Helm owns, since its next upgrade would undo a patch.
func (r *Report) patched() []Change {
	return slices.DeleteFunc(slices.Clone(r.Changes), func(c Change) bool { return c.Release != "" })
}

// A dump can hold names that no cluster would.
var notInFileName = regexp.MustCompile(`[^a-z0-9.-]`)

func fileName(object fix.ObjectPatch, taken map[string]string) string {
	const longest = 200
	parts := []string{object.Namespace, strings.ToLower(object.Kind), object.Name}
	for i := range parts {
		parts[i] = strings.Trim(notInFileName.ReplaceAllString(parts[i], "-"), ".-")
	}
	base := strings.Join(parts, "_")
	base = base[:min(len(base), longest)]
	name := base + ".yaml"
	for i := 2; taken[name] != ""; i++ {
		name = fmt.Sprintf("%s_%d.yaml", base, i)
	}
	return name
}

// files are those of the Component, by name.
func (r *Report) files() (map[string]string, error) {
	files, list := map[string]string{}, component{"kustomize.config.k8s.io/v1alpha1", "Component", []patch{}}
	for _, c := range r.patched() {
		object, name := c.object, fileName(c.object, files)
		operations, err := terminal.YAML(object.Operations)
		if err != nil {
			return nil, err
		}
		comment := terminal.Page{}
		comment.Prose("", fmt.Sprintf("Mends %s, %s. %s", strings.Join(c.Mends, " and "), c.Safety, c.Sentence))
		for line := range strings.Lines(comment.String()) {
			files[name] += "# " + line
		}
		files[name] += operations
		list.Patches = append(list.Patches, patch{name, target{
			object.GroupVersionKind().Group, object.Kind, regexp.QuoteMeta(object.Namespace), regexp.QuoteMeta(object.Name),
		}})
	}
	var err error
	files[kustomization], err = terminal.YAML(list)
	return files, err
}

// CheckFolder fails unless the folder is absent, is empty, or holds only files that WriteComponent wrote. It lists those.
func CheckFolder(folder string) (written []string, err error) {
	entries, err := os.ReadDir(folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		var text []byte
		if entry.Type().IsRegular() {
			if text, err = os.ReadFile(filepath.Join(folder, entry.Name())); err != nil {
				return nil, err
			}
		}
		// Git may have changed the endings of lines.
		first, content, _ := strings.Cut(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
		if first+"\n" != stamp(content) {
			return nil, fmt.Errorf("%s holds %s, which this command did not write or someone has edited; name a new or empty folder", folder, entry.Name())
		}
		written = append(written, entry.Name())
	}
	return written, nil
}

// WriteComponent writes the patches as a kustomize Component, in place of one that it wrote before.
func (r *Report) WriteComponent(folder string) error {
	files, err := r.files()
	if err != nil {
		return err
	}
	earlier, err := CheckFolder(folder)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(stamp(content)+content), 0o666); err != nil {
			return err
		}
	}
	for _, name := range earlier {
		if files[name] == "" {
			if err := os.Remove(filepath.Join(folder, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
