"""The tuned path: faster subclasses of MMDetection's modules that equal them up to rounding.

An optimised class adds no parameters. `optimize_modules` changes the class of a built module in place, so configs,
initialisation and checkpoints remain MMDetection's. A module whose settings are not supported keeps its class.
"""
