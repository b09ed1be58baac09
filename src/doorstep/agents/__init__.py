"""What answers. `contract` says what an agent gets and does; each kind has its own adapter."""
