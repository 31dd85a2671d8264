package faults

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/crypto/bcrypt"
	"k8s.io/client-go/util/cert"

	"github.com/spread-exporter/spread-exporter/test/lab"
)

// stall asks for the metrics and reads no more than the header. Closing the body hangs up.
func stall(t *testing.T, exporter *lab.Exporter) io.ReadCloser {
	client := http.Client{Transport: &http.Transport{DisableCompression: true}}
	answer, err := client.Get(exporter.URL + "/metrics")
	lab.Must(t, err)
	return answer.Body
}

func whole(text string, err error, workloads int) error {
	if err != nil {
		return err
	}
	return lab.Equal("workloads in the answer", strings.Count(text, "\nspread_evictions_total{"), workloads)
}

func scrapeAtOnce(t *testing.T, exporter *lab.Exporter, workloads int) {
	var scrapers sync.WaitGroup
	for range 50 {
		scrapers.Go(func() {
			text, err := lab.Get(exporter.URL + "/metrics")
			if _, pageErr := lab.Get(exporter.URL); pageErr != nil {
				t.Error(pageErr)
			}
			if err := whole(text, err, workloads); err != nil {
				t.Error(err)
			}
		})
	}
	scrapers.Wait()
}

func TestFiftyScrapersDoNotRace(t *testing.T) {
	exporter := startWithRaceDetector(t, "--from-file", lab.ManyWorkloads(200).Write(t))
	scrapeAtOnce(t, exporter, 200)
	stopCleanly(t, exporter)
}

func TestManyAndSlowClients(t *testing.T) {
	// So many that an answer does not fit in a socket's buffers.
	const workloads = 5000
	exporter := lab.StartExporter(t, "--from-file", lab.ManyWorkloads(workloads).Write(t))
	var goroutines float64
	for range 5 {
		goroutines = exporter.Scrape().Select("go_goroutines").Sum()
	}
	alone := exporter.PeakMemory()

	var stalled []io.ReadCloser
	for range 20 {
		stalled = append(stalled, stall(t, exporter))
	}
	scrapeAtOnce(t, exporter, workloads)
	crowded := exporter.PeakMemory()
	t.Logf("peak memory is %d MiB with one scraper, and %d MiB with 50 and 20 that stall", alone>>20, crowded>>20)
	if crowded > 2*alone {
		t.Error("memory more than doubled")
	}

	for _, answer := range stalled[1:] {
		lab.Must(t, answer.Close())
	}
	exporter.Eventually("no goroutine is left over", func(s lab.Samples) error {
		if now := s.Select("go_goroutines").Sum(); now > goroutines+6 {
			return fmt.Errorf("%v goroutines, from %v", now, goroutines)
		}
		return nil
	})

	// One client is still in the middle of its answer.
	exporter.Signal(syscall.SIGTERM)
	lab.Eventually(t, "the exporter takes no new client", func() error {
		_, err := lab.Get(exporter.URL + "/healthz")
		return lab.Equal("refused", err != nil, true)
	})
	if !exporter.Running() {
		t.Error("the exporter did not wait for the answer under way")
	}
	text, err := io.ReadAll(stalled[0])
	lab.Must(t, whole(string(text), err, workloads))
	exporter.Succeed()
}

func TestWebConfigGuardsEverythingButTheProbeListener(t *testing.T) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	lab.Must(t, err)
	hash, err := bcrypt.GenerateFromPassword([]byte("secret"), bcrypt.MinCost)
	lab.Must(t, err)
	config := fmt.Sprintf("tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {prometheus: %q}\n",
		lab.WriteFile(t, "tls.crt", string(certificate)), lab.WriteFile(t, "tls.key", string(key)), hash)
	address, probes := lab.FreeAddress(t), lab.FreeAddress(t)
	exporter := lab.LaunchExporter(t, address, "--from-file", lab.ManyWorkloads(1).Write(t),
		"--web.config.file", lab.WriteFile(t, "web.yaml", config), "--web.health-address", probes)
	exporter.AwaitURL("http://" + probes + "/readyz")

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	for url, want := range map[string]int{
		"https://prometheus:secret@" + address + "/metrics":          http.StatusOK,
		"https://prometheus:secret@" + address + "/":                 http.StatusOK,
		"https://prometheus:secret@" + address + "/debug/pprof/":     http.StatusNotFound,
		"https://prometheus:secret@" + address + "/debug/pprof/heap": http.StatusNotFound,
		"https://prometheus:wrong@" + address + "/metrics":           http.StatusUnauthorized,
		"https://" + address + "/metrics":                            http.StatusUnauthorized,
		"https://" + address + "/":                                   http.StatusUnauthorized,
		"http://" + address + "/metrics":                             http.StatusBadRequest,
		"http://" + probes + "/healthz":                              http.StatusOK,
		"http://" + probes + "/metrics":                              http.StatusNotFound,
		"http://" + probes + "/":                                     http.StatusNotFound,
	} {
		lab.Within(t, lab.Patience/10, url+" answers", func() error {
			answer, err := client.Get(url)
			if err != nil {
				return err
			}
			defer answer.Body.Close()
			return lab.Equal(url, answer.StatusCode, want)
		})
	}
}
