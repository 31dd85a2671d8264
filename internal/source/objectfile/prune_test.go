package objectfile

import "testing"

func TestPruneDropsOnlyTheItemsThatHaveTheLine(t *testing.T) {
	const (
		start   = "status:\n  conditions:\n"
		unread  = "  - status: \"True\"\n    type: Initialized\n"
		quoting = "  - message: |\n      type: Initialized\n    type: Ready\n"
		end     = "  phase: Running\nothers:\n- name: a\n  type: Initialized\n"
	)
	got := Unread{"conditions": {"type: Initialized"}}.prune([]byte(start + unread + quoting + unread + end))
	if want := start + quoting + end; string(got) != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
