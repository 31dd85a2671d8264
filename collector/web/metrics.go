package web

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
)

// WriteMetrics writes the text exposition, or nothing if gathering fails.
func WriteMetrics(w io.Writer, gatherer prometheus.Gatherer) (written int, err error) {
	families, err := gatherer.Gather()
	if err != nil {
		return 0, err
	}
	buffered := bufio.NewWriterSize(w, 64<<10)
	for _, family := range families {
		n, err := expfmt.MetricFamilyToText(buffered, family)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, buffered.Flush()
}

// scrapes renders one exposition at a time, and shares it among all who waited
// for it. It is kept compressed, so a slow client holds on to little memory.
type scrapes struct {
	gatherer prometheus.Gatherer
	logger   *slog.Logger

	mu     sync.Mutex
	latest exposition
}

type exposition struct {
	began      time.Time
	compressed []byte
	size       int
}

func (s *scrapes) serve(w http.ResponseWriter, r *http.Request) {
	answer, err := s.since(time.Now())
	if err != nil {
		s.logger.Error("Cannot gather the metrics", "err", err)
		http.Error(w, "Cannot gather the metrics: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", string(expfmt.NewFormat(expfmt.TypeTextPlain)))
	w.Header().Set("Vary", "Accept-Encoding")
	// With a length, an answer that is cut short fails and cannot pass for a smaller cluster.
	// A failed write means that the client has gone, so there is nobody to tell.
	if strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Header().Set("Content-Encoding", "gzip")
		w.Header().Set("Content-Length", strconv.Itoa(len(answer.compressed)))
		_, _ = w.Write(answer.compressed)
		return
	}
	w.Header().Set("Content-Length", strconv.Itoa(answer.size))
	if text, err := gzip.NewReader(bytes.NewReader(answer.compressed)); err == nil {
		_, _ = io.Copy(w, text)
	}
}

// since returns an exposition that has every change made before the request came.
func (s *scrapes) since(asked time.Time) (exposition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.began.After(asked) {
		return s.latest, nil
	}
	began := time.Now()
	var compressed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
	size, err := WriteMetrics(writer, s.gatherer)
	if err != nil {
		return exposition{}, err
	}
	if err := writer.Close(); err != nil {
		return exposition{}, err
	}
	s.latest = exposition{began, compressed.Bytes(), size}
	return s.latest, nil
}
