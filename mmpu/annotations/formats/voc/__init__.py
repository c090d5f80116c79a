"""The PASCAL VOC format."""
