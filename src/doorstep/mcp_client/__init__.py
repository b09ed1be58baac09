"""Reaches an MCP server, whether it offers tools to agents or brings in a channel."""
