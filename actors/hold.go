package actors

import (
	"sync"
	"time"

	"quartet/store"
)

// holding keeps a job alive while its work goes on.
type holding struct {
	mu sync.Mutex
	// job is the latest delivery, which is the one to answer. It is nil once released.
	job  *store.Job
	beat *time.Timer
}

// hold starts a job's heartbeat. A server that restarts may deliver a job that this worker is
// already doing. Then hold returns nil, and the work in hand answers the new delivery.
func (w *Worker) hold(job *store.Job) *holding {
	h := &holding{job: job}
	h.mu.Lock()
	defer h.mu.Unlock()
	for {
		other, repeated := w.held.LoadOrStore(job.ID(), h)
		if !repeated {
			break
		}
		if other.(*holding).adopt(job) {
			return nil
		}
	}
	every := w.Lease / 3
	h.beat = time.AfterFunc(every, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.job != nil {
			_ = h.job.Heartbeat() // A lost beat risks only a takeover, which the claim makes safe.
			h.beat.Reset(every)
		}
	})
	return h
}

func (h *holding) adopt(job *store.Job) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.job == nil {
		return false
	}
	h.job = job
	return true
}

// release stops the heartbeat, and returns the delivery to answer.
func (w *Worker) release(h *holding) *store.Job {
	h.mu.Lock()
	defer h.mu.Unlock()
	job := h.job
	h.job = nil
	h.beat.Stop()
	w.held.Delete(job.ID())
	return job
}
