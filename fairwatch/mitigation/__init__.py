"""scikit-learn estimators that narrow a gap, with or without the sensitive attribute."""
