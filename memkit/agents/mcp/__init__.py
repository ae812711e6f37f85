"""The wiki as tools for an agent, over MCP.

`server` speaks the protocol, `tools` declares the tools and checks their arguments, `caller` decides what
a client may see, and `reading` and `writing` do the work and render it as text.
"""
