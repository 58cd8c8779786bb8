"""Who belongs to which group, at each level of evidence."""
