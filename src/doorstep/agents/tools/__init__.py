"""Tools from MCP servers, and the policy on calling them."""
