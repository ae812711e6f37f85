"""The real clients, connected to one wiki and run against a stand-in model on loopback."""
