"""Calls a language model, and checks its claims. Nothing here runs until the user has configured one."""

from memkit.llm.exchange import ModelError, Prompt, Reply, TooLongError, UnusableModelError
from memkit.llm.model import HOW_TO_SET_UP, Model, configured_model

__all__ = [
    "HOW_TO_SET_UP",
    "Model",
    "ModelError",
    "Prompt",
    "Reply",
    "TooLongError",
    "UnusableModelError",
    "configured_model",
]
