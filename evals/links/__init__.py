"""Links in every form, the speed of the graph commands, and what neighbours add to search."""
