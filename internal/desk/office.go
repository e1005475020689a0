// Package desk is where a step works: its trees, its private workspace, its sandbox,
// and the one write path (rules, probe, record) that every file change goes through.
package desk

import (
	"context"
	"os"
	"slices"
	"sync"
	"time"

	"quartet/events"
	"quartet/internal/flow"
	"quartet/internal/journal"
	"quartet/internal/redact"
	"quartet/internal/sandbox"
	"quartet/internal/workspace"
)

// Office is what the desks of one process share.
type Office struct {
	Host    *workspace.Host
	Sandbox *sandbox.Sandbox
	Blobs   workspace.Blobs
	Secrets *redact.Redactor
	// Scratch is a disposable directory, for the scripts of workflows.
	Scratch string

	mu   sync.Mutex
	idle []*room
}

// A workspace stays for the stage's next step, which then needs no checkout and no setup.
const (
	keptRooms = 16
	keptFor   = 10 * time.Minute
)

// room is the part of a desk that outlives a step.
type room struct {
	key   roomKey
	trees *workspace.Trees
	// files is nil until a step needs files on disk.
	files   *workspace.Workspace
	setUp   bool
	scripts string
	expiry  *time.Timer
}

type roomKey struct {
	log                *journal.Run
	issue, base, stage string
}

// Work opens a desk for a claimed step, and has work use it. A stage also gets
// its scaffold before the work, and is held to its contract after it.
func (o *Office) Work(ctx context.Context, claim *journal.Claim, work func(context.Context, *Desk) (events.Report, error)) (events.Report, error) {
	key := roomKey{claim.Log, claim.Step.Issue, claim.Base, claim.Step.Stage}
	r := o.take(func(r *room) bool { return r.key == key })
	if r == nil {
		trees, err := o.Host.Trees(ctx, claim.Started.Base, claim.Log)
		if err != nil {
			return events.Report{}, err
		}
		r = &room{key: key, trees: trees}
	}
	d := &Desk{Claim: claim, Trees: r.trees, office: o, room: r, now: claim.Tree}
	keep := false
	defer func() {
		d.closeBox()
		o.leave(r, keep)
	}()
	if claim.Step.Task != events.TaskStage {
		return work(ctx, d)
	}
	report, err := d.fulfil(ctx, work)
	keep = err == nil && r.files != nil
	return report, err
}

func (o *Office) take(match func(*room) bool) *room {
	o.mu.Lock()
	defer o.mu.Unlock()
	i := slices.IndexFunc(o.idle, match)
	if i < 0 {
		return nil
	}
	r := o.idle[i]
	o.idle = slices.Delete(o.idle, i, i+1)
	r.expiry.Stop()
	return r
}

func (o *Office) leave(r *room, keep bool) {
	if !keep {
		r.close()
		return
	}
	o.mu.Lock()
	o.idle = append(o.idle, r)
	r.expiry = time.AfterFunc(keptFor, func() { o.evict(func(other *room) bool { return other == r }) })
	o.mu.Unlock()
	o.evict(func(*room) bool { return len(o.idle) > keptRooms })
}

// sweep frees the workspaces of finished issues, whose paths a new one can then use with a warm build cache.
func (o *Office) sweep() {
	o.mu.Lock()
	idle := slices.Clone(o.idle)
	o.mu.Unlock()
	over := slices.DeleteFunc(idle, func(r *room) bool {
		return journal.View(r.key.log, func(s *flow.State) bool { return s.Issue(r.key.issue).Finished == nil })
	})
	o.evict(func(r *room) bool { return slices.Contains(over, r) })
}

func (o *Office) evict(match func(*room) bool) {
	for r := o.take(match); r != nil; r = o.take(match) {
		r.close()
	}
}

// Close deletes this process's workspaces, once every step has ended.
func (o *Office) Close() {
	o.evict(func(*room) bool { return true })
	_ = o.Host.Close() // The next process reclaims what is left.
}

// close ignores errors: whatever is left is reclaimed by the next process that wants the space.
func (r *room) close() {
	if r.files != nil {
		_ = r.files.Close()
	}
	r.trees.Close()
	_ = os.RemoveAll(r.scripts)
}
