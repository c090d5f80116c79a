# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: forgetting
  Paper: Object Detection as a Positive-Unlabeled Problem
  README: configs/forgetting/README.md
Models:
- Name: faster-rcnn_lite_pn_voc-rho10_forgetting
  In Collection: forgetting
  Config: configs/forgetting/faster-rcnn_lite_pn_voc-rho10_forgetting.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 65.5
- Name: faster-rcnn_r101-c4_pn_voc-rho10_forgetting
  In Collection: forgetting
  Config: configs/forgetting/faster-rcnn_r101-c4_pn_voc-rho10_forgetting.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
