"""Who is who, and what each may do: people, tokens, surfaces, links and pairing codes."""

ADMISSION = "admission"
"""The lock of every transaction that lets work in or takes access away. It is taken before any
row lock. So a revocation holds for the very next message, and no two runs get the same money."""
