"""Serves one built-in channel as an MCP event server. It has no database: the client keeps the
cursor, and decides who may write.
"""
