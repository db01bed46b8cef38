"""Ground truth, as annotation tools and the publishers of data sets write it. See docs/labels.md."""
