"""How `mmpu init` chooses its settings, renders the config and estimates the training time."""
