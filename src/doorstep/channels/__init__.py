"""The ways in. `contract` says what a channel does; each service has its own adapter."""
