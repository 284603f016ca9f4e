"""Where the published data sets come from, and how each is prepared."""
