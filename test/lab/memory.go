package lab

import "github.com/prometheus/procfs"

// PeakMemory is the most bytes that the process has had resident. It needs Linux.
func (p *Process) PeakMemory() uint64 {
	p.t.Helper()
	process, err := procfs.NewProc(p.PID())
	Must(p.t, err)
	status, err := process.NewStatus()
	Must(p.t, err)
	return status.VmHWM
}
