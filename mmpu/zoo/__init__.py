"""The model zoo: study manifests, their runs and results, and the pages generated from them."""
