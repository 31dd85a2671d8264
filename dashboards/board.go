// Package dashboards builds the Grafana dashboards from the rule pack's
// recorded series. Nothing goes in; each dashboard's JSON comes out.
package dashboards

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/grafana-tools/sdk"
)

// Users' links and bookmarks hold these, so they never change.
const (
	fleetUID       = "spread-fleet"
	workloadUID    = "spread-workload"
	rebalancingUID = "spread-rebalancing"
	resilienceUID  = "spread-resilience"
)

const (
	tag = "spread-exporter"
	// That of Grafana 10.0, so that no later release runs a migration meant for older panels.
	schemaVersion = 38
	gridWidth     = 24
	// One crosshair across all panels lines evictions up with their effect.
	sharedCrosshair = 1
)

type dataSourceRef struct {
	Type string `json:"type"`
	UID  string `json:"uid"`
}

var dataSource = dataSourceRef{Type: "prometheus", UID: "${datasource}"}

// Files gives a function that renders each dashboard, by the name of its file.
// label holds a workload's namespace, as in the rules' setting workloadNamespaceLabel.
func Files(label string) map[string]func() ([]byte, error) {
	files := map[string]func() ([]byte, error){}
	for _, b := range boards {
		files[strings.ToLower(b.title)+".json"] = func() ([]byte, error) { return b.render(label) }
	}
	return files
}

// board is one dashboard.
type board struct {
	uid, title string
	variables  []sdk.TemplateVar
	// alerts selects those to mark on the graphs.
	alerts string
	rows   []row
}

var boards = []board{fleetBoard(), workloadBoard(), rebalancingBoard(), resilienceBoard()}

// row is panels side by side, of equal width.
type row struct {
	height int
	panels []panel
}

func (b board) render(label string) ([]byte, error) {
	board := sdk.Board{
		UID: b.uid, Title: "Spread / " + b.title, Tags: []string{tag},
		SchemaVersion: schemaVersion, Version: 1, Editable: true, Timezone: "browser", GraphTooltip: sharedCrosshair,
		Time: sdk.Time{From: "now-6h", To: "now"}, Refresh: &sdk.BoolString{Value: "1m"},
		Templating: sdk.Templating{List: b.variables},
	}
	for _, other := range boards {
		if other.uid != b.uid {
			board.AddLink(boardLink(other.uid, other.title, b.uid != workloadUID && other.uid != workloadUID))
		}
	}
	y := 0
	for _, r := range b.rows {
		width := gridWidth / len(r.panels)
		for i, p := range r.panels {
			built := p.build()
			built.ID = uint(len(board.Panels) + 1)
			built.GridPos.X, built.GridPos.Y, built.GridPos.W, built.GridPos.H = new(i*width), new(y), new(width), new(r.height)
			board.Panels = append(board.Panels, built)
		}
		y += r.height
	}
	text, err := modernJSON(board, markAlerts(b.alerts))
	return bytes.ReplaceAll(text, []byte(namespaceLabel), []byte(label)), err
}

func boardURL(uid string) string {
	return fmt.Sprintf("/d/%s?${datasource:queryparam}&${cluster:queryparam}", uid)
}

func boardLink(uid, title string, keepTeam bool) sdk.Link {
	url := boardURL(uid)
	if keepTeam {
		url += "&${team:queryparam}"
	}
	return sdk.Link{
		Type: "link", Title: title, URL: &url, Icon: new("dashboard"), Tooltip: new(""), Tags: []string{tag},
		AsDropdown: new(false), TargetBlank: new(false), KeepTime: new(true),
	}
}

// modernJSON drops what the SDK always writes and Grafana's schema no longer has.
func modernJSON(board sdk.Board, marks annotation) ([]byte, error) {
	legacy, err := json.Marshal(board)
	if err != nil {
		return nil, err
	}
	var root map[string]any
	if err := json.Unmarshal(legacy, &root); err != nil {
		return nil, err
	}
	drop(root, "slug", "originalTitle", "style", "hideControls", "sharedCrosshair", "rows", "timepicker")
	root["annotations"] = map[string][]annotation{"list": {marks}}
	for _, p := range root["panels"].([]any) {
		drop(p, "editable", "error", "isNew", "span")
	}
	variables := root["templating"].(map[string]any)["list"].([]any)
	for _, v := range variables {
		drop(v, "allFormat", "multiFormat", "current")
	}
	// Without this Grafana takes the first data source by name, and not the default.
	variables[0].(map[string]any)["current"] = map[string]string{"text": "default", "value": "default"}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err = encoder.Encode(root)
	return out.Bytes(), err
}

func drop(object any, keys ...string) {
	for _, key := range keys {
		delete(object.(map[string]any), key)
	}
}
