"""Tells whose words a page holds, and so which notes stand and which retractions count."""
