package web

import (
	"net/http"
	"strconv"
)

// Player controls a replay.
type Player interface {
	SetPaused(bool)
	// Show pauses at the end of a step, and returns false if there is no such step.
	Show(step int) bool
}

func (s *Server) controlReplay(w http.ResponseWriter, r *http.Request) {
	switch to := r.PostFormValue("to"); to {
	case "pause", "play":
		s.options.Player.SetPaused(to == "pause")
	default:
		if step, err := strconv.Atoi(to); err != nil || !s.options.Player.Show(step) {
			http.Error(w, `"to" must be pause, play or the number of a step, from 0.`, http.StatusBadRequest)
			return
		}
	}
	// http.Redirect would make the address absolute, and lose a proxy's prefix.
	w.Header().Set("Location", "./")
	w.WriteHeader(http.StatusSeeOther)
}
