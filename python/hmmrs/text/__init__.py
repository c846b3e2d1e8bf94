"""Word segmentation and tagging."""
