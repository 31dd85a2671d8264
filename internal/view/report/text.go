package report

// Style says how to write for a person.
type Style struct {
	Color bool
	// Wide adds the columns that kubectl's -o wide would.
	Wide bool
}
