package events

import "slices"

// Workflow is a resolved workflow file: defaults are filled in, and every file that it names is read.
type Workflow struct {
	Name        string      `json:"name"`
	OnExhausted OnExhausted `json:"on_exhausted"`
	Stages      []Stage     `json:"stages"`
	Probes      []Probe     `json:"probes,omitempty"`
	// Constraints is the path of the constraint registry. It turns on record_constraint and resolve_affected.
	Constraints string `json:"constraints,omitempty"`
	// Artifacts maps a name that a constraint may affect to a predicate that holds once it exists.
	Artifacts map[string]Predicate `json:"artifacts,omitempty"`
	// Ignore has gitignore patterns for by-products that are never recorded or delivered.
	Ignore []string `json:"ignore,omitempty"`
	// Prompts maps each stage's Prompt to its text.
	Prompts map[string]string `json:"prompts,omitempty"`
	// Scaffold maps paths to the content that they get when the repository lacks them.
	Scaffold map[string]string `json:"scaffold,omitempty"`
	// ScaffoldUnless has patterns for the files that show a repository to need no scaffold.
	ScaffoldUnless []string `json:"scaffold_unless,omitempty"`
	// Scripts maps names to files that commands find, read-only, in $QUARTET_SCRIPTS.
	Scripts map[string]string `json:"scripts,omitempty"`
}

// Stage returns the stage with this id.
func (w Workflow) Stage(id string) (Stage, bool) {
	if i := slices.IndexFunc(w.Stages, func(s Stage) bool { return s.ID == id }); i >= 0 {
		return w.Stages[i], true
	}
	return Stage{}, false
}

// OnExhausted says how a stuck or spent window ends when nothing blocks.
type OnExhausted string

// The ways for such a window to end.
const (
	ExhaustedFail OnExhausted = "fail"
	ExhaustedDebt OnExhausted = "debt"
)

// Mode is how a stage works.
type Mode string

// The modes.
const (
	ModeTools      Mode = "tools"
	ModeText       Mode = "text"
	ModeFileWriter Mode = "file_writer"
	ModeCodeWriter Mode = "code_writer"
	ModeChecks     Mode = "checks"
)

// Condition names a fact about the issue that a stage needs in order to run.
type Condition string

// WhenDeeperQA holds for an issue whose guidance sets needs_deeper_qa.
const WhenDeeperQA Condition = "needs_deeper_qa"

const (
	// End is the on_pass target that ends the workflow.
	End = "end"
	// AdvisorPrompt is the key in Prompts of the advisor's instructions.
	AdvisorPrompt = "advisor"
	// TestFiles is the path pattern that matches the test files of every supported language.
	TestFiles = "<tests>"
)

// Stage is one part of a workflow.
type Stage struct {
	ID     string `json:"id"`
	Role   Role   `json:"role"`
	Mode   Mode   `json:"mode,omitempty"`
	Prompt string `json:"prompt,omitempty"`

	// OnPass defaults to the next stage in order.
	OnPass string `json:"on_pass,omitempty"`
	// A failure goes by RetryRouting when there is one, else to OnFail, else to the verdict's
	// next_stage if NextStages allows it, else to the nearest earlier stage that writes.
	OnFail       string            `json:"on_fail,omitempty"`
	RetryRouting map[string]string `json:"retry_routing,omitempty"`
	NextStages   []string          `json:"next_stages,omitempty"`
	When         Condition         `json:"when,omitempty"`
	// Alongside names a judging stage that this one runs with, outside the linear order.
	Alongside string `json:"alongside,omitempty"`

	MaxTurns      int `json:"max_turns,omitempty"`
	MaxSelfRoutes int `json:"max_self_routes,omitempty"`

	Context []ContextItem `json:"context,omitempty"`
	// Outputs are patterns for files that each attempt must write.
	Outputs        []string    `json:"outputs,omitempty"`
	CompleteWhen   []Predicate `json:"complete_when,omitempty"`
	SkipIfComplete bool        `json:"skip_if_complete,omitempty"`

	AllowedPaths   []string `json:"allowed_paths,omitempty"`
	MayNotCreate   []string `json:"may_not_create,omitempty"`
	RevertCheck    bool     `json:"revert_check,omitempty"`
	MaxFiles       int      `json:"max_files,omitempty"`
	MaxLines       int      `json:"max_lines,omitempty"`
	MaxDeleteRatio float64  `json:"max_delete_ratio,omitempty"`
}

// Judges reports whether a model gives a verdict in this stage.
func (s Stage) Judges() bool { return (s.Role == Reviewer || s.Role == QA) && s.Mode != ModeChecks }

// Writes reports whether this stage's job is to change files.
func (s Stage) Writes() bool { return s.Role == Coder && s.Mode != ModeText }

// KeepsEdits reports whether the stage's file changes join the tree. The QA agent's tests do.
func (s Stage) KeepsEdits() bool { return s.Writes() || s.Role == QA && s.Mode == ModeTools }

// ContextItem is one thing that a stage receives. Exactly one field beside As is set.
type ContextItem struct {
	// Stage gives the latest answer of an earlier stage.
	Stage string `json:"stage,omitempty"`
	// File gives the files that match a pattern.
	File string `json:"file,omitempty"`
	// Named gives the files that the issue names and that match a pattern.
	Named string `json:"named,omitempty"`
	// Changed gives the files that the work changed and that match a pattern.
	Changed string `json:"changed,omitempty"`
	// As is the heading under which the item appears.
	As string `json:"as,omitempty"`
}

// Predicate is a statement about content. With File, some file must match that pattern, be
// neither empty nor an untouched scaffold, and match Contains. With Run, the command must exit 0.
type Predicate struct {
	Name string `json:"name,omitempty"`
	File string `json:"file,omitempty"`
	// Contains is a regular expression.
	Contains string `json:"contains,omitempty"`
	Run      string `json:"run,omitempty"`
}

// String names the predicate, by what it tests when it has no name.
func (p Predicate) String() string {
	switch {
	case p.Name != "":
		return p.Name
	case p.File == "":
		return "`" + p.Run + "` succeeds"
	case p.Contains != "":
		return p.File + " contains /" + p.Contains + "/"
	default:
		return p.File + " has content"
	}
}

// Probe is a load test for written files. Exactly one of Syntax and Run is set.
type Probe struct {
	Files  []string `json:"files"`
	Exempt []string `json:"exempt,omitempty"`
	// Syntax names a built-in parser: go or json.
	Syntax string `json:"syntax,omitempty"`
	// Run is a command that finds the file's path in $FILE, and exits 0 when it loads.
	Run string `json:"run,omitempty"`
	// FailsWith lists the exit statuses that mean "does not load". By default that is 1 to 125.
	FailsWith []int `json:"fails_with,omitempty"`
	// Warn keeps an edit that breaks the file, where the default is to revert it.
	Warn bool `json:"warn,omitempty"`
}
