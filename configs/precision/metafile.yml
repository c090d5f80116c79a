# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: precision
  README: configs/precision/README.md
Models:
- Name: faster-rcnn_lite_pn-fp32_voc-rho00
  In Collection: precision
  Config: configs/precision/faster-rcnn_lite_pn-fp32_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 66.2
      AP75: 31.5
      rpn/recall50@100: 91.7
