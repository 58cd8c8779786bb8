"""The data audit: what a log says about its groups before any model is judged."""
