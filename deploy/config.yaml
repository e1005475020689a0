# The operator's settings, for every service. docs/settings.md has all the keys.

# The repositories that a published issue may name. Any other is rejected.
repos: ["https://git.example.com/team/*"]

# Spending caps. A project's quartet.yaml cannot raise them.
max_cost_usd: 10
max_run_cost_usd: 50

# The log and the blobs may each grow to 2 GiB, so new runs are refused before a node's disk is full.
# NATS reserves both at once, out of three quarters of the free disk. Raise it to fit your nodes.
nats: {max_bytes: 2147483648}
