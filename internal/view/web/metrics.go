package web

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/prometheus/common/expfmt"
)

// scrapes renders one exposition at a time, and shares it among all who waited
// for it. It is kept compressed, so a slow client holds on to little memory.
type scrapes struct {
	write  func(io.Writer) error
	logger *slog.Logger

	mu     sync.Mutex
	latest exposition
	// compressor is kept for its tables, which take over a megabyte.
	compressor *gzip.Writer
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
	if acceptsGzip(r) {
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

// acceptsGzip asks whether the client names gzip, with a weight other than 0.
func acceptsGzip(r *http.Request) bool {
	for offer := range strings.SplitSeq(strings.Join(r.Header.Values("Accept-Encoding"), ","), ",") {
		if coding, parameters, err := mime.ParseMediaType(offer); err == nil && coding == "gzip" {
			weight, _ := strconv.ParseFloat(cmp.Or(parameters["q"], "1"), 64)
			return weight > 0
		}
	}
	return false
}

// since returns an exposition that has every change made before the request came.
func (s *scrapes) since(asked time.Time) (exposition, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest.began.After(asked) {
		return s.latest, nil
	}
	began := time.Now()
	// The next answer is about as long as the last.
	compressed := bytes.NewBuffer(make([]byte, 0, len(s.latest.compressed)*9/8))
	if s.compressor == nil {
		s.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
	}
	s.compressor.Reset(compressed)
	text := countingWriter{Writer: s.compressor}
	if err := errors.Join(s.write(&text), s.compressor.Close()); err != nil {
		return exposition{}, err
	}
	s.latest = exposition{began, compressed.Bytes(), text.size}
	return s.latest, nil
}

type countingWriter struct {
	io.Writer
	size int
}

func (w *countingWriter) Write(p []byte) (int, error) {
	w.size += len(p)
	return w.Writer.Write(p)
}
