"""A machine: a host that runs its own surfaces, and asks a control plane who each sender is."""
