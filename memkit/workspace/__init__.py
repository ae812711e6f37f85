"""Describes one wiki: its folder, settings, projects and index."""
