"""Sessions and their runs: submitting, budgets, leases, approvals, questions and endings."""
