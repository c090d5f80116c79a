"""Tensor-in, tensor-out functions. They need torch and torchvision alone, so they serve any detector.

Boxes are 0-based continuous `xyxy`.
"""
