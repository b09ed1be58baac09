"""From a queued run to its reply: claiming, keeping the lease, and giving the agent its turn."""
