package objectfile

import (
	"bytes"
	"fmt"
	"regexp"

	yamltree "go.yaml.in/yaml/v3"
)

const maxExpansion = 2 * MaxObjectSize

var errExpansion = fmt.Errorf("its aliases expand past the limit of %d MiB", maxExpansion>>20)

// anchorName is what the parser takes after an ampersand. Shell commands are full of other ampersands.
var anchorName = regexp.MustCompile(`&[\w-]`)

// expandsTooFar measures YAML with its aliases written out, without writing them
// out. The parser limits only their number, so a few to one long string get past it.
func expandsTooFar(text []byte) bool {
	var root yamltree.Node
	// kubectl writes no aliases, and syntax errors are left for the real parse to report.
	if !bytes.ContainsRune(text, '*') || !anchorName.Match(text) || yamltree.Unmarshal(text, &root) != nil {
		return false
	}
	return expansion(&root, map[*yamltree.Node]int{}) > maxExpansion
}

func expansion(node *yamltree.Node, anchored map[*yamltree.Node]int) int {
	if node.Kind == yamltree.AliasNode {
		if size, closed := anchored[node.Alias]; closed {
			return size
		}
		// The alias is inside its own anchor.
		return maxExpansion + 1
	}
	size := 1 + len(node.Value)
	for _, child := range node.Content {
		size = min(size+expansion(child, anchored), maxExpansion+1)
	}
	if node.Anchor != "" {
		anchored[node] = size
	}
	return size
}
