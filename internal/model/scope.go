package model

import "slices"

// Scope chooses the namespaces to read. Its zero value includes them all.
type Scope struct {
	// Only, when not empty, lists the namespaces to include.
	Only []string
	// Except lists namespaces to leave out, even if Only has them.
	Except []string
}

// Includes says whether objects of the namespace are read.
func (s Scope) Includes(namespace string) bool {
	return (len(s.Only) == 0 || slices.Contains(s.Only, namespace)) && !slices.Contains(s.Except, namespace)
}
