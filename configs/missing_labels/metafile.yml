# Written by `mmpu zoo build` from zoo.toml and the results.
Collections:
- Name: missing_labels
  Paper: Object Detection as a Positive-Unlabeled Problem
  README: configs/missing_labels/README.md
Models:
- Name: faster-rcnn_lite_pn_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 66.5
      AP75: 31.1
      rpn/recall50@100: 91.8
- Name: faster-rcnn_lite_pn_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.3
      AP75: 26.7
      rpn/recall50@100: 91.4
- Name: faster-rcnn_lite_pn_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 59.6
      AP75: 23.2
      rpn/recall50@100: 91.0
- Name: faster-rcnn_lite_pn_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 52.3
      AP75: 18.3
      rpn/recall50@100: 89.6
- Name: faster-rcnn_lite_pn-nonempty_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn-nonempty_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_pn-nonempty_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn-nonempty_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 64.8
      AP75: 29.1
      rpn/recall50@100: 91.5
- Name: faster-rcnn_lite_pn-nonempty_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn-nonempty_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.1
      AP75: 26.4
      rpn/recall50@100: 91.1
- Name: faster-rcnn_lite_pn-nonempty_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pn-nonempty_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 56.6
      AP75: 21.0
      rpn/recall50@100: 89.4
- Name: faster-rcnn_lite_full-pn_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_full-pn_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
- Name: faster-rcnn_lite_full-pn_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_full-pn_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 65.6
      AP75: 30.1
      rpn/recall50@100: 91.3
- Name: faster-rcnn_lite_full-pn_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_full-pn_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 63.9
      AP75: 29.1
      rpn/recall50@100: 90.7
- Name: faster-rcnn_lite_full-pn_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_full-pn_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 60.1
      AP75: 24.2
      rpn/recall50@100: 89.5
- Name: faster-rcnn_lite_pu_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pu_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 65.8
      AP75: 30.2
      rpn/recall50@100: 89.5
- Name: faster-rcnn_lite_pu_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pu_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 62.9
      AP75: 27.2
      rpn/recall50@100: 90.6
- Name: faster-rcnn_lite_pu_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pu_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 59.5
      AP75: 23.6
      rpn/recall50@100: 90.7
- Name: faster-rcnn_lite_pu_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_lite_pu_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007-320px
  Results:
  - Task: Object Detection
    Dataset: VOC2007-320px
    Metrics:
      AP50: 51.9
      AP75: 18.4
      rpn/recall50@100: 90.1
- Name: faster-rcnn_r101-c4_pn_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_full-pn_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pu_voc-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_voc-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: VOC2007
- Name: faster-rcnn_r101-c4_pn_coco-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pn_coco-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pn_coco-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_full-pn_coco-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_full-pn_coco-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho00
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho00.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho10
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho10.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho20
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho20.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho30
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho30.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho40
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho40.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho50
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho50.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho60
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho60.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
- Name: faster-rcnn_r101-c4_pu_coco-rho70
  In Collection: missing_labels
  Config: configs/missing_labels/faster-rcnn_r101-c4_pu_coco-rho70.py
  Weights: not-published/.
  Metadata:
    Training Data: COCO
