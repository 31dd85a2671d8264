package objectfile

import "testing"

func TestPruneDropsOnlyBlocks(t *testing.T) {
	const (
		start  = "metadata:\n  labels:\n    env: prod\ncontainers:\n- name: a\n"
		unread = "  env:\n  - name: A\n\n# a comment\n    value: b\n  - name: B\n"
		end    = "- name: b\n  ports:\n  - containerPort: 80\n"
	)
	if got := prune([]byte(start+unread+end), map[string]bool{"env": true}); string(got) != start+end {
		t.Errorf("got\n%s\nwant\n%s", got, start+end)
	}
}
