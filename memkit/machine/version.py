"""The version of memkit that is installed."""

__version__ = "1.1.0"
