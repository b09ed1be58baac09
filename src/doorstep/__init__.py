"""Doorstep: a self-hosted front door for AI agents."""
