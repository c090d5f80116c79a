# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: proposal_recall
  Paper: Object Detection as a Positive-Unlabeled Problem
  README: configs/proposal_recall/README.md
Models:
- Name: faster-rcnn_lite_pn_voc-rho50_top500
  In Collection: proposal_recall
  Config: configs/proposal_recall/faster-rcnn_lite_pn_voc-rho50_top500.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      rpn/recall50@500: 96.6
      rpn/recall70@500: 74.5
      rpn/AR@500: 55.2
- Name: faster-rcnn_lite_pu_voc-rho50_top500
  In Collection: proposal_recall
  Config: configs/proposal_recall/faster-rcnn_lite_pu_voc-rho50_top500.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      rpn/recall50@500: 96.7
      rpn/recall70@500: 71.4
      rpn/AR@500: 54.0
- Name: faster-rcnn_r101-c4_pn_voc-rho50_top500
  In Collection: proposal_recall
  Config: configs/proposal_recall/faster-rcnn_r101-c4_pn_voc-rho50_top500.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho50_top500
  In Collection: proposal_recall
  Config: configs/proposal_recall/faster-rcnn_r101-c4_pu_voc-rho50_top500.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
