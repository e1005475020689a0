# The operator's settings, for every service. docs/settings.md has all the keys.

# The repositories that a published issue may name. Any other is rejected.
repos: ["https://git.example.com/team/*"]

# Spending caps. A project's quartet.yaml cannot raise them.
max_cost_usd: 10
max_run_cost_usd: 50

# The log and the blobs may each grow to 8 GiB. New runs are refused before a node's disk is full.
nats: {max_bytes: 8589934592}
