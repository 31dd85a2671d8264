package lab

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spread-exporter/spread-exporter/test/tools"
)

// Notification is one alert in one call of a webhook.
type Notification struct {
	Receiver string
	// Status is firing or resolved.
	Status              string
	Labels, Annotations map[string]string
}

// Alertmanager is a running Alertmanager, and the webhook that all its receivers call.
type Alertmanager struct {
	*Process
	// Address is its host:port, and URL is the same with http:// before it.
	Address, URL string

	lock     sync.Mutex
	received []Notification
}

// AlertmanagerExample is the path of the configuration that the project ships.
func AlertmanagerExample() string {
	return filepath.Join(tools.Root(), "deploy", "alertmanager", "alertmanager.yaml")
}

// StartAlertmanager runs AlertmanagerExample until t ends, with waits of seconds.
func StartAlertmanager(t T) *Alertmanager {
	t.Helper()
	a := &Alertmanager{Address: FreeAddress(t)}
	a.URL = "http://" + a.Address
	webhook := httptest.NewServer(http.HandlerFunc(a.receive))
	t.Cleanup(webhook.Close)

	example, err := os.ReadFile(AlertmanagerExample())
	Must(t, err)
	config := string(example)
	for old, replacement := range map[string]string{
		"http://127.0.0.1:5001": webhook.URL,
		"group_wait: 30s":       "group_wait: 2s",
		"group_interval: 5m":    "group_interval: 3s",
	} {
		if !strings.Contains(config, old) {
			t.Fatalf("%s no longer holds %q", AlertmanagerExample(), old)
		}
		config = strings.ReplaceAll(config, old, replacement)
	}
	a.Process = StartTool(t, "alertmanager", "--config.file", WriteFile(t, "alertmanager.yaml", config),
		"--storage.path", t.TempDir(), "--web.listen-address", a.Address, "--cluster.listen-address=")
	a.AwaitURL(a.URL + "/-/ready")
	return a
}

func (a *Alertmanager) receive(w http.ResponseWriter, r *http.Request) {
	var message struct {
		Receiver string
		Alerts   []Notification
	}
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	a.lock.Lock()
	defer a.lock.Unlock()
	for _, alert := range message.Alerts {
		alert.Receiver = message.Receiver
		a.received = append(a.received, alert)
	}
}

// Notifications lists what the webhook has received, oldest first.
func (a *Alertmanager) Notifications() []Notification {
	a.lock.Lock()
	defer a.lock.Unlock()
	return slices.Clone(a.received)
}
