package web

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

func get(s *Server, path string) (int, string) {
	answer := httptest.NewRecorder()
	s.Handler().ServeHTTP(answer, httptest.NewRequest(http.MethodGet, path, nil))
	return answer.Code, answer.Body.String()
}

func readyServer(options Options) *Server {
	options.Logger = slog.New(slog.DiscardHandler)
	s := New(options)
	s.SetReady()
	return s
}

func TestOnlyHealthzAndRunbooksAnswerBeforeTheFirstSync(t *testing.T) {
	s := New(Options{})
	for path, want := range map[string]int{
		"/healthz": 200, "/runbooks": 200, "/readyz": 503, "/metrics": 503, "/debug/pprof/": 404, "/other": 404,
		"/": 503, "/workloads/shop/deployment/web": 503, "/zones/a": 503,
	} {
		if code, _ := get(s, path); code != want {
			t.Errorf("%s answers %d, want %d", path, code, want)
		}
	}
	if code, _ := get(New(Options{Profiling: true}), "/debug/pprof/heap"); code != 200 {
		t.Errorf("when asked for, a profile answers %d", code)
	}
}

func TestFailedGatherGivesNoPartialAnswer(t *testing.T) {
	s := readyServer(Options{Metrics: func(w io.Writer) error {
		fmt.Fprintln(w, "figure 1")
		return errors.New("broken")
	}})
	if code, body := get(s, "/metrics"); code != 500 || strings.Contains(body, "figure") {
		t.Errorf("got %d %q", code, body)
	}
}

func TestScrapeNeverGetsAnAnswerOlderThanItself(t *testing.T) {
	var mu sync.Mutex
	state := 0
	s := readyServer(Options{Metrics: func(w io.Writer) error {
		mu.Lock()
		defer mu.Unlock()
		_, err := fmt.Fprintln(w, "figure", state)
		return err
	}})
	server := httptest.NewServer(s.Handler())
	defer server.Close()

	var scrapers sync.WaitGroup
	for i := range 50 {
		scrapers.Go(func() {
			mu.Lock()
			state++
			changed := state
			mu.Unlock()
			client := http.Client{Transport: &http.Transport{DisableCompression: i%2 == 0, DisableKeepAlives: true}}
			answer, err := client.Get(server.URL + "/metrics")
			if err != nil {
				t.Error(err)
				return
			}
			defer answer.Body.Close()
			body, err := io.ReadAll(answer.Body)
			var got int
			if _, scanErr := fmt.Sscanf(string(body), "figure %d\n", &got); err != nil || scanErr != nil || got < changed {
				t.Errorf("after change %d the answer is %q, %v", changed, body, err)
			}
		})
	}
	scrapers.Wait()
}

func TestGzipOnlyForClientsThatAcceptIt(t *testing.T) {
	s := readyServer(Options{Metrics: func(io.Writer) error { return nil }})
	for accepted, want := range map[string]string{
		"gzip": "gzip", "zstd, GZip ; q=0.5": "gzip", "identity;q=0, gzip": "gzip",
		"": "", "gzip;q=0": "", "br, gzip; Q=0.000": "", "gzip;q=0, *": "", "not-gzip": "",
	} {
		request, answer := httptest.NewRequest(http.MethodGet, "/metrics", nil), httptest.NewRecorder()
		request.Header.Set("Accept-Encoding", accepted)
		s.Handler().ServeHTTP(answer, request)
		if got := answer.Header().Get("Content-Encoding"); got != want {
			t.Errorf("%q gets the encoding %q", accepted, got)
		}
	}
}

type fakePlayer struct {
	calls []string
}

func (p *fakePlayer) SetPaused(paused bool) { p.calls = append(p.calls, fmt.Sprint("paused ", paused)) }

func (p *fakePlayer) Show(step int) bool {
	p.calls = append(p.calls, fmt.Sprint("show ", step))
	return step < 6
}

func TestOnlyAReplayHasControlsAndOnlyForItsOwnPage(t *testing.T) {
	post := func(s *Server, to, site string) int {
		request, answer := httptest.NewRequest(http.MethodPost, "/replay", strings.NewReader("to="+to)), httptest.NewRecorder()
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		request.Header.Set("Sec-Fetch-Site", site)
		s.Handler().ServeHTTP(answer, request)
		return answer.Code
	}
	player := &fakePlayer{}
	s := readyServer(Options{Player: player})
	got := []int{
		post(s, "pause", "same-origin"), post(s, "2", "same-origin"), post(s, "6", "same-origin"), post(s, "stop", "same-origin"),
		post(s, "play", "cross-site"), post(readyServer(Options{}), "pause", "same-origin"),
	}
	if !slices.Equal(got, []int{303, 303, 400, 400, 403, 405}) ||
		!slices.Equal(player.calls, []string{"paused true", "show 2", "show 6"}) {
		t.Errorf("the answers are %v, and the calls %q", got, player.calls)
	}
}
