package catalog

import "fmt"

// Note is something about the cluster's zone labels that changes how every figure reads.
type Note struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The codes of notes.
const (
	NoteBetaZoneLabel = "beta_zone_label"
	NoteZoneZero      = "zone_zero"
)

// BetaZoneLabelNote is for nodes that lack the zone label but have its forerunner.
func BetaZoneLabelNote(nodes int, zoneLabel, betaLabel string) Note {
	return Note{NoteBetaZoneLabel, fmt.Sprintf("%d node(s) lack %s but carry the old label %s. Copy it to the new one on those nodes. "+
		"If no node has the new one, use the old one in constraints and pass --zone-label=%[3]s.", nodes, zoneLabel, betaLabel)}
}

// ZoneZeroNote is for the zone that AKS gives to nodes outside any.
func ZoneZeroNote(zoneLabel string) Note {
	return Note{NoteZoneZero, fmt.Sprintf(`Zone "0" is no real zone: AKS gives that label to nodes outside any availability zone, `+
		`and the scheduler counts it as one. To keep pods off it, use node pools with zones and require the node affinity %s NotIn ["0"].`, zoneLabel)}
}
