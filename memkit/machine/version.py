"""The version of memkit that is installed."""

__version__ = "2.0.0"
