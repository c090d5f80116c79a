"""The COCO and LVIS formats."""
