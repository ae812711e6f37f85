"""Made-up logs of a small shop, taken through the real pipeline into a scratch wiki."""
