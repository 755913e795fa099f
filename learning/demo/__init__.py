"""Made-up sessions and their curation, for `toldonce demo`."""
