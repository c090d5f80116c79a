"""Class lists: matching, selection, splits, hierarchies and prototypes."""
