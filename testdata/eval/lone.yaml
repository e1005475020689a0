# A coder on its own: no checks, no review, no advisor.
name: lone
max_advisor_invocations: 0

stages:
  - {id: code, role: coder, prompt: coder}
