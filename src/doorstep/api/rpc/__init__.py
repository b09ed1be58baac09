"""The control plane: JSON-RPC 2.0 at `/v1/rpc`, by POST and by WebSocket."""
