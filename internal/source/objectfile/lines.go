package objectfile

import (
	"strconv"

	yamltree "go.yaml.in/yaml/v3"
)

// position finds lines only when asked, since few objects are ever pointed at.
type position struct {
	// line is where the object starts.
	line int
	// tree is the object as it stood in YAML, and the number of lines above that text. It is nil for JSON.
	tree func() (node *yamltree.Node, linesAbove int)
}

// Line is where a field stands, given the keys and indexes that lead to it.
// For an absent field it is the line of the nearest that encloses it.
func (o Object) Line(path ...string) int {
	if len(path) == 0 {
		return o.line
	}
	var node *yamltree.Node
	linesAbove := o.line - 1
	if o.tree != nil {
		node, linesAbove = o.tree()
	} else {
		node = parseTree(o.JSON)
	}
	line := o.line
	for _, step := range path {
		var start *yamltree.Node
		if start, node = child(node, step); node == nil {
			break
		}
		line = linesAbove + start.Line
	}
	return line
}

// parseTree returns nil for text that is not valid.
func parseTree(text []byte) *yamltree.Node {
	var document yamltree.Node
	if yamltree.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// child returns the node at which a field or an item starts, and its value.
func child(parent *yamltree.Node, step string) (start, value *yamltree.Node) {
	if parent == nil {
		return nil, nil
	}
	if parent.Kind == yamltree.SequenceNode {
		if index, err := strconv.Atoi(step); err == nil && 0 <= index && index < len(parent.Content) {
			return parent.Content[index], parent.Content[index]
		}
		return nil, nil
	}
	for i := len(parent.Content) - 2; i >= 0; i -= 2 {
		if parent.Content[i].Value == step {
			return parent.Content[i], parent.Content[i+1]
		}
	}
	return nil, nil
}
