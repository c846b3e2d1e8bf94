//! Word segmentation and tagging.
