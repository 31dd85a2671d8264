package dump

import (
	"regexp"
	"strings"
	"testing"

	ct "github.com/spread-exporter/spread-exporter/internal/clustertest"
)

// clusterIn has all of its pods in one zone, and every UID ends in the suffix.
func clusterIn(zone, suffix string) (*ct.Cluster, string) {
	c := ct.New()
	c.Zones(zone, 2)
	c.Deployment("web", ct.At{zone: 2})
	return c, regexp.MustCompile(`"uid": "(.*)"`).ReplaceAllString(string(c.JSON()), `"uid": "${1}`+suffix+`"`)
}

func TestTwoClustersAreNotMerged(t *testing.T) {
	_, eastWithUIDs := clusterIn("a", strings.Repeat("1", uidLength))
	_, westWithUIDs := clusterIn("b", strings.Repeat("2", uidLength))
	east, eastText := clusterIn("a", "")
	west, westText := clusterIn("b", "")
	later, _ := clusterIn("a", "")
	later.Deployment("web", ct.At{"a": 1})
	for name, bundle := range map[string]files{
		"in one file":        {"both.json": eastWithUIDs + westWithUIDs},
		"with redacted UIDs": {"east.json": eastText, "west.json": westText},
		"one at two times":   {"before.json": eastText, "after.json": string(later.JSON())},
		"a folder for each": {
			"east/nodes.json": typedList(east, "v1", "Node"), "east/pods.json": typedList(east, "v1", "Pod"),
			"west/nodes.json": typedList(west, "v1", "Node"), "west/pods.json": typedList(west, "v1", "Pod"),
		},
	} {
		if _, err := Open(bundle.folder(t), nil, Options{}); err == nil || !strings.Contains(err.Error(), oneCluster) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestPartsOfOneClusterAreMerged(t *testing.T) {
	shop, shopText := clusterIn("a", "")
	bank := ct.New()
	bank.Zones("a", 2)
	bank.Namespace = "bank"
	bank.Deployment("web", ct.At{"a": 1})
	pool, _ := clusterIn("b", "")
	_, withUIDs := clusterIn("a", strings.Repeat("1", uidLength))
	for name, bundle := range map[string]files{
		"a copy, redacted":          {"one.json": withUIDs, "two.json": shopText},
		"a file for each namespace": {"shop.json": shopText, "bank.json": string(bank.JSON())},
		"a file for each pool": {
			"general.json": typedList(shop, "v1", "Node"), "spot.json": typedList(pool, "v1", "Node"), "pods.json": typedList(shop, "v1", "Pod"),
		},
	} {
		if _, err := Open(bundle.folder(t), nil, Options{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
